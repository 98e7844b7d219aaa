"""Shared utilities: argument validation, atomic writes, executors and text formatting."""
