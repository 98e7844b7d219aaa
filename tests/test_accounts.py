"""Rings of accounts in user-item tables and follower graphs."""

import doctest
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from evaluation.account_rings import Ring
from evaluation.simulated_tables import TABLE_MODELS, TableModel

import botsieve as bs
from botsieve.detection.filters import disable_filters
from botsieve.detection.search.blocks import Block, Incidence

ROOT = Path(__file__).resolve().parent.parent
USER_COUNT, ITEM_COUNT, GENRE_COUNT, YEAR_SECONDS = 1500, 2000, 10, 365 * 86_400
NICHE_TABLE = TableModel(2000, 3000, 3, 12, 40, 0.01, 1.0)


def sample_ratings(rng):
    """Users of varied activity pick items by popularity, mostly within one genre."""
    users = np.arange(USER_COUNT).repeat(rng.geometric(1 / 12, USER_COUNT) + 2)
    ranks = (rng.random(len(users)) ** 3 * (ITEM_COUNT // GENRE_COUNT)).astype(int)
    genres = np.where(rng.random(len(users)) < 0.6, users, rng.permutation(users)) % GENRE_COUNT
    return make_frame(users, ranks * GENRE_COUNT + genres, rng)


def make_frame(users, items, rng):
    times = 1_700_000_000 + rng.integers(0, YEAR_SECONDS, len(users))
    return pl.DataFrame({"user_id": users, "item_id": items, "time": times})


def sample_ring(accounts, items, density, rng):
    rows, columns = np.nonzero(rng.random((len(accounts), len(items))) < density)
    return make_frame(accounts[rows], items[columns], rng)


def get_ring_ids(report):
    [finding] = [finding for finding in report.findings if finding.kind == "shared"]
    return set(pl.DataFrame(report).filter(finding=finding.id)["id"])


@pytest.mark.parametrize("columns", [["user_id", "item_id"], ["user_id", "item_id", "time"]])
def test_genres_are_not_rings(columns):
    assert not bs.detect(sample_ratings(np.random.default_rng(0))[columns]).findings


def test_closed_genres_are_not_rings_and_hide_none():
    rng = np.random.default_rng(5)
    users = np.arange(1000).repeat(15)
    ratings = make_frame(users, rng.integers(0, 100, len(users)) * 10 + users % 10, rng)
    assert not bs.detect(ratings.drop("time")).findings
    ring = sample_ring(np.arange(1000, 1050), np.arange(1000, 1030), 0.8, rng)
    assert get_ring_ids(bs.detect(pl.concat([ratings, ring]).drop("time"))) == set(ring["user_id"])


@pytest.mark.parametrize("genre_count", [10, 25])
def test_uniform_genres_that_mix_are_not_rings(genre_count):
    rng = np.random.default_rng(5)
    users = np.arange(1500).repeat(24)
    genres = np.where(rng.random(len(users)) < 0.45, users, rng.permutation(users)) % genre_count
    items = rng.integers(0, 1000 // genre_count, len(users)) * genre_count + genres
    assert not bs.detect(make_frame(users, items, rng).drop("time"), kinds="shared").findings


@pytest.mark.parametrize("accounts_type", ["new", "camouflaged", "hijacked"])
@pytest.mark.parametrize(("size", "width", "density"), [(50, 30, 0.6), (150, 150, 0.15)])
def test_block_is_found(accounts_type, size, width, density):
    rng = np.random.default_rng(1)
    ratings = sample_ratings(rng)
    accounts = rng.choice(USER_COUNT, size, replace=False)
    accounts += USER_COUNT * (accounts_type != "hijacked")
    ring = sample_ring(accounts, 1000 + rng.choice(1000, width, replace=False), density, rng)
    if accounts_type == "camouflaged":
        popular_items = ratings["item_id"].sample(len(ring), seed=0)
        ring = pl.concat([ring, ring.with_columns(popular_items)])
    found = get_ring_ids(bs.detect(pl.concat([ratings, ring]).drop("time")))
    assert len(found ^ set(accounts)) <= size // 20


@pytest.mark.parametrize("accounts_type", ["new", "camouflaged", "hijacked"])
def test_sparse_ring_is_found_among_communities(accounts_type):
    rng = np.random.default_rng(0)
    pairs = NICHE_TABLE.sample(rng)
    accounts, added, _ = Ring(50, 30, 0.15, accounts_type).plant(pairs, rng)
    frame = make_frame(*np.vstack([pairs, added]).T, rng).drop("time")
    assert len(get_ring_ids(bs.detect(frame, kinds="shared")) ^ set(accounts)) <= 8


@pytest.mark.parametrize("model", [NICHE_TABLE, TABLE_MODELS["films"]])
def test_niches_and_series_are_not_rings(model):
    rng = np.random.default_rng(0)
    assert not bs.detect(make_frame(*model.sample(rng).T, rng).drop("time")).findings


def test_baseline_excuses_only_its_own_block():
    rng = np.random.default_rng(2)
    ratings, accounts = sample_ratings(rng), USER_COUNT + np.arange(50)
    planted = pl.concat([ratings, sample_ring(accounts, np.arange(1500, 1530), 1, rng)])
    ratings, planted = ratings.drop("time"), planted.drop("time")
    assert get_ring_ids(bs.detect(planted, baseline=ratings)) == set(accounts)
    assert not bs.detect(planted, baseline=planted).findings
    report = bs.detect(planted, allow=[USER_COUNT], kinds="shared")
    assert get_ring_ids(report) == set(accounts[1:])


def test_lockstep_needs_close_times():
    rng = np.random.default_rng(3)
    ratings, accounts = sample_ratings(rng), rng.choice(USER_COUNT, 40, replace=False)
    ring = sample_ring(accounts, np.arange(10), 1, rng)
    assert "in lockstep" not in bs.detect(pl.concat([ratings, ring])).reason
    ring = ring.with_columns(time=pl.col("time").first().over("item_id") + pl.col("time") % 600)
    report = bs.detect(pl.concat([ratings, ring]))
    assert len(get_ring_ids(report) ^ set(accounts)) <= 1
    assert "in lockstep" in report.findings[0].reason


def test_fake_followers_are_found():
    edges = bs.Model(2000, 2, mean_degree=12).sample(rng=0).graph.edges().tolist()
    fakes = range(2000, 2200)
    edges += [[fake, target] for fake in fakes for target in range(5)]
    assert get_ring_ids(bs.detect(edges, directed=True)) == set(fakes)


def test_a_sparse_ring_and_its_targets_are_not_an_overlay():
    rng, edges = (
        np.random.default_rng(0),
        bs.Model(4000, 2, mean_degree=6).sample(rng=0).graph.edges(),
    )
    pairs = np.vstack([edges, edges[:, ::-1]])
    accounts, added, _ = Ring(50, 30, 0.2, "hijacked").plant(pairs, rng)
    report = bs.detect(np.vstack([pairs, added]), directed=True)
    assert len(get_ring_ids(report) ^ set(accounts)) <= 5
    assert set(report.suspects) <= set(accounts)


def sample_cohort(rng):
    """100 users rate many popular items within the hour in which they sign up."""
    users = np.arange(USER_COUNT, USER_COUNT + 100).repeat(40)
    cohort = make_frame(users, (rng.random(len(users)) ** 3 * 300).astype(int), rng)
    return cohort.with_columns(time=pl.col("time").first() + pl.col("time") % 3600)


def test_a_cohort_is_not_in_lockstep():
    rng = np.random.default_rng(6)
    graph = bs.as_graph(pl.concat([sample_ratings(rng), sample_cohort(rng)]))
    assert not bs.detect(graph, kinds="shared").findings
    with disable_filters(["concurrent_activity"]):
        assert bs.detect(graph, kinds="shared").findings


def test_items_that_everyone_has_hide_no_ring():
    rng = np.random.default_rng(6)
    universal = sample_ring(np.arange(USER_COUNT), ITEM_COUNT + np.arange(3), 0.9, rng)
    ring = sample_ring(USER_COUNT + np.arange(50), np.arange(1500, 1530), 0.5, rng)
    graph = bs.as_graph(pl.concat([sample_ratings(rng), universal, ring]).drop("time"))
    assert get_ring_ids(bs.detect(graph, kinds="shared")) == set(ring["user_id"])
    with disable_filters(["most_accounts"]):
        assert not bs.detect(graph, kinds="shared").findings


def build_service_calls():
    """1,500 callers each use one of three service numbers, and 100 callers use all three."""
    calls = [[20_000 + index, 30_000 + index % 3] for index in range(1500)]
    return calls + [[caller, 30_000 + x] for caller in range(25_000, 25_100) for x in range(3)]


def build_hierarchy():
    """Each of 40 members follows all who are senior to it."""
    return 20_000 + np.column_stack(np.triu_indices(40, 1))


@pytest.mark.parametrize(
    ("name", "build_extra"),
    [("popular_items", build_service_calls), ("linked_accounts", build_hierarchy)],
)
def test_guard_rejects_benign_followers(name, build_extra):
    edges = bs.Model(20_000, 2, mean_degree=12).sample(rng=0).graph.edges()
    graph = bs.as_graph(np.vstack([edges, edges[:, ::-1], build_extra()]), directed=True)
    assert not bs.detect(graph, kinds="shared").findings
    with disable_filters([name]):
        assert bs.detect(graph, kinds="shared").findings


@pytest.mark.parametrize(("size", "width"), [(40, 2), (15, 5)])
def test_small_groups_of_existing_accounts_are_found(size, width):
    edges = bs.Model(3000, 2, mean_degree=12).sample(rng=0).graph.edges().tolist()
    accounts = np.random.default_rng(0).choice(3000, size, replace=False).tolist()
    edges += [[account, 3000 + target] for account in accounts for target in range(width)]
    assert get_ring_ids(bs.detect(edges, directed=True, kinds="shared")) == set(accounts)


def test_predicted_edge_count_matches_dense_walk():
    import scipy.sparse

    dense = np.kron(np.eye(3), np.random.default_rng(4).random((10, 10)) < 0.7)
    matrix = scipy.sparse.csr_array(dense)
    block = Block(np.arange(4), np.arange(3), int(dense[:4, :3].sum()))
    dense[:4, :3] = 0
    walk = dense @ (dense / dense.sum(axis=0)).T @ (dense / dense.sum(axis=1, keepdims=True))
    assert Incidence(matrix, matrix).predict_edge_count(block) == pytest.approx(walk[:4, :3].sum())


def test_ties_are_broken_by_activity():
    graph = bs.Model(3000, 2, mean_degree=30).sample(rng=0).graph
    scores = bs.detect(graph).scores
    values, counts = np.unique(scores.round(4), return_counts=True)
    is_tied = scores.round(4) == values[counts.argmax()]
    degrees = graph.degrees[is_tied][scores[is_tied].argsort()]
    assert degrees[0] < degrees[-1]
    assert (np.diff(degrees) >= 0).all()


def test_a_table_is_clean_for_the_requested_kinds():
    ratings = sample_ratings(np.random.default_rng(0)).drop("time")
    assert bs.detect(ratings, kinds=["shared"]).verdict == "clean"
    assert bs.detect(ratings, kinds=["beacon"]).verdict == "inconclusive"


@pytest.mark.parametrize("columns", [["user_id", "item_id"], ["user_id", "item_id", "time"]])
def test_items_with_one_account_rank_by_that_account(columns):
    rng = np.random.default_rng(0)
    own_items = make_frame(np.arange(USER_COUNT), ITEM_COUNT + np.arange(USER_COUNT), rng)
    table = pl.DataFrame(bs.detect(pl.concat([sample_ratings(rng), own_items])[columns]))
    scores = table.filter(pl.col("id") >= ITEM_COUNT, side="target")["score"]
    assert scores.n_unique() > 0.8 * USER_COUNT


def test_walkthrough(monkeypatch):
    monkeypatch.chdir(ROOT)
    failed, attempted = doctest.testfile(str(ROOT / "docs/accounts.md"), module_relative=False)
    assert (failed, attempted > 0) == (0, True)
