"""Monte Carlo work: calibration, studies and drills."""
