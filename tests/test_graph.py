import copy
import copyreg
import pickle

import duckdb
import igraph
import networkit
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import rustworkx
import scipy.sparse
from helpers import get_edge_set, make_edge_set
from hypothesis import given
from hypothesis import strategies as st

import botsieve as bs

LABELS = st.sampled_from(
    [
        st.integers(0, 9),
        st.integers(-(2**63), 2**63 - 1),
        st.integers(0, 2**64 - 1),
        st.text(max_size=2),
    ]
)


@given(LABELS.flatmap(lambda label: st.lists(st.tuples(label, label))))
def test_edges_are_merged_and_counted(edges):
    graph = bs.Graph.from_edges(edges)
    expected = {frozenset(edge) for edge in edges if edge[0] != edge[1]}
    assert get_edge_set(graph) == expected
    assert sorted(graph.labels.tolist()) == sorted(
        {endpoint for edge in edges for endpoint in edge}
    )
    assert graph.origin.loops == sum(a == b for a, b in edges)
    assert graph.origin.merged == len(edges) - graph.origin.loops - len(expected)
    assert graph.degrees.tolist() == [sum(v in e for e in expected) for v in graph.labels.tolist()]


def test_vertices_argument_sets_order_and_keeps_isolated_vertices():
    graph = bs.Graph.from_edges([(1, 2), (2, 3)], vertices=[5, 4, 3, 2, 1])
    assert graph.labels.tolist() == [5, 4, 3, 2, 1]
    assert graph.degrees.tolist() == [0, 0, 1, 2, 1]
    assert bs.fit(graph, d=2).model.p == 0.2
    assert bs.Graph.from_edges([(1, 3)], vertices=4).degrees.tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("edges", "vertices", "message"),
    [
        ([(0, 4)], 4, "4, which is not in vertices"),
        ([(-1, 0)], 4, "-1, which is not in vertices"),
        ([("a", "b")], ["a"], "'b', which is not in vertices"),
        ([(0, 1)], [0, 1, 0], "more than once"),
        ([(0, 1, 2)], None, "pairs"),
        (["ab"], None, "pairs"),
        ([(0, None)], None, "missing"),
        (np.zeros((2, 3), int), None, r"shape \(m, 2\)"),
        (np.array([[0.5, 1]]), None, "fractional"),
        (np.array([[2.0**53, 1]]), None, "too large"),
        ([], 2**31, "vertices must be at most"),
    ],
)
def test_invalid_edges_are_rejected(edges, vertices, message):
    with pytest.raises(bs.InputError, match=message):
        bs.Graph.from_edges(edges, vertices=vertices)


def test_graph_is_immutable():
    vertices = np.arange(3)
    graph = bs.Graph.from_edges([(0, 1)], vertices=vertices)
    vertices[0] = 9
    assert graph.labels[0] == 0
    for array in (graph.labels, graph.degrees):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1


EDGES = np.array([[0, 1], [1, 2], [4, 1]])


@pytest.mark.parametrize(
    "array",
    [
        np.asfortranarray(EDGES),
        np.repeat(EDGES, 2, axis=1)[:, ::2],
        EDGES[::-1, ::-1],
        EDGES.astype(">i4"),
        EDGES.astype(">u8"),
        EDGES.astype(np.uint8),
        EDGES.astype(float),
        EDGES.astype(object),
        np.frombuffer(b"\0" + EDGES.tobytes(), EDGES.dtype, offset=1).reshape(3, 2),
    ],
)
def test_any_array_layout_is_accepted(array):
    assert get_edge_set(bs.as_graph(array)) == make_edge_set(*EDGES.tolist())


def _build_networkit():
    graph = networkit.Graph(5)
    for a, b in EDGES.tolist():
        graph.addEdge(a, b)
    return graph


def _build_rustworkx():
    graph = rustworkx.PyDiGraph()
    graph.extend_from_edge_list(list(map(tuple, EDGES.tolist())))
    return graph


def _build_networkx():
    graph = nx.MultiDiGraph(EDGES.tolist() * 2)
    graph.add_node(3)
    return graph


def _build_scipy():
    return scipy.sparse.coo_array(
        ([1, 2.5, -1, 0, 1, -1], ([0, 1, 4, 3, 3, 3], [1, 2, 1, 0, 2, 2])), (5, 5)
    )


@pytest.mark.parametrize(
    "build_input",
    [
        _build_networkit,
        _build_rustworkx,
        _build_networkx,
        _build_scipy,
        lambda: _build_scipy().tocsc(),
        lambda: _build_scipy().todok(),
        lambda: igraph.Graph(5, EDGES.tolist()),
    ],
)
def test_other_libraries_keep_isolated_vertices(build_input):
    graph = bs.as_graph(build_input())
    assert (graph.n, get_edge_set(graph)) == (5, make_edge_set(*EDGES.tolist()))


