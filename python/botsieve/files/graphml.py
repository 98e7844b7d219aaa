"""Parse GraphML. Nested graphs are flattened, and attributes are dropped."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any
from xml.parsers import expat

import numpy as np

from botsieve._support.errors import InputError
from botsieve.graph.labels import to_object_array

from .declared_graph import MULTIPLE_GRAPHS_MESSAGE, DeclaredGraph

# These elements hold application data, which may use any tag.
_OPAQUE_TAGS = ("data", "default", "desc")
_UNSUPPORTED_TAGS = {
    "hyperedge": "has a hyperedge, which is not supported; write each pair as an edge",
    "locator": "refers to a graph in another file; merge the files",
}
# igraph generates the ids n0, n1, ..., and stores the labels in one of these attributes.
_LABEL_ATTRIBUTES = ("id", "name")


def _are_generated_ids(ids: Sequence[str]) -> bool:
    return all(node_id == f"n{index}" for index, node_id in enumerate(ids))


class _GraphmlHandler:
    """The Expat handlers and their state."""

    def __init__(self, parser: expat.XMLParserType) -> None:
        self.parser = parser
        self.node_indices: dict[str, int] = defaultdict(count().__next__)
        self.endpoints: list[int] = []
        self.is_directed = True
        self.attribute_of_key: dict[str, str] = {}
        self.values: dict[str, dict[int, list[str]]] = defaultdict(dict)
        self.tags: list[str] = []
        self.nodes: list[int] = []
        self.edge_defaults: list[bool] = []
        self.has_graph = False
        self.opaque_depth = 0

    def make_error(self, problem: str) -> InputError:
        return InputError(f"is not valid GraphML: {problem}: line {self.parser.CurrentLineNumber}")

    def start_element(self, tag: str, attributes: dict[str, str]) -> None:
        if self.opaque_depth:
            self.opaque_depth += 1
            return
        try:
            # Fast path: nearly every element is an edge.
            if tag == "edge" and self.edge_defaults:
                self.tags.append(tag)
                self.endpoints += (
                    self.node_indices[attributes["source"]],
                    self.node_indices[attributes["target"]],
                )
                if self.is_directed:
                    directed = attributes.get("directed")
                    self.is_directed = (
                        directed in ("true", "1") if directed else self.edge_defaults[-1]
                    )
            elif ":" in tag:
                self.start_element(tag.rpartition(":")[2], attributes)
            else:
                self.start_non_edge(tag, attributes)
        except KeyError as error:
            raise self.make_error(f"<{tag}> has no {error.args[0]}") from None

    def start_non_edge(self, tag: str, attributes: dict[str, str]) -> None:
        if not self.tags and tag != "graphml":
            raise InputError(f"is XML with the root element <{tag}>; convert it to GraphML or CSV")
        if tag in _OPAQUE_TAGS:
            self.opaque_depth = 1
            attribute = self.attribute_of_key.get(attributes.get("key", ""))
            if attribute and self.tags[-1] == "node":
                fragments = self.values[attribute][self.nodes[-1]] = []
                self.parser.CharacterDataHandler = fragments.append
            return
        self.tags.append(tag)
        if tag in ("edge", "node") and not self.edge_defaults:
            raise self.make_error(f"<{tag}> is outside any graph")
        if tag == "node":
            self.nodes.append(self.node_indices[attributes["id"]])
        elif tag == "graph":
            if self.has_graph and not self.edge_defaults:
                raise InputError(MULTIPLE_GRAPHS_MESSAGE)
            self.has_graph = True
            self.edge_defaults.append(attributes.get("edgedefault") == "directed")
        elif tag == "key":
            name = attributes.get("attr.name")
            attribute_type = attributes.get("attr.type", "string")
            if name in _LABEL_ATTRIBUTES and attribute_type == "string":
                self.attribute_of_key[attributes.get("id", "")] = name
        elif tag in _UNSUPPORTED_TAGS:
            raise InputError(f"line {self.parser.CurrentLineNumber} {_UNSUPPORTED_TAGS[tag]}")

    def end_element(self, _: str) -> None:
        if self.opaque_depth:
            self.opaque_depth -= 1
            self.parser.CharacterDataHandler = None
        elif (tag := self.tags.pop()) == "node":
            self.nodes.pop()
        elif tag == "graph":
            self.edge_defaults.pop()

    def reject_entity(self, *_: Any) -> None:
        # An entity can refer to another file, or expand to gigabytes.
        raise InputError("declares XML entities; expand them with `xmllint --noent FILE`")

    def select_labels(self) -> list[str]:
        if "" in self.node_indices:
            raise InputError("is not valid GraphML: it has an empty id")
        ids = list(self.node_indices)
        for attribute in _LABEL_ATTRIBUTES if _are_generated_ids(ids) else ():
            names = ["".join(self.values[attribute].get(index, ())) for index in range(len(ids))]
            if len(set(names) - {""}) == len(ids) and not _are_generated_ids(names):
                return names
        return ids


def parse_graphml(text: bytes, *, is_transcoded: bool = False) -> DeclaredGraph:
    """Parse `text`. If `is_transcoded`, it is UTF-8 regardless of its declared encoding."""
    parser = expat.ParserCreate("utf-8" if is_transcoded else None)
    handler = _GraphmlHandler(parser)
    parser.StartElementHandler = handler.start_element
    parser.EndElementHandler = handler.end_element
    parser.EntityDeclHandler = handler.reject_entity
    try:
        parser.Parse(text.lstrip(), True)
    except InputError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:
        # The last two are Expat's errors for an unknown and a multi-byte encoding.
        raise InputError(f"is not valid GraphML: {error}") from None
    endpoints = np.array(handler.endpoints, np.int64).reshape(-1, 2).T
    return DeclaredGraph(
        to_object_array(handler.select_labels()), endpoints, handler.is_directed, is_text=True
    )
