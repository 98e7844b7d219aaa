"""Validate a Pajek file, and normalize it so that igraph parses all of it."""

import re

from botsieve import _core
from botsieve._support.errors import InputError

from .declared_graph import MULTIPLE_GRAPHS_MESSAGE

_EDGE_SECTIONS = (b"arcs", b"edges", b"arcslist", b"edgeslist", b"matrix")
# Sections of a project file that are not networks. Each has its own *Vertices section.
_AUXILIARY_SECTIONS = (b"partition", b"vector", b"permutation", b"cluster", b"hierarchy")
# Memory per vertex in igraph and Python. A short file can declare any vertex count.
_BYTES_PER_VERTEX = 200


def normalize_pajek(text: bytes) -> tuple[bytes, set[bytes]]:
    """Return the network in `text`, and the names of the sections that hold its edges.

    igraph silently stops at a blank line, or at any other unexpected input.
    """
    text = b"\n" + text.replace(b"\r\n", b"\n").replace(b"\r", b"\n").rstrip()
    # Replace blank lines by comments, to preserve the line numbers in igraph's errors.
    text = re.sub(rb"\n[ \t]*(?=\n|%)", b"\n%", text)
    normalized: list[bytes] = []
    sections, sizes, is_auxiliary, line = set(), None, False, 1
    preamble, *parts = re.split(rb"\n[ \t]*\*", text)
    line += preamble.count(b"\n")
    for part in parts:
        heading, _, rows = part.partition(b"\n")
        name, *numbers = heading.lower().split() or [b""]
        is_auxiliary = name in _AUXILIARY_SECTIONS or (is_auxiliary and name != b"network")
        if is_auxiliary:
            part = b"%" + part.replace(b"\n", b"\n%")
        elif name in _EDGE_SECTIONS:
            _check_edge_section(name, rows, line, sizes or [])
            if re.search(rb"(?m)^[ \t]*\d", rows):
                sections.add(name)
            # igraph rejects a relation name in the heading, and under *Edges it would sort the
            # endpoints of every edge.
            part = b"*" + name.replace(b"edges", b"arcs") + part[len(heading) :]
        elif name == b"vertices" and sizes is None:
            sizes = [int(number) for number in numbers[:2] if re.fullmatch(rb"\d{1,99}", number)]
            _core.ensure_memory(_BYTES_PER_VERTEX * min(max(sizes, default=0), _core.MAX_VERTICES))
            part = b"*" + part
        elif name in (b"vertices", b"network"):
            if sizes is not None:
                raise InputError(MULTIPLE_GRAPHS_MESSAGE)
            part = b"*" + part
        else:
            raise InputError(f"is not valid Pajek: line {line} starts an unknown section")
        normalized.append(part)
        line += part.count(b"\n") + 1
    return b"\n".join([preamble, *normalized, b""])[1:], sections


def _check_edge_section(name: bytes, rows: bytes, line: int, sizes: list[int]) -> None:
    """Validate `rows`, which follow the heading on `line`. `sizes` are from *Vertices."""
    if match := re.search(rb"(?m)^[ \t]*+[^\d%.-]", rows):
        line += 1 + rows.count(b"\n", 0, match.start())
        raise InputError(f"is not valid Pajek: line {line} does not start with a vertex number")
    if name == b"matrix" and sizes:
        n, first_mode = sizes[0], sizes[-1]
        cells = n * n if first_mode in (0, n) else first_mode * (n - first_mode)
        if len(re.sub(rb"%.*", b"", rows).split()) != cells:
            raise InputError(f"is not valid Pajek: the matrix at line {line} needs {cells} cells")
