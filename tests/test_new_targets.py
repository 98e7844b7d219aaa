"""Scatter in flow logs with a baseline: new targets by service. Every contact is answered."""

from functools import cache

import numpy as np
import pyarrow.compute as pc
import pytest
import scipy.stats
from flow_logs import SITES, WORKSTATIONS, join_flows, make_addresses, make_flows, make_office_flows

import botsieve as bs
from botsieve.detection.detectors.scatter.new_targets import compute_count_scores
from botsieve.detection.models.baseline.service_model import estimate_dispersions

HOST, OTHER_HOST = WORKSTATIONS[:2]
SUBNET_TARGETS = np.array([f"198.19.{index}.1" for index in range(250)])


@cache
def make_week():
    return join_flows(*map(make_office_flows, range(-7, 0)))


def make_peer_flows(sources, count, port, day=0, targets=WORKSTATIONS):
    """Return the contacts of each of `sources` to `count` random `targets`."""
    rng = np.random.default_rng([port, day % 1000])
    chosen = [rng.choice(np.setdiff1d(targets, source), count, replace=False) for source in sources]
    return make_flows(np.asarray(sources)[:, None], chosen, port, "SF", day=day)


def detect_added(*flows, earlier=()):
    baseline = join_flows(make_week(), *earlier)
    return bs.detect(join_flows(make_office_flows(), *flows), baseline=baseline)


def test_lateral_movement_adds_up_over_services():
    flows = [make_flows(HOST, WORKSTATIONS[100:104], port, "SF") for port in (22, 3389, 5985)]
    (finding,) = detect_added(*flows).findings
    assert (finding.kind, list(finding.members)) == ("scatter", [HOST])
    assert finding.reason == (
        f"{HOST} contacted 4 new internal hosts on tcp/22 (expected 0.01), "
        "and more on 2 other services; it had none in the baseline"
    )


@pytest.mark.parametrize("bot_count", [1, 20, 200])
@pytest.mark.parametrize("port", [445, 3389])
def test_an_outbreak_does_not_become_the_norm(bot_count, port):
    report = detect_added(make_peer_flows(WORKSTATIONS[:bot_count], 150, port))
    assert (report.basis, set(report.suspects)) == ("baseline", set(WORKSTATIONS[:bot_count]))


@pytest.mark.parametrize(
    ("source", "count", "port", "is_flagged"),
    [
        (HOST, 12, 22, False),
        (OTHER_HOST, 12, 22, True),
        (HOST, 12, 23, True),
        (HOST, 180, 22, True),
    ],
    ids=["the same", "another host", "another service", "another magnitude"],
)
def test_a_baseline_excuses_only_what_it_holds(source, count, port, is_flagged):
    earlier = [make_peer_flows([HOST], 10, 22, day=-3)]
    report = detect_added(make_peer_flows([source], count, port), earlier=earlier)
    assert list(report.suspects) == [source] * is_flagged


def test_a_scanner_in_the_baseline_does_not_raise_the_threshold():
    earlier = [make_peer_flows([OTHER_HOST], 2000, 22, -3, make_addresses("10.50", 2000))]
    assert list(detect_added(make_peer_flows([HOST], 12, 23), earlier=earlier).suspects) == [HOST]


def test_a_surge_on_a_peer_to_peer_service_is_benign():
    earlier = [make_peer_flows(WORKSTATIONS, 4, 7000, day) for day in range(-7, 0)]
    report = detect_added(make_peer_flows(WORKSTATIONS, 90, 7000), earlier=earlier)
    assert report.verdict == "clean"


def test_new_servers_that_many_hosts_adopt_are_not_scatter():
    flows = make_flows(WORKSTATIONS[:, None], make_addresses("10.9", 12), 8443, "SF")
    assert detect_added(flows).verdict == "clean"


