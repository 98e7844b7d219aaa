"""GraphML, GML, Pajek, METIS and Matrix Market, as other programs write them."""

import igraph
import networkx as nx
import pytest
from helpers import get_edge_set, make_edge_set

import botsieve as bs

PATH = make_edge_set((1, 2), (2, 3))
ABC = make_edge_set("ab", "bc")
MATRIX = "%%MatrixMarket matrix "
PAJEK = '*Vertices 3\n1 "a"\n2 "b"\n3 "c"\n'
NODES = '<node id="a"/><node id="b"/><node id="c"/>'
EDGES = '<edge source="a" target="b"/><edge source="b" target="c"/>'


def make_graphml(body, keys="", default="undirected"):
    return (
        '<?xml version="1.0"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
        f'{keys}<graph edgedefault="{default}">{body}</graph></graphml>'
    )


def make_gml(first, second='label "b"'):
    return f"graph [ node [id 1 {first}] node [id 2 {second}] edge [source 1 target 2] ]"


@pytest.mark.parametrize("values", ["ppq", "pqr"])
@pytest.mark.parametrize("attribute", ["id", "name"])
def test_an_attribute_does_not_replace_graphml_ids(tmp_path, attribute, values):
    graph = nx.path_graph("abc")
    nx.set_node_attributes(graph, dict(zip("abc", values, strict=True)), attribute)
    nx.write_graphml(graph, tmp_path / "a")
    assert get_edge_set(bs.read(tmp_path / "a")) == ABC


@pytest.mark.parametrize("attribute", ["id", "name"])
def test_igraph_names_replace_generated_ids(tmp_path, attribute):
    graph = igraph.Graph([(0, 1), (1, 2)], vertex_attrs={attribute: list("abc")})
    graph.write_graphml(str(tmp_path / "a"))
    assert get_edge_set(bs.read(tmp_path / "a")) == ABC


@pytest.mark.parametrize(
    ("name", "text", "n", "edges"),
    [
        ("a", make_graphml(f'<node id="g"><graph>{NODES}{EDGES}</graph></node>'), 4, ABC),
        ("a", make_graphml(EDGES + NODES), 3, ABC),
        ("a", make_graphml(f'{EDGES}<data key="k"><graph><node id="x"/></graph></data>'), 3, ABC),
        ("a", f"<!-- note -->\n<graphml><graph>{EDGES}</graph></graphml>", 3, ABC),
        ("a.graphml", make_graphml(EDGES).encode("utf-16"), 3, ABC),
        ("a", "# note\n" + make_gml('label "zo&#235;&#x21;"'), 2, make_edge_set(("zoë!", "b"))),
        (
            "a",
            make_gml('label "&eacute;&#34;&#38;#235;&x;"'),
            2,
            make_edge_set(('é"&#235;&x;', "b")),
        ),
        ("a", make_gml('label "graph [ x"'), 2, make_edge_set(("graph [ x", "b"))),
        (
            "a",
            make_gml("label 12345678901234567", "label 2"),
            2,
            make_edge_set((12345678901234567, 2)),
        ),
        ("a", make_gml('label "a" note "ë"').encode("latin-1"), 2, make_edge_set("ab")),
        ("a", make_gml("label 0.5", "label 1.5"), 2, make_edge_set((1, 2))),
        ("a", PAJEK + "*Edges\n1 2\n\n2 3\n", 3, ABC),
        ("a", PAJEK + '*Arcs :1 "likes"\n1 2\n*Arcs :2 "knows"\n2 3\n', 3, ABC),
        ("a", PAJEK + "*Edgeslist\n2 1 3\n*Partition p\n*Vertices 3\n1\n2\n1\n", 3, ABC),
        ("a", PAJEK + "*Matrix\n0 1 0\n0 0 0.5\n0 0 0\n", 3, ABC),
        ("a.graph", "3 2 % vertices, edges\n2 % first\n1 3\n2\n", 3, PATH),
        ("a.graph", "3 2 10 0\n5 2\n5 1 3\n5 2\n", 3, PATH),
        ("a", MATRIX + "coordinate integer general\n3 3 3\n1 2 0.5\n2 3 1e-3\n1 3 0\n", 3, PATH),
    ],
)
def test_all_vertices_and_edges_are_read(write_file, name, text, n, edges):
    graph = bs.read(write_file(text, name))
    assert (graph.n, get_edge_set(graph)) == (n, edges)


