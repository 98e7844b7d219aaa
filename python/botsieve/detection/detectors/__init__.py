"""The detectors. To add one, write a module here that defines `DETECTOR`, and list it below."""

from . import beacon, overlay, scatter, shared_target, star_proof, sweep, volume

DETECTORS = tuple(
    module.DETECTOR
    for module in (sweep, scatter, star_proof, overlay, shared_target, beacon, volume)
)
INBOUND_DETECTORS = (sweep.DETECTOR,)
"""The detectors that also score the traffic from external sources."""
