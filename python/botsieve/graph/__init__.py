"""The graph, its contacts and its labels."""

from .graph import (
    Graph,
    from_contacts,
    from_indices,
    get_initiator_mask,
    make_read_only,
    remove_vertices,
)
from .origin import Origin, Source
from .pickling import _unpickle

__all__ = [
    "Graph",
    "Origin",
    "Source",
    "_unpickle",
    "from_contacts",
    "from_indices",
    "get_initiator_mask",
    "make_read_only",
    "remove_vertices",
]

# Stored pickles refer to these three names in this module, wherever they are defined.
Origin.__module__ = Source.__module__ = _unpickle.__module__ = __name__
