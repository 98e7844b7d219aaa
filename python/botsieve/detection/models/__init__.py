"""Expected edge rates, from the degrees or from a baseline."""
