"""Build a `Graph` from the readers' edge tables."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from botsieve import _core
from botsieve._support.errors import InputError
from botsieve._support.text import escape_text, format_count
from botsieve._support.times import SECOND
from botsieve.graph import Graph, Origin
from botsieve.graph.contacts import Contacts
from botsieve.graph.labels import Labels, factorize_labels

from . import ids
from .arrays import from_buffers
from .columns import make_ambiguous_columns_error
from .coverage import list_missing_fields
from .edge_table import EdgeTable
from .indexed_edges import (
    IndexedEdges,
    factorize_chunks,
    from_edges,
    from_reducer,
    parse_integer_labels,
    to_label_array,
)
from .layouts import Orientation
from .options import format_option
from .pairing import to_contacts
from .reduction import Reduction
from .stored import merge_graphs

# Above this fraction of unexplained skipped rows, the graph gets a data quality warning.
_MAX_SKIPPED_FRACTION = 0.1
# The years 2010 to 2050 as spreadsheet serial dates, and a log's maximum span in days.
_SERIAL_DATES, _MAX_SPAN_DAYS = range(40_179, 54_789), 400


def build_graph(tables: Sequence[EdgeTable], reduction: Reduction, directed: bool | None) -> Graph:
    """Merge `tables` and `reduction` into a graph. `directed=None` infers the direction."""
    parsed_tables = [table for table in tables if table.stored is None and table.has_edges]
    graphs = [table.stored for table in tables if table.stored is not None]
    if parsed_tables or not graphs:
        graphs.append(_build_from_rows(parsed_tables, reduction, directed))
    graph = merge_graphs(graphs, directed)
    skipped_count = graph.origin.skipped + sum(table.counts["skipped"] for table in tables)
    non_ip_count = sum(table.counts["non_ip"] for table in tables)
    row_count = graph.origin.rows - graph.origin.skipped + skipped_count
    warning = graph.origin.data_quality_warning
    if skipped_count > _MAX_SKIPPED_FRACTION * row_count:
        warning = f"{skipped_count:,} of {format_count(row_count, 'row')} had a missing endpoint"
    warning = next(filter(None, (table.data_quality_warning for table in tables)), warning)
    directions = {table.directed for table in tables if table.has_edges}
    if directed is None and len(directions) > 1:
        warning = (
            "only some of the files have edge directions, so directions were ignored; "
            f"if the source is always the initiator, pass {format_option('directed')}"
        )
    origin = replace(
        graph.origin,
        rows=row_count + non_ip_count,
        skipped=skipped_count + non_ip_count,
        sources=tuple(table.source for table in tables),
        data_quality_warning=warning,
        missing_fields=list_missing_fields(graph),
    )
    return Graph(
        graph.core,
        graph.labels,
        origin,
        contacts=graph.contact_table,
        sides=graph.sides,
        ordered_pairs=graph.ordered_pairs,
    )


def _build_from_rows(
    tables: Sequence[EdgeTable], reduction: Reduction, directed: bool | None
) -> Graph:
    edges = _collect_edges(tables, reduction)
    row_count, plans = edges.rows, [table.plan for table in tables if table.plan]
    is_verbatim, has_addresses = all(table.verbatim_ids for table in tables), False
    columns = plans[0].columns if plans else ("source", "target")
    if plans and all(plan.is_guess for plan in plans) and not ids.are_plausible_endpoints(edges):
        raise make_ambiguous_columns_error(plans[0].names)
    if not is_verbatim:
        edges, has_addresses = ids.normalize_ids(edges, columns)
    if edges.has_strings and all(table.is_text for table in tables):
        edges = _convert_integer_labels(edges, is_verbatim)
    elif not edges.has_strings and any(table.plan and not table.is_text for table in tables):
        # The reducer parses "7" as 7, but this input declared its ids as strings.
        edges = replace(edges, labels=from_buffers(edges.labels).cast(pa.string()))
    sides = None
    if any(plan.two_sided for plan in plans):
        edges, sides = _split_sides(edges, columns)

    is_directed = {table.directed for table in tables} == {True} if directed is None else directed
    contacts, (source, target) = None, (edges.source, edges.target)
    is_loop = source == target if edges.columns else None
    if is_directed and edges.columns:
        contacts = to_contacts(
            edges, any(plan.rules.orientation is Orientation.SENDER for plan in plans)
        )
        source, target = contacts.source, contacts.target
        _reject_serial_dates(contacts)
    elif is_directed:
        contacts = Contacts.from_rows(source, target)
    core, loops = _core.Graph.from_indices(len(edges.labels), source, target)
    if is_loop is not None:
        loops = int(edges.columns["count"][is_loop].sum())
    may_be_directed = has_addresses and directed is None and not is_directed and sides is None
    return Graph(
        core,
        to_label_array(edges.labels),
        Origin(row_count, loops, edges.rows - loops - core.m, row_count - edges.rows),
        contacts=contacts,
        sides=sides,
        ordered_pairs=(source, target) if may_be_directed else None,
    )


def _reject_serial_dates(contacts: Contacts) -> None:
    if not len(contacts):
        return
    low, high = int(contacts.first.min()), int(contacts.last.max())
    is_serial_range = low // SECOND in _SERIAL_DATES and high - low < _MAX_SPAN_DAYS * SECOND
    if is_serial_range and (contacts.first % SECOND).any():
        raise InputError(
            f"has times such as {low / SECOND:g}, which could be seconds or a spreadsheet's days; "
            "write them as ISO 8601 or as seconds since 1970"
        )


def _collect_edges(tables: Sequence[EdgeTable], reduction: Reduction) -> IndexedEdges:
    if not any(table.is_reduced for table in tables):
        return from_edges(tables)
    # The reducer only stores rows, so add a self-loop per declared vertex and deduct its count.
    vertices = [chunk for table in tables for chunk in table.vertices]
    for table in [*tables, EdgeTable(tables[0].origin, [*vertices], [*vertices])]:
        reduction.reduce_edges(table)
    edges = from_reducer(reduction.reducer)
    if vertices:
        loops = np.flatnonzero(edges.source == edges.target)
        edges.columns["count"][loops[0]] -= sum(map(len, vertices))
    return edges


def _convert_integer_labels(edges: IndexedEdges, keeps_order: bool) -> IndexedEdges:
    """Convert the labels to integers if all are canonical, and sort unless `keeps_order`."""
    integers = parse_integer_labels(edges.labels)
    if integers is None or keeps_order:
        return edges if integers is None else replace(edges, labels=integers)
    factorized = factorize_labels([integers])
    return edges.remap_labels(factorized.labels, factorized.indices)


def _split_sides(
    edges: IndexedEdges, columns: Sequence[str]
) -> tuple[IndexedEdges, NDArray[np.bool_]]:
    """Return the edges and a mask of the target-side labels.

    If any id occurs on both sides, every label is prefixed with its name in `columns`.
    """
    is_used = [edges.count_rows_by_label(endpoint) > 0 for endpoint in (edges.source, edges.target)]
    used = np.concatenate([np.flatnonzero(mask) for mask in is_used])
    sides = np.arange(len(used)) >= is_used[0].sum()
    if not (is_used[0] & is_used[1]).any():
        return edges, is_used[1]
    names = [escape_text(name) for name in columns]
    if names[0] == names[1] or not all(names) or any(map(str.isdigit, names)):
        names = ["source", "target"]
    labels: Labels = edges.labels.take(from_buffers(used) if edges.has_strings else used)
    texts = [
        f"{names[side]}:{label}"
        for side, label in zip(sides.tolist(), labels.tolist(), strict=True)
    ]
    order, sorted_texts = factorize_chunks([pa.array(texts, pa.string())])
    side_indices = order[np.cumsum(is_used) - 1].reshape(2, -1)
    source, target = side_indices[0][edges.source], side_indices[1][edges.target]
    edges = replace(edges, labels=sorted_texts, source=source, target=target)
    return edges, sides[np.argsort(order)]
