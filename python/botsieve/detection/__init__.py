"""Detection: detectors score candidates, and shared code calibrates and decides."""
