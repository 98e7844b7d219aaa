"""Searches for dense subgraphs and bicliques that a graph's expected edge rates do not explain."""