@pytest.mark.parametrize(("source", "is_flagged"), [("10.7.0.99", False), ("10.1.0.249", True)])
def test_a_new_host_inherits_from_its_subnet(source, is_flagged):
    targets = make_addresses("10.60", 3000)
    earlier = [make_peer_flows(make_addresses("10.7", 12), 30, 9000, -2, targets)]
    report = detect_added(make_peer_flows([source], 30, 9000, 0, targets), earlier=earlier)
    assert list(report.suspects) == [source] * is_flagged


def test_external_targets_count_by_subnet():
    assert detect_added(make_flows(HOST, SITES[:250], 25, "SF")).verdict == "clean"
    (finding,) = detect_added(make_flows(HOST, SUBNET_TARGETS, 25, "SF")).findings
    assert (finding.service, finding.metrics["new_target_count"]) == ("tcp/25", 250)


def test_one_hour_and_the_order_of_rows_change_nothing():
    flows = join_flows(make_office_flows(), make_peer_flows([HOST], 12, 22))
    hours = pc.floor(pc.divide(flows["ts"], 3600))
    one_hour = flows.filter(pc.equal(hours, hours[-1]))
    baseline = make_week().take(np.random.default_rng(0).permutation(len(make_week())))
    (expected,) = bs.detect(flows, baseline=make_week()).findings
    (actual,) = bs.detect(one_hour, baseline=baseline).findings
    assert (list(actual.members), actual.metrics) == ([HOST], expected.metrics)


@pytest.mark.parametrize("seed", range(30))
def test_small_random_logs(seed):
    rng = np.random.default_rng(seed)
    addresses = np.append(WORKSTATIONS[: rng.choice([3, 40])], SUBNET_TARGETS[:20])

    def sample_graph(row_count):
        sources, targets = rng.choice(addresses, (2, row_count))
        hours = rng.integers(rng.choice([1, 3, 500]), size=row_count)
        flows = make_flows(sources, targets, rng.choice([22, 80], row_count), "SF", hour=hours)
        return bs.as_graph(flows.drop_columns("ts") if rng.random() < 0.3 else flows)

    graph, baseline = sample_graph(rng.choice([2, 40, 300])), sample_graph(rng.choice([60, 600]))
    assert np.isfinite(bs.detect(graph, baseline=baseline).scores).all()
    assert not bs.detect(baseline, baseline=baseline).findings


@pytest.mark.parametrize(("last_day", "suspects"), [(0, [HOST]), (-1, [])])
def test_slow_lateral_movement_adds_up_over_nights_until_it_stops(last_day, suspects):
    def make_night(day):
        targets = WORKSTATIONS[110 + 3 * day : 113 + 3 * day]
        return make_flows(HOST, targets, 5985, "SF", day=day)

    earlier = [*map(make_office_flows, range(-12, -7)), *map(make_night, range(-3, 0))]
    report = detect_added(*[make_night(0)] * (last_day == 0), earlier=earlier)
    assert list(report.suspects) == suspects
    assert all(
        "12 new internal hosts on tcp/5985 in the last 4" in x.reason for x in report.findings
    )


def test_count_scores_match_the_negative_binomial_tail():
    counts, distribution = np.array([8, 20, 300]), scipy.stats.nbinom(10, 10 / 12)
    scores = compute_count_scores(counts, np.full(3, 2.0), np.full(3, 0.1))
    expected = distribution.logsf(0) - distribution.logsf(counts - 1)
    assert scores == pytest.approx(expected, abs=0.02)


def test_dispersion_known_answers():
    # With the 4 idle hosts of the prior, the mean is 8. The first estimate, 1/8, is clipped.
    peaks, channels = np.full(16, 10), np.zeros(16, np.uint32)
    assert estimate_dispersions(peaks, channels, 16) == pytest.approx(20**-0.5)
    assert estimate_dispersions(np.tile([2, 18], 8), channels, 16) == pytest.approx(0.925)
    assert estimate_dispersions(peaks, channels, 100) == pytest.approx(1)
