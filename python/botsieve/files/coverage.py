"""Find the fields that a network log lacks."""

from botsieve.graph import Graph
from botsieve.graph.addresses import classify_labels, is_address_kind
from botsieve.graph.contacts import UNKNOWN
from botsieve.graph.labels import to_object_array

_SAMPLE_LABELS = 100


def list_missing_fields(graph: Graph) -> tuple[str, ...]:
    """Return the fields that no contact has, or none if `graph` is not from a network log."""
    contacts = graph.contact_table
    if contacts is None or not len(contacts):
        return ()
    kinds = classify_labels(to_object_array(map(str, graph.labels[:_SAMPLE_LABELS].tolist())))
    if not (contacts.has_services or is_address_kind(kinds).any()):
        return ()
    is_present = {
        "time": contacts.has_times,
        "service": contacts.has_services,
        "outcome": (contacts.outcome != UNKNOWN).any(),
        "bytes": contacts.has_bytes,
    }
    return tuple(name for name, has_field in is_present.items() if not has_field)
