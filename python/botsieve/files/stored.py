"""The Arrow table in which `write` stores a graph in Parquet and Arrow files.

It has a row per contact, with `answered` null where the log has no outcome, or a row per edge if
the graph has no contacts. Everything else is in the schema's metadata.
"""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from botsieve import _core
from botsieve._support.errors import InputError
from botsieve.graph import Graph, Origin
from botsieve.graph.arrow_views import view_values
from botsieve.graph.contacts import TOTAL_NAMES, Contacts, decode_values
from botsieve.graph.labels import FactorizedLabels, Indices, as_labels

from .arrays import cast_to_ids, from_buffers, labels_to_arrow
from .indexed_edges import factorize_chunks, to_label_array

ISOLATED_KEY = b"botsieve.isolated.v1"
"""The isolated vertices, as a JSON list. Every file from `write` has this key."""
_GRAPH_KEY = b"botsieve.graph"
"""A JSON object, present if the graph has more than edges: see `to_stored_table`."""
# Version 1 had no totals or timing. A table without contacts is still written as version 1.
_VERSION = 2
_VERSION_1_COLUMNS = ["source", "target", "service", "first", "last", "count", "answered"]
_CONTACT_COLUMNS = [*_VERSION_1_COLUMNS, *TOTAL_NAMES, "timing"]


def to_stored_table(graph: Graph) -> pa.Table:
    labels, contacts, sides = labels_to_arrow(graph.labels), graph.contact_table, graph.sides
    if contacts is not None:
        table = contacts.to_arrow(graph.labels, infer_answers=False)
        table = table.append_column("timing", contacts.time_lists.to_arrow())
        source = contacts.source
    else:
        source, target = graph.core.edges().T
        if graph.ordered_pairs is not None:
            distinct = Contacts.from_rows(*graph.ordered_pairs)
            source, target = distinct.source, distinct.target
        elif sides is not None:
            source, target = np.where(sides[source], [target, source], [source, target])
        table = pa.table({"source": labels.take(source), "target": labels.take(target)})
    is_isolated = graph.degrees == 0
    metadata = {ISOLATED_KEY: json.dumps(labels.filter(is_isolated).to_pylist())}
    properties: dict[str, Any] = {
        "contacts": contacts is not None,
        "as_written": graph.ordered_pairs is not None,
        "blemish": graph.origin.data_quality_warning,
    }
    if sides is not None:
        # Targets are on the second side and other vertices on the first, except for these.
        is_exception = sides ^ _get_target_mask(
            graph.n, contacts.target if contacts is not None else target
        )
        properties["sides"] = {"exceptions": labels.filter(is_exception).to_pylist()}
    if any(properties.values()):
        version = 1 if contacts is None else _VERSION
        metadata[_GRAPH_KEY] = json.dumps({"version": version, **properties})
    return table.replace_schema_metadata(metadata)


def _get_target_mask(n: int, targets: Indices) -> NDArray[np.bool_]:
    return np.bincount(targets, minlength=n) > 0


def is_stored(schema: pa.Schema) -> bool:
    """Return whether `schema` is unchanged since `write`: tools that add columns keep metadata."""
    return _GRAPH_KEY in (schema.metadata or {}) and schema.names in (
        _CONTACT_COLUMNS,
        _VERSION_1_COLUMNS,
        _CONTACT_COLUMNS[:2],
    )


def read_isolated_vertices(schema: pa.Schema) -> pa.Array | None:
    encoded = (schema.metadata or {}).get(ISOLATED_KEY)
    return None if encoded is None else _to_label_chunk(_parse_metadata(encoded))


def _parse_metadata(text: bytes) -> Any:
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        raise InputError("is corrupt: its metadata is not valid JSON") from None


def _to_label_chunk(labels: Any) -> pa.Array:
    if not isinstance(labels, list) or not all(type(label) in (int, str) for label in labels):
        raise InputError("is corrupt: its vertex metadata is not a list of labels")
    return labels_to_arrow(as_labels("the stored vertices", labels)) if labels else pa.nulls(0)


