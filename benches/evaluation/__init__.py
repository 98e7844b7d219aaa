"""The parts of benches/evaluate.py. They use only the public API of botsieve."""
