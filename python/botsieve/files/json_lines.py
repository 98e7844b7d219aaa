"""Read JSON Lines, or a JSON array of records. A key may first appear in any record."""

import re
from contextlib import suppress

from botsieve._support.errors import InputError
from botsieve.graph import Source

from .columns import find_endpoint_pairs, select_endpoint_columns
from .edge_table import EdgeTable
from .options import ReadOptions
from .plans import ColumnPlan, RowRules, enable_inline_ports, plan_columns
from .reduction import INVALID_TIME_MESSAGE, Reduction
from .sections import StopReason
from .streams import NOT_UTF8_MESSAGE, Stream

# Beyond this many paths, the keys are data rather than field names.
_MAX_PATHS = 2000
_OWN_FORMAT_KEY = "botsieve"
_VALUE_WITH_PORT = rb'"\s*:\s*"(\d+(\.\d+){3}[:.]|\[[0-9A-Fa-f:.]+\]:)\d+"'
_STOP_MESSAGES = {
    StopReason.INVALID_JSON: "is not a JSON object; JSON Lines has one on each line",
    StopReason.INVALID_ID: "has an id that is neither an integer nor text",
    StopReason.ENCODING: NOT_UTF8_MESSAGE,
    StopReason.TIME: INVALID_TIME_MESSAGE,
    StopReason.UNTERMINATED: "starts a truncated record",
}


def read_json_lines(
    path: str, stream: Stream, options: ReadOptions, reduction: Reduction
) -> EdgeTable:
    """Add the records of `stream` to `reduction`, and plan the columns again at each new key."""
    table = EdgeTable(Source(path, "JSON Lines"), is_text=True, verbatim_ids=False)
    paths: dict[str, int] = {}
    line, rows_before_plan = 1, 0
    while True:
        rules = table.plan.rules if table.plan else RowRules()
        parsed = reduction.reducer.add_json(
            stream.pending, stream.at_end, list(paths.items()), len(paths) < _MAX_PATHS, rules
        )
        if parsed.new_paths:
            paths = _update_plan(
                table, list(paths | dict.fromkeys(parsed.new_paths)), stream, options
            )
            continue
        stream.consume(parsed.stop)
        reduction.advance(parsed.stop)
        line += parsed.lines
        table.add_counts(parsed)
        table.is_text &= not parsed.has_strings
        table.is_reduced |= table.plan is not None and parsed.stop > 0
        rows_before_plan = rows_before_plan if table.plan else table.counts["skipped"]
        if parsed.stop_reason is StopReason.UNTERMINATED and _is_at_last_line(stream):
            table.counts["truncated"] += 1
        elif parsed.stop_reason is not None:
            raise InputError(f"line {line} {_STOP_MESSAGES[parsed.stop_reason]}")
        if stream.at_end:
            break
        stream.read_more(f", at line {line}")
    if paths and table.plan is None:
        plan_columns(list(paths), options)
    if paths and options.time is not None:
        plan_columns(list(paths), options, table.plan.endpoint_indices if table.plan else None)
    if table.plan and table.plan.rules.has_non_ip_rows:
        table.counts.update(skipped=-rows_before_plan, non_ip=rows_before_plan)
    return table


def _is_at_last_line(stream: Stream) -> bool:
    """Return whether the pending bytes are an unterminated last line, as in a live log."""
    return stream.at_end and b"\n" not in stream.pending.tobytes()


def _update_plan(
    table: EdgeTable, names: list[str], stream: Stream, options: ReadOptions
) -> dict[str, int]:
    """Plan `table` for the keys `names`, and return each key's bit mask of roles.

    All masks are 0 until the keys of both endpoints have appeared.
    """
    paths = dict.fromkeys(names, 0)
    pairs = find_endpoint_pairs(names, allow_single_letters=True)
    if len(pairs) > 1 and options.source is None:
        select_endpoint_columns(names, options.source, options.target)
    plan: ColumnPlan | None = None
    with suppress(InputError):
        previous_endpoints = table.plan.endpoint_indices if table.plan and not pairs else None
        plan = plan_columns(
            names, options, previous_endpoints, verbatim_ids=_OWN_FORMAT_KEY in names
        )
    if plan is None:
        if table.plan is not None:
            plan_columns(names, options)
        return paths
    key = re.escape(plan.columns[1].rpartition(".")[2].encode())
    if not plan.rules.verbatim_ids and re.search(
        key + _VALUE_WITH_PORT, stream.pending[:65536].tobytes()
    ):
        plan = enable_inline_ports(plan, options)
    table.apply_plan(plan, "JSON Lines")
    for role, index in enumerate(plan.indices_by_role):
        if index is not None:
            paths[names[index]] |= 1 << role
    return paths
