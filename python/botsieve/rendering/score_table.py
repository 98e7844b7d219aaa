"""Exports the score of every vertex, for a spreadsheet or a data frame."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from botsieve._support.storage import StrPath
from botsieve._support.text import escape_text
from botsieve.files.arrays import labels_to_arrow
from botsieve.files.formats import select_output_format
from botsieve.files.writing import TABLE_FORMATS, write_table
from botsieve.graph.labels import find_label_indices
from botsieve.results.report import ReportData


def write_scores(report: ReportData, path: StrPath) -> None:
    """Write the scores in descending order, in the format that the extension of `path` selects."""
    is_suspect, is_excluded = np.zeros(len(report.labels), bool), np.isnan(report.scores)
    is_suspect[find_label_indices(report.labels, report.suspects)] = True
    columns = {
        "label": labels_to_arrow(report.labels),
        "degree": report.degrees,
        "score": pa.array(report.scores, mask=is_excluded),
        "suspect": is_suspect,
        "excluded": is_excluded,
    }
    table = pa.table(columns).take(np.argsort(-report.scores, kind="stable"))
    if select_output_format(path, TABLE_FORMATS) == "text":
        table = table.set_column(
            0, "label", _escape_for_spreadsheet(_escape_control_codes(table["label"]))
        )
    write_table(table, path)


def _escape_control_codes(labels: pa.ChunkedArray) -> pa.ChunkedArray:
    if labels.type != pa.string() or pc.all(pc.utf8_is_printable(labels)).as_py() is not False:
        return labels
    return pa.chunked_array([[escape_text(x, len(x)) for x in labels.to_pylist()]], pa.string())


def _escape_for_spreadsheet(labels: pa.ChunkedArray) -> pa.ChunkedArray:
    """Prefix an apostrophe to `labels` that a spreadsheet would evaluate or round."""
    pattern = r"^(\s*[=+@'-]|[\t\r\n]|\d{16,}$)" if labels.type == pa.string() else r"^(-?\d{16,})"
    text = labels.cast(pa.string())
    if not pc.any(pc.match_substring_regex(text, pattern)).as_py():
        return labels
    return pc.replace_substring_regex(text, pattern, r"'\1", max_replacements=1)
