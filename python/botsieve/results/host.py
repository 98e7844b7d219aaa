"""The summary of one host."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .finding import Finding, Kind


@dataclass(frozen=True, eq=False)
class HostSummary:
    label: str
    score: float | None
    threshold: float | None
    kind_scores: Mapping[Kind, float | None]
    unchecked: Mapping[Kind, str]
    findings: Sequence[Finding]
    """Those in which the host is a member or a target."""
    leads: Sequence[Finding]
    contacts: Sequence[Mapping[str, Any]]
    """The rows of ``Graph.contacts`` from and to the host, and whether each is `new`."""
    has_baseline: bool
