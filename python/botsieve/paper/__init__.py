"""The two tests, the estimator and the formulas of the paper."""
