"""Plots. Each function returns a matplotlib `Figure`, and draws on `ax` if it is given."""

from .graphs import network, star, torus
from .reports import drill, scores
from .studies import histograms, power
from .style import save

__all__ = ["drill", "histograms", "network", "power", "save", "scores", "star", "torus"]
