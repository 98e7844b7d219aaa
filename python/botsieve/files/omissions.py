"""Report the entries of a directory that were not read, and warn if they may hold connections."""

import io

from botsieve._support.errors import InputError
from botsieve.graph import Source

from .directories import Omissions
from .edge_table import EdgeTable
from .options import ReadOptions
from .paths import format_path
from .readers import annotate_errors, read_stream
from .reduction import Reduction
from .streams import Stream, open_stream

_SAMPLE_BYTES = 1 << 16
_FORMAT_NAME = "not read"


def describe_omissions(omissions: Omissions, files: list[str]) -> list[EdgeTable]:
    """Return a table without rows for each of `omissions` that is not among `files`."""
    tables = [
        _make_table(path, f"could not be read: {reason}", is_loss=True)
        for path, reason in omissions.unreadable.items()
    ]
    for path in sorted(set(omissions.unselected) - set(files)):
        if _may_be_connection_log(path):
            note = "may be a connection log, but was skipped for its name; list it to read it"
            tables.append(_make_table(path, note, is_loss=True))
        else:
            tables.append(_make_table(path, "is not a connection log", is_loss=False))
    return tables


def _make_table(path: str, note: str, *, is_loss: bool) -> EdgeTable:
    warning = f"{format_path(path)} {note}" if is_loss else None
    return EdgeTable(Source(path, _FORMAT_NAME, notes=(note,)), data_quality_warning=warning)


def _may_be_connection_log(path: str) -> bool:
    """Return whether the first lines of `path` parse as a log, or it cannot be opened."""
    options = ReadOptions()
    try:
        with annotate_errors(path, options), open_stream(path, options.encoding) as stream:
            sample = stream.pending[:_SAMPLE_BYTES].tobytes()
            # Zeek's other logs have the same endpoint columns, and repeat its connections.
            if b"id.orig_h" in sample:
                return b"conn_state" in sample
            lines = Stream(io.BytesIO(sample[: sample.rfind(b"\n") + 1]))
            plan = read_stream(path, lines, None, options, Reduction()).plan
    except InputError:
        return False
    except OSError:
        return True
    return plan is not None and plan.directed and not plan.is_guess
