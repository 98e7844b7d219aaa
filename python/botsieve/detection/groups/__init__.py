"""The statistics of candidate groups, which the overlay and shared-target detectors both use."""
