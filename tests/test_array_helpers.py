"""Compare the array utilities with the slower library calls that they replace."""

import numpy as np
import pytest
import scipy.sparse
import scipy.special
from hypothesis import given
from hypothesis import strategies as st

from botsieve._support.special import compute_incomplete_beta
from botsieve.graph import keys
from botsieve.measures.components import find_component_roots

VALUES = st.lists(st.integers(0, 9) | st.just(2**32 - 1)).map(lambda x: np.array(x, np.uint32))


@given(VALUES, VALUES)
def test_sorted_set_operations_match_numpy(first, second):
    assert np.array_equal(keys.compute_sorted_unique(first, second), np.union1d(first, second))
    assert np.array_equal(keys.is_in_sorted(first, np.sort(second)), np.isin(first, second))
    assert np.array_equal(keys.compute_stable_order(first), np.argsort(first, kind="stable"))


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 4))))
def test_concatenate_ranges_matches_python_ranges(spans):
    starts, lengths = np.array(spans, np.uint32).reshape(-1, 2).T
    expected = [index for start, length in spans for index in range(start, start + length)]
    assert keys.concatenate_ranges(starts, lengths).tolist() == expected


@given(st.lists(st.tuples(st.integers(0, 29), st.integers(0, 29))))
def test_component_roots_match_scipy(pairs):
    endpoints = np.array(pairs, np.intp).reshape(-1, 2).T
    matrix = scipy.sparse.coo_array((np.ones(len(pairs)), tuple(endpoints)), shape=(30, 30))
    labels = scipy.sparse.csgraph.connected_components(matrix, directed=False)[1].tolist()
    assert find_component_roots(30, endpoints).tolist() == [*map(labels.index, labels)]


@given(st.floats(0.5, 500), st.floats(0.5, 500), st.floats(1e-3, 0.5), st.booleans())
def test_incomplete_beta_matches_scipy(a, b, x, extends_above_half):
    b, x = (0.5, 1.5 * x) if extends_above_half else (b, x)
    expected = scipy.special.betainc(a, b, x)
    assert compute_incomplete_beta(a, b, x) == pytest.approx(expected, rel=1e-9, abs=1e-250)
