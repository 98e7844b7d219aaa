"""Tests of the Rust kernels at sizes that require an optimized build."""

import zlib

import numpy as np
import pytest

import botsieve as bs
from botsieve import _core


@pytest.mark.parametrize("cpu_level", _core.list_cpu_levels())
@pytest.mark.parametrize(
    ("n", "d", "checksum"),
    [
        (30_000, 2, 3162341707),
        (50_000, 6, 1916887234),
        (20_000, 9, 1169213680),
        (5_000, 14, 2755432507),
    ],
)
def test_seeded_samples_match_stored_checksums(monkeypatch, cpu_level, n, d, checksum):
    """Stored nulls and checkpoints depend on this. The checksums are from version 0.1.0."""
    monkeypatch.setenv("BOTSIEVE_CPU", cpu_level)
    edges = bs.Model(n, d, mean_degree=10).sample(60, rng=1).graph.edges()
    assert zlib.crc32(edges.astype("<i8").tobytes()) == checksum


@pytest.mark.parametrize("n", [4_000, 132_000])
def test_ring_distances_exceed_8_and_16_bits(n):
    ring = np.column_stack([np.arange(n), np.roll(np.arange(n), 1)])
    assert bs.average_distance(ring).mean == pytest.approx(n**2 / 4 / (n - 1), rel=1e-12)