def test_labels_round_trip_through_other_libraries():
    named = igraph.Graph.TupleList([("a", "b"), ("b", "007")])
    assert get_edge_set(bs.as_graph(named)) == make_edge_set(("a", "b"), ("b", "007"))
    grid = nx.grid_2d_graph(2, 3)
    graph = bs.as_graph(grid)
    assert nx.utils.graphs_equal(graph.to_networkx(), grid)
    assert set(graph.neighbors((0, 0))) == {(0, 1), (1, 0)}
    assert (graph.to_scipy() != nx.to_scipy_sparse_array(grid)).nnz == 0


LARGE_ID = 2**62 + 1
TABLE = pa.table({"when": [1.5] * 3, "DST": [LARGE_ID, None, 3], "Src": [1, 2, LARGE_ID]})


@pytest.mark.parametrize(
    "build_input",
    [
        lambda: TABLE,
        TABLE.to_reader,
        lambda: pl.from_arrow(TABLE),
        lambda: duckdb.from_arrow(TABLE),
        lambda: TABLE.to_pandas(types_mapper=pd.ArrowDtype),
        lambda: TABLE.to_pandas(integer_object_nulls=True).assign(mixed=[1, "a", {}]),
    ],
)
def test_frame_columns_are_inferred(build_input):
    graph = bs.as_graph(build_input())
    assert get_edge_set(graph) == make_edge_set((1, LARGE_ID), (LARGE_ID, 3))
    assert (graph.origin.skipped, graph.origin.sources[0].columns) == (1, ("Src", "DST"))


def test_frame_columns_of_other_types():
    expected = make_edge_set(("a", "b"), ("b", "1"))
    frame = pl.DataFrame({"x": ["a", "b"], "y": ["b", "1"]})
    assert get_edge_set(bs.as_graph(frame.cast(pl.Categorical))) == expected
    assert get_edge_set(bs.as_graph(pd.DataFrame([["a", "b"], ["b", 1]]))) == expected
    assert get_edge_set(
        bs.as_graph(pd.DataFrame({"a": [1, 2], "b": [2, np.nan]}))
    ) == make_edge_set((1, 2))
    assert get_edge_set(bs.as_graph(pa.table({"a": [1], "b": ["x"]}))) == make_edge_set(("1", "x"))


def test_ambiguous_columns_are_listed_in_the_error():
    frame = pd.DataFrame({"x": [1], "y": [2], "z": [3]})
    with pytest.raises(bs.InputError, match=r"0: 'x', 1: 'y', 2: 'z'.*source="):
        bs.as_graph(frame)
    assert get_edge_set(bs.as_graph(frame, source="Z", target=0)) == make_edge_set((1, 3))


@pytest.mark.parametrize("value", ["links.csv", 3, None, {1: [2]}, pl.Series([1, 2])])
def test_unsupported_input_raises_type_error(value):
    with pytest.raises(TypeError, match="graph must be"):
        bs.as_graph(value)


@pytest.mark.parametrize(
    "graph",
    [bs.as_graph([("ann", "bo"), ("bo", "cy")]), bs.Model(12, 2, p=0.4).sample(rng=0).graph],
)
def test_pickle_round_trips_and_rejects_corruption(graph):
    restore, parts = copyreg.dispatch_table[bs.Graph](graph)
    assert get_edge_set(pickle.loads(pickle.dumps(graph))) == get_edge_set(graph)
    assert get_edge_set(copy.deepcopy(graph)) == get_edge_set(graph)
    for index, part in enumerate(parts):
        if isinstance(part, int | np.ndarray):
            corrupted = part + 1 if isinstance(part, int) else np.roll(part, 1)
            with pytest.raises(bs.InputError, match="pickled graph"):
                restore(*parts[:index], corrupted, *parts[index + 1 :])


@pytest.mark.parametrize(
    "unusual_label", ["", "é", "a\0", "\ud83d\ude00", "\U0001f600", b"a", 7, ("a",)]
)
def test_labels_are_indexed_by_first_appearance(unusual_label):
    names = ["a", "\ud83d", *map(str, range(3000)), unusual_label]
    edges = [(names[index // 2], names[-1 - index % 1500]) for index in range(6000)]
    graph = bs.Graph.from_edges(edges)
    assert graph.labels.tolist() == list(
        dict.fromkeys(endpoint for edge in edges for endpoint in edge)
    )
    assert {frozenset(edge) for edge in graph.edges()} == {
        frozenset(edge) for edge in edges if edge[0] != edge[1]
    }