def test_graphml_in_the_encoding_that_it_declares(write_file):
    text = make_graphml('<edge source="é" target="b"/>').replace("?>", ' encoding="ISO-8859-1"?>')
    for options in ({}, {"encoding": "latin-1"}):
        assert get_edge_set(
            bs.read(write_file(text.encode("latin-1"), "a"), **options)
        ) == make_edge_set("éb")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (make_graphml(f"{EDGES}</graph><graph>{EDGES}"), "more than one graph"),
        (make_graphml(EDGES) * 2, "not valid GraphML"),
        (make_graphml(EDGES)[:-12], "not valid GraphML"),
        (make_graphml(f"{EDGES}<hyperedge/>"), "line 2 has a hyperedge"),
        (make_graphml(f"{EDGES}<node id='x'><locator/></node>"), "in another file"),
        (make_graphml('<edge source="a"/>'), "<edge> has no target: line 2"),
        (f"<graphml>{EDGES}</graphml>", "outside any graph"),
        ('<?xml version="1.0"?><nmaprun/>', "is XML with the root element <nmaprun>"),
        ('<!DOCTYPE graphml [<!ENTITY a "b">]><graphml/>', "declares XML entities"),
        ('<?xml version="1.0" encoding="shift_jis"?><graphml/>', "not valid GraphML"),
        (MATRIX + "array real general\n" + "9" * 5000 + " 1\n", "not a matrix's size"),
        (make_gml('label "zoë"').encode("latin-1"), "is not UTF-8"),
        (b'graph [ node [id 1 label "\xb2"] node [x 2] ]', "is not UTF-8"),
        (MATRIX + "array real general\n0 0\n5\n", "has no edges"),
        (make_gml("") + "\n" + make_gml(""), "more than one graph"),
        (make_gml("").replace(" 1", " 9007199254740993"), "too long to read exactly"),
        ((PAJEK + "*Edges\n1 2\n") * 2, "more than one graph"),
        (PAJEK + "*Edges\n1 2\nb c\n", "line 7 does not start with a vertex"),
        (PAJEK + "*Edges\n1 2\n*Links\n2 3\n", "line 7 starts an unknown section"),
        (PAJEK + "*Matrix\n0 1 0\n", "needs 9 cells"),
        (MATRIX + "coordinate real general\n3 3 1\n1 2.5 1\n", "line 3 has an index"),
        (MATRIX + "array real symmetric\n3 3\n0\n1\n0\n0\n", "each of its 6 entries"),
        (MATRIX + "array real general\n% botsieve-labels-v1 7\n1 1\n0\n", "corrupt list of labels"),
        (MATRIX + "array real general\n% botsieve-labels-v1 [1, 2]\n1 1\n0\n", "lists 2 labels"),
    ],
)
def test_invalid_file_is_rejected(write_file, text, message):
    with pytest.raises(bs.InputError, match=message):
        bs.read(write_file(text, "a"))


def get_arcs(graph):
    if graph.contacts is None:
        return None
    return set(zip(*graph.contacts.select(["source", "target"]).to_pydict().values(), strict=True))


GENERAL = MATRIX + "coordinate pattern general\n3 3 2\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (make_graphml(EDGES, default="directed"), {("a", "b"), ("b", "c")}),
        (make_graphml(EDGES.replace("/>", ' directed="true"/>')), {("a", "b"), ("b", "c")}),
        (make_graphml(EDGES.replace("/>", ' directed="false"/>', 1), default="directed"), None),
        (make_graphml(EDGES), None),
        (make_gml('label "a"').replace("[", "[ directed 1", 1), {("a", "b")}),
        (make_gml('label "a"'), None),
        (PAJEK + "*Arcs\n2 1\n*Edges\n", {("b", "a")}),
        (PAJEK + "*Edges\n2 3\n*Arcs\n2 1\n", None),
        (PAJEK + "*Matrix\n0 1 0\n1 0 0\n0 0 0\n", None),
        (GENERAL + "1 2\n3 2\n", {(1, 2), (3, 2)}),
        (GENERAL + "1 2\n2 1\n", None),
        (GENERAL + "2 1\n3 2\n", None),
    ],
)
def test_a_directed_file_has_contacts(write_file, text, expected):
    assert get_arcs(bs.read(write_file(text, "a"))) == expected


@pytest.mark.parametrize("extension", ["graphml", "gml", "net"])
def test_direction_is_written(tmp_path, extension):
    graph = bs.as_graph(nx.DiGraph(["ba", "bc", "cb"]))
    bs.write(graph, tmp_path / f"a.{extension}")
    assert get_arcs(bs.read(tmp_path / f"a.{extension}")) == {("b", "a"), ("b", "c"), ("c", "b")}
