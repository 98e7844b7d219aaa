"""Checks against public data, which is not part of the project.

BOTSIEVE_DATA is a directory that contains reference.json, data/networks, data/formats and
data/exports, the last three each with a JSON file of expected values beside it. If it is unset,
these tests are skipped.
"""

import json
import os
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

import botsieve as bs
from botsieve.model import geometry

DATA_DIRECTORY = Path(os.environ.get("BOTSIEVE_DATA", ""))
pytestmark = pytest.mark.skipif("BOTSIEVE_DATA" not in os.environ, reason="needs BOTSIEVE_DATA")


def load_expected(name):
    return json.loads((DATA_DIRECTORY / f"{name}.json").read_text())


def read_network(name):
    return bs.read(DATA_DIRECTORY / "data" / "networks" / f"{name}.txt")


def test_formulas_match_reference_values():
    reference = load_expected("reference")
    for d, value in reference["clustering_C_d"].items():
        assert geometry.compute_euclidean_clustering(int(d)) == pytest.approx(
            float(value), rel=1e-12
        )
    for row in reference["radius_eq14"] + reference["radius_true"]:
        radius = bs.Model(row["n"], row["d"], mean_degree=row["np"]).radius
        assert radius == pytest.approx(float(row.get("r_true") or row["r"]), rel=1e-9)
    for row in reference["xi_n"]:
        actual = bs.xi(row["n"], row["k"], float(row["p"]), epsilon=float(row["eps"]))
        assert actual == pytest.approx(float(row["xi"]), rel=1e-12)


def test_every_format_reads_without_options():
    for name, expected in load_expected("data/formats").items():
        graph = bs.read(DATA_DIRECTORY / "data" / "formats" / name)
        assert (graph.n, graph.m) == (expected["n"], expected["m"]), name


def test_network_statistics_match_reference_values():
    for name, expected in load_expected("data/networks").items():
        graph = read_network(name)
        assert (graph.n, graph.m) == (expected["n"], expected["m"])
        assert bs.clustering(graph) == pytest.approx(expected["clustering"], rel=1e-12)
        if "average_distance" in expected:
            assert bs.average_distance(graph).mean == pytest.approx(
                expected["average_distance"], rel=1e-12
            )
        if "bots" not in expected:
            tests = bs.detect, bs.isolated_star_test, bs.average_distance_test
            assert "botnet" not in [test(graph).verdict for test in tests], name


def test_detect_on_us_cities_with_known_dimension():
    assert bs.detect(read_network("us_cities"), d=2).verdict == "clean"
    graph, bots = (
        read_network("us_cities_with_bots"),
        load_expected("data/networks")["us_cities_with_bots"]["bots"],
    )
    high_degree_bots = graph.labels[np.isin(graph.labels, bots) & (graph.degrees >= 9)]
    assert set(high_degree_bots) <= set(bs.detect(graph, d=2).suspects) <= set(bots)


def list_exports():
    return list(load_expected("data/exports")) if "BOTSIEVE_DATA" in os.environ else []


@pytest.mark.parametrize("name", list_exports())
def test_export_gives_expected_contacts(name):
    case = load_expected("data/exports")[name]
    path = DATA_DIRECTORY / "data" / "exports" / name
    if case.get("or_error"):
        with pytest.raises(bs.InputError, match="Info"):
            bs.read(path)
        return
    rows = bs.read(path, **case.get("options", {})).contacts.to_pylist()
    actual = {(row["source"], row["target"], row["service"]): row["answered"] for row in rows}
    expected = {tuple(contact[:3]): contact[3] for contact in case["contacts"]}
    assert actual == {
        key: actual.get(key) if answered is None else answered for key, answered in expected.items()
    }
    if "first" in case:
        assert min(row["first"] for row in rows) == datetime.fromisoformat(case["first"])
    totals = case.get("volume", {}) | ({"count": case["count"]} if "count" in case else {})
    assert {column: sum(row[column] for row in rows) for column in totals} == totals
