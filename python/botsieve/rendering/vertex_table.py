"""`Report.table`: a row for each vertex, to join back to the input."""

from typing import Any

import numpy as np
import pyarrow as pa

from botsieve.files.arrays import labels_to_arrow
from botsieve.graph.labels import Labels, find_label_indices
from botsieve.graph.sides import restore_ids
from botsieve.results.report import ReportData


def build_table(report: ReportData) -> pa.Table:
    labels, sides, findings = report.labels, report.sides, report.findings
    finding_indices = np.full(len(labels), -1)
    if findings:
        members = np.concatenate([finding.members for finding in findings])
        sizes = [len(finding.members) for finding in findings]
        finding_indices[find_label_indices(labels, members)] = np.arange(len(sizes)).repeat(sizes)
    is_suspect = finding_indices >= 0
    finding_ids = pa.array([finding.id for finding in findings], pa.string())
    columns = {
        "label": labels_to_arrow(labels),
        "id": labels_to_arrow(_get_ids(report)),
        "side": pa.nulls(len(labels), pa.string())
        if sides is None
        else pa.array(["source", "target"]).take(sides.astype(np.int8)),
        "score": pa.array(report.scores, from_pandas=True),
        **{
            f"score_{kind}": pa.array(scores, from_pandas=True)
            for kind, scores in report.kind_scores.items()
        },
        "suspect": is_suspect,
        "finding": finding_ids.take(pa.array(finding_indices, mask=~is_suspect)),
    }
    return pa.table(columns)


def build_pandas_frame(report: ReportData) -> Any:
    """Return the table, but with labels and ids of mixed types as the objects that they are."""
    frame = build_table(report).to_pandas()
    return frame.assign(label=report.labels, id=_get_ids(report))


def _get_ids(report: ReportData) -> Labels:
    id_types = {source.integer_ids for source in report.origin.sources}
    return restore_ids(report.labels, report.sides, id_types.pop() if len(id_types) == 1 else None)
