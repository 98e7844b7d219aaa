"""The torus model: sampling, fitting and null distributions, and planting bots in any graph."""
