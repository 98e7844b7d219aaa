"""Convert a reducer's entries to contacts: pair replies with requests, and name the services."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from botsieve import _core
from botsieve.graph.contacts import TOTAL_NAMES, Contacts
from botsieve.graph.labels import Indices, factorize_labels

from .indexed_edges import IndexedEdges


def to_contacts(edges: IndexedEdges, is_unidirectional: bool) -> Contacts:
    """Build contacts from `edges`, whose rows are oriented from client to server in place.

    `is_unidirectional` is true for a known format with a row for each direction, such as NetFlow.
    """
    rows = {"source": edges.source, "target": edges.target, **edges.columns}
    outcome = _core.ingest.orient_flows(rows, is_unidirectional)
    service, services = _factorize_services(rows["protocol"], rows["target_port"], edges.protocols)
    names = ("source", "target", "first", "last", "time_lists", *TOTAL_NAMES)
    return Contacts.from_rows(
        service=service,
        services=services,
        count=rows["connection_count"],
        outcome=outcome,
        **{name: rows[name] for name in names},
    )


def _factorize_services(
    protocol: Indices, port: NDArray[np.uint16], named: Sequence[str]
) -> tuple[Indices, list[str | None]]:
    """Return each row's service index, and the sorted service names, such as `tcp/445`."""
    protocol_names = {code + 1: name for name, code in reversed(_core.ingest.list_protocols())}
    protocol_names |= {0: ""} | dict(enumerate(named, _core.ingest.FIRST_NAMED_PROTOCOL))
    factorized = factorize_labels([protocol.astype(np.int64) << 16 | port])
    parts = [
        (protocol_names.get(key >> 16, f"ip-{(key >> 16) - 1}"), key & 0xFFFF)
        for key in factorized.labels.tolist()
    ]
    texts = [f"{name}/{port}".lstrip("/") if port else name for name, port in parts]
    # Sort by name, since the indices of named protocols depend on thread scheduling.
    service_indices = {text: index for index, text in enumerate(sorted(set(texts)))}
    codes = np.array([service_indices[text] for text in texts], np.uint32)
    return codes[factorized.indices], [text or None for text in service_indices]
