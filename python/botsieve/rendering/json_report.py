"""Converts a report to JSON-compatible data. A key keeps its meaning within a format version."""

import math
from dataclasses import asdict
from datetime import datetime
from typing import Any

import numpy as np

from botsieve.graph import Origin
from botsieve.results.finding import Evidence, Finding, Metrics
from botsieve.results.report import ReportData

_FORMAT, _VERSION = "botsieve-report", 1
_SCALAR_FIELDS = (
    *("verdict", "reason", "statistic", "threshold", "pvalue", "approximate", "alpha", "basis"),
    *("assumes", "detectable_degree"),
)


def serialize_report(report: ReportData) -> dict[str, Any]:
    fit, (start, end) = report.fit, report.period or (None, None)
    return {
        "format": _FORMAT,
        "version": _VERSION,
        **{name: getattr(report, name) for name in _SCALAR_FIELDS},
        "findings": [*map(serialize_finding, report.findings)],
        "leads": [*map(serialize_finding, report.leads)],
        "inbound": [*map(serialize_finding, report.inbound)],
        "internal": None if report.internal is None else [*report.internal],
        "checked": [*report.checked],
        "unchecked": dict(report.unchecked),
        "suspects": [*map(_serialize_evidence, report.evidence)],
        "top": [*map(_serialize_evidence, report.top)],
        "fit": {"fits": fit.fits, "reason": fit.reason, "model": fit.model and fit.model.to_dict()},
        "input": {
            "vertices": len(report.labels),
            "edges": report.edges,
            "start": format_timestamp(start),
            "end": format_timestamp(end),
            **_serialize_origin(report.origin),
        },
        "excluded": len(report.excluded),
        "silenced": [*map(str, report.silenced)],
        "unmatched": [*map(str, report.unmatched)],
    }


def serialize_finding(finding: Finding) -> dict[str, Any]:
    return {
        "id": finding.id,
        "kind": finding.kind,
        "members": [*map(str, finding.members)],
        "targets": [*map(str, finding.targets)],
        "service": finding.service,
        "since": format_timestamp(finding.since),
        "ongoing": finding.ongoing,
        "weak": finding.weak,
        "score": finding.score,
        "reason": finding.reason,
        "metrics": _serialize_metrics(finding.metrics),
        "direction": finding.direction,
        "severity": finding.severity,
    }


def format_timestamp(time: datetime | None) -> str | None:
    """Format a UTC `time` as ISO 8601, with the suffix Z."""
    return None if time is None else time.isoformat().replace("+00:00", "Z")


def _serialize_evidence(evidence: Evidence) -> dict[str, Any]:
    return vars(evidence) | {
        "label": str(evidence.label),
        "unrelated": [*map(str, evidence.unrelated)],
        "metrics": _serialize_metrics(evidence.metrics),
    }


def _serialize_metrics(metrics: Metrics) -> dict[str, Any]:
    """Convert NumPy scalars to built-in types, and non-finite values, which JSON lacks, to None."""
    values = {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in metrics.items()
    }
    return {
        name: None if isinstance(value, float) and not math.isfinite(value) else value
        for name, value in values.items()
    }


def _serialize_origin(origin: Origin) -> dict[str, Any]:
    """Convert `origin` to the report's keys, in which `data_quality_warning` is "blemish"."""
    fields = asdict(origin)
    for source in fields["sources"]:
        del source["integer_ids"]
    fields["blemish"] = fields.pop("data_quality_warning")
    return fields
