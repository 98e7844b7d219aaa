"""Results that join back to the input, and the arguments of `detect` for frames."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import botsieve as bs


@pytest.fixture(scope="module")
def sample():
    return bs.Model(2000, 2, mean_degree=12).sample(3, rng=0)


def test_table_matches_report(sample):
    report = bs.detect(sample.graph, exclude=[0])
    frame = pl.DataFrame(pickle.loads(pickle.dumps(report)))
    kind_columns = [f"score_{kind}" for kind in report.checked]
    assert frame.columns == ["label", "id", "side", "score", *kind_columns, "suspect", "finding"]
    suspects = frame.filter("suspect")
    assert set(suspects["id"]) == set(sample.bots)
    assert set(suspects["finding"]) == {report.findings[0].id}
    assert suspects["score_scatter"].to_list() == suspects["score"].to_list()
    assert frame["score_scatter"].is_null().arg_true().to_list() == [0]


@pytest.mark.parametrize("ids", [[1, 2, 3], ["a", "b:c", "007"]])
def test_overlapping_ids_are_restored(ids):
    frame = pd.DataFrame({"left": ids, "right": np.roll(ids, 1)})
    table = bs.detect(frame, source="left", target="right", two_sided=True).to_pandas()
    assert table.id.dtype == frame.left.dtype
    assert table.groupby("side").id.agg(set).to_dict() == {"source": {*ids}, "target": {*ids}}


def test_kinds_restricts_detectors(sample):
    report = bs.detect(sample.graph, kinds=["shared"])
    assert report.checked == ("shared",)
    assert "kinds=" in report.unchecked["scatter"]
    assert not report.findings
    assert set(bs.detect(sample.graph, kinds="scatter").suspects) == set(sample.bots)
    with pytest.raises(bs.InputError, match="kinds must be"):
        bs.detect(sample.graph, kinds=["worm"])