def from_table(table: pa.Table) -> Graph:
    properties = _parse_metadata((table.schema.metadata or {}).get(_GRAPH_KEY, b"null"))
    if not isinstance(properties, dict) or properties.get("version") not in (1, _VERSION):
        raise InputError("is corrupt, or has a format version that this release cannot read")
    table.validate(full=True)
    endpoints = [
        cast_to_ids(endpoint, table[endpoint].combine_chunks()) for endpoint in ("source", "target")
    ]
    if any(endpoint.null_count for endpoint in endpoints):
        raise InputError("is corrupt: it has rows without endpoints")
    sides = properties.get("sides")
    exceptions = _to_label_chunk(sides.get("exceptions") if isinstance(sides, dict) else [])
    extra = [
        chunk for chunk in (read_isolated_vertices(table.schema), exceptions) if chunk is not None
    ]
    indices, labels = factorize_chunks([chunk for chunk in endpoints + extra if len(chunk)])
    source, target = indices[: 2 * len(table)].reshape(2, -1)
    n = len(labels)
    if sides is not None:
        sides = _get_target_mask(n, target)
        sides[indices[len(indices) - len(exceptions) :]] ^= True
    has_contacts = "service" in table.column_names
    core, loops = _core.Graph.from_indices(n, source, target)
    data_quality_warning = properties.get("blemish") and str(properties["blemish"])
    return Graph(
        core,
        to_label_array(labels),
        Origin(
            len(table),
            loops,
            len(table) - loops - core.m,
            data_quality_warning=data_quality_warning,
        ),
        contacts=_decode_contacts(table, source, target) if has_contacts else None,
        sides=sides,
        ordered_pairs=(source, target) if properties.get("as_written") else None,
    )


def _decode_contacts(table: pa.Table, source: Indices, target: Indices) -> Contacts:
    encoded = table["service"].combine_chunks().cast(pa.string()).dictionary_encode("encode")
    names = encoded.dictionary.to_pylist()
    order = sorted(range(len(names)), key=lambda index: names[index] or "")
    codes = from_buffers(np.argsort(order)).take(encoded.indices)
    return Contacts.from_rows(
        source,
        target,
        service=view_values(codes, np.int64) if names else 0,
        services=[names[index] for index in order] or [None],
        **decode_values(table),
    )


def merge_graphs(graphs: Sequence[Graph], directed: bool | None) -> Graph:
    """Merge `graphs`. The result has contacts if all of them do, or if `directed` is true."""
    is_unchanged = (
        directed == (graphs[0].contact_table is not None) and graphs[0].ordered_pairs is None
    )
    if len(graphs) == 1 and (directed is None or is_unchanged):
        return graphs[0]
    factorized = _factorize_all_labels(graphs)
    vertex_indices = np.split(factorized.indices, np.cumsum([graph.n for graph in graphs])[:-1])
    merged = Contacts.merge(
        [
            _get_contacts(graph).renumber_vertices(indices)
            for graph, indices in zip(graphs, vertex_indices, strict=True)
        ]
    )
    # Sort the services by name, as when reading one log.
    merged = Contacts.merge(
        [
            Contacts.from_rows(
                [], [], services=sorted(merged.services, key=lambda name: name or "")
            ),
            merged,
        ]
    )
    core, _ = _core.Graph.from_indices(factorized.count, merged.source, merged.target)

    sides = None
    if all(graph.sides is not None for graph in graphs):
        sides = np.zeros(factorized.count, bool)
        sides[factorized.indices] = all_sides = np.concatenate(
            [np.asarray(graph.sides) for graph in graphs]
        )
        if (sides[factorized.indices] != all_sides).any():
            raise InputError("the files have the same label on different sides")
    is_directed = (
        all(graph.contact_table is not None for graph in graphs) if directed is None else directed
    )
    keeps_pairs = (
        directed is None and not is_directed and any(graph.ordered_pairs for graph in graphs)
    )
    origins = [graph.origin for graph in graphs]
    rows, loops, skipped = (
        sum(getattr(origin, name) for origin in origins) for name in ("rows", "loops", "skipped")
    )
    data_quality_warning = next(
        (origin.data_quality_warning for origin in origins if origin.data_quality_warning), None
    )
    return Graph(
        core,
        factorized.labels,
        Origin(
            rows,
            loops,
            rows - loops - skipped - core.m,
            skipped,
            data_quality_warning=data_quality_warning,
        ),
        contacts=merged if is_directed else None,
        sides=sides,
        ordered_pairs=(merged.source, merged.target) if keeps_pairs else None,
    )


def _factorize_all_labels(graphs: Sequence[Graph]) -> FactorizedLabels:
    if len(graphs) == 1:
        return FactorizedLabels(np.arange(graphs[0].n, dtype=np.uint32), graphs[0].labels)
    indices, labels = factorize_chunks(
        [labels_to_arrow(graph.labels) for graph in graphs if graph.n]
    )
    return FactorizedLabels(indices, to_label_array(labels))


def _get_contacts(graph: Graph) -> Contacts:
    if graph.contact_table is not None:
        return graph.contact_table
    return Contacts.from_rows(*(graph.ordered_pairs or graph.core.edges().T))
