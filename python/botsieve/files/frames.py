"""Read tables as Arrow record batches: data frames, and the contents of Parquet and Arrow files."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from botsieve import _core
from botsieve.graph import Graph, Source
from botsieve.graph.addresses import LabelKind
from botsieve.graph.labels import is_missing

from .arrays import translate_conversion_errors, view_string_buffers
from .building import build_graph
from .edge_table import EdgeTable
from .options import ReadOptions
from .plans import ColumnPlan, enable_inline_ports, plan_columns
from .reduction import Reduction

_SAMPLE_SIZE = 100


def iter_field_paths(
    fields: Iterable[pa.Field], parent_path: tuple[str, ...] = ()
) -> Iterator[tuple[str, ...]]:
    """Yield the path of every column in `fields`, and then of every nested field."""
    fields = list(fields)
    yield from ((*parent_path, field.name) for field in fields)
    for field in fields:
        if pa.types.is_struct(field.type):
            yield from iter_field_paths(field.type, (*parent_path, field.name))


def get_nested_column(batch: pa.RecordBatch, path: Sequence[str]) -> pa.Array:
    indices = batch.schema.get_all_field_indices(path[0])
    column = batch.column(indices[0])
    for name in path[1:]:
        column = column.flatten()[column.type.get_all_field_indices(name)[0]]
    return column


def create_edge_table(name: str, format_name: str, plan: ColumnPlan) -> EdgeTable:
    table = EdgeTable(Source(name, format_name), is_text=True)
    table.apply_plan(plan, format_name)
    return table


def add_batch(
    table: EdgeTable, columns: dict[str, pa.Array], options: ReadOptions, reduction: Reduction
) -> None:
    """Add one batch to `table`. `columns` maps each role in the table's plan to its array."""
    plan = table.plan
    assert plan is not None
    if not (table.has_edges or plan.directed or table.verbatim_ids) and _has_inline_ports(
        columns["target"]
    ):
        table.apply_plan(enable_inline_ports(plan, options), table.origin.format)
    if plan.two_sided:
        source_type, target_type = (str(columns[role].type) for role in ("source", "target"))
        integer_ids = "string" not in source_type, "string" not in target_type
        table.origin = replace(table.origin, integer_ids=integer_ids)
    reduction.add_columns(table, columns)


def _has_inline_ports(column: pa.Array) -> bool:
    if "string" not in str(column.type) or pa.types.is_nested(column.type):
        return False
    if pa.types.is_dictionary(column.type):
        column = column.dictionary
    kinds = _core.ingest.classify_labels(view_string_buffers(column.slice(0, _SAMPLE_SIZE)))
    return bool(2 * (kinds == LabelKind.ADDRESS_WITH_PORT).sum() > len(kinds))


@translate_conversion_errors("graph")
def from_frame(
    frame: Any, options: ReadOptions, type_name: str | None = None, verbatim_ids: bool = False
) -> Graph:
    type_name, reduction = type_name or type(frame).__name__, Reduction()
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        # pandas would convert every column, and fail on any of mixed type.
        plan = plan_columns([str(name) for name in frame.columns], options)
        columns = {
            role: _from_pandas(frame.iloc[:, index]) for role, index in plan.column_indices.items()
        }
        batches = pa.table(columns).to_batches()
        parts: Iterable[dict[str, pa.Array]] = (
            dict(zip(columns, batch.columns, strict=True)) for batch in batches
        )
    else:
        plan, parts = _from_stream(frame, type_name, options)
    table = create_edge_table(
        type_name, "data frame", replace(plan, rules=replace(plan.rules, verbatim_ids=verbatim_ids))
    )
    for part in parts:
        add_batch(table, part, options, reduction)
    return build_graph([table], reduction, options.directed)


def _from_stream(
    frame: Any, type_name: str, options: ReadOptions
) -> tuple[ColumnPlan, Iterable[dict[str, pa.Array]]]:
    is_lazy = hasattr(frame, "collect_schema") and hasattr(frame, "collect")
    try:
        reader = pa.RecordBatchReader.from_stream(frame.clear().collect() if is_lazy else frame)
    except pa.ArrowInvalid:
        raise TypeError(f"graph must be a table of edges, not a one-column {type_name}") from None
    paths = list(iter_field_paths(reader.schema))
    plan = plan_columns([".".join(path) for path in paths], options)
    batches: Iterable[pa.RecordBatch] = reader
    if is_lazy:
        # Polars then scans only these columns, one batch at a time.
        selected = frame.select(sorted({paths[index][0] for index in plan.column_indices.values()}))
        parts = selected.collect_batches()
        batches = (batch for part in parts for batch in pa.RecordBatchReader.from_stream(part))

    def select_columns(batch: pa.RecordBatch) -> dict[str, pa.Array]:
        # Select by index where possible, because column names can repeat.
        return {
            role: get_nested_column(batch, paths[index])
            if is_lazy or paths[index][1:]
            else batch.column(index)
            for role, index in plan.column_indices.items()
        }

    return plan, map(select_columns, batches)


@translate_conversion_errors("graph")
def from_array(endpoints: Any, options: ReadOptions) -> Graph:
    """Build a graph from `endpoints`, an (m, 2) array in which objects may be missing."""
    columns = [
        pa.array(endpoint) if endpoint.dtype.kind in "iuf" else _to_arrow_array(endpoint.tolist())
        for endpoint in endpoints.T
    ]
    return from_frame(pa.table(columns, ["source", "target"]), options, "array")


@translate_conversion_errors("graph")
def from_attributes(
    graph: Graph, endpoints: Any, attributes: dict[str, list[Any]], options: ReadOptions
) -> Graph:
    """Return `graph` with contacts built from its edges' `endpoints` and `attributes`.

    `endpoints` is an (m, 2) array of vertex indices.
    """
    names = ["source", "target", *attributes]
    options = replace(options, source=0, target=1, directed=options.directed is not False)
    used = set(plan_columns(names, options).column_indices.values())
    if len(used) == 2:
        return graph
    values = [*endpoints.T, *attributes.values()]
    columns = [
        _to_arrow_array(list(values[index])) if index in used else pa.nulls(len(endpoints))
        for index in range(len(names))
    ]
    contact_graph = from_frame(pa.table(columns, names), options, "graph", verbatim_ids=True)
    vertex_indices = contact_graph.labels.astype(np.uint32)
    core, _ = _core.Graph.from_indices(graph.n, *vertex_indices[contact_graph.core.edges()].T)
    contacts = (
        None
        if contact_graph.contact_table is None
        else contact_graph.contact_table.renumber_vertices(vertex_indices)
    )
    return Graph(core, graph.labels, contact_graph.origin, contacts=contacts)


def _to_arrow_array(values: list[Any]) -> pa.Array:
    values = [None if is_missing(value) else value for value in values]
    try:
        return pa.array(values)
    except pa.ArrowException, OverflowError:
        return pa.array(
            [None if value is None else _format_id(value) for value in values], pa.string()
        )


def _from_pandas(column: Any) -> pa.Array:
    if column.dtype == object and len(set(map(type, column.dropna()))) > 1:
        # Arrow would reject mixed types, or round the integers to floats.
        return pa.array(column.map(_format_id, na_action="ignore"), pa.string(), from_pandas=True)
    try:
        return pa.array(column, from_pandas=True)
    except pa.ArrowException, OverflowError:
        return pa.array(column.map(str, na_action="ignore"), pa.string(), from_pandas=True)


def _format_id(value: Any) -> str:
    is_integral = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return str(int(value) if is_integral else value)
