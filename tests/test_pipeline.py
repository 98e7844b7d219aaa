"""Calibration, selection and attribution, with detectors that return fixed scores."""

import gc
import math
import weakref
from pathlib import Path

import numpy as np
import pytest
from flow_logs import join_flows, make_flows, make_office_flows, make_worm_flows

import botsieve as bs
from botsieve.detection import pipeline
from botsieve.detection.calibration.reference import Reference, ReferenceSource
from botsieve.detection.filters import Filter, disable_filters
from botsieve.detection.interface import Candidates, Detector, ScoreTable, Support
from botsieve.detection.window import Capability

RING = bs.as_graph([(vertex, (vertex + 1) % 30) for vertex in range(30)])
# With this reference a score is its own significance, before the kinds share alpha.
IDENTITY = Reference(ReferenceSource.PRIOR, 1, min_score=-100, min_scale=1, shape=0)
THRESHOLD = -math.log(0.01)


@pytest.fixture
def detect_with(monkeypatch):
    def detect(*detectors, **options):
        monkeypatch.setattr(pipeline, "DETECTORS", detectors)
        return bs.detect(RING, **options)

    return detect


def make_host_detector(kind, scores, skip_reason=None, **table_options):
    hosts = np.array([*scores], np.intp)

    def get_support(index):
        return Support(np.array([[hosts[index], (hosts[index] + 1) % 30]]), {"index": index})

    values = np.array([*scores.values()], float)
    table = ScoreTable("fixed", values, hosts, IDENTITY, get_support, **table_options)
    return Detector(kind, lambda window: Candidates([table], skip_reason))


def make_group_detector(kind, members, score, targets=()):
    support = Support(np.array([[x, (x + 1) % 30] for x in members]), {}, np.array(targets, int))
    sizes = np.array([len(members)])
    table = ScoreTable(
        "fixed", np.array([score]), np.array(members), IDENTITY, lambda _: support, sizes
    )
    return Detector(kind, lambda window: Candidates([table]))


def test_alpha_is_divided_among_the_kinds_that_run(detect_with):
    scatter, overlay = make_host_detector("scatter", {1: 3.0}), make_host_detector("overlay", {})
    sweep = Detector("sweep", lambda window: pytest.fail("it ran"), Capability.DIRECTION)
    report = detect_with(scatter, overlay, sweep)
    assert report.scores[1] == pytest.approx(3 - math.log(2), abs=1e-4)
    assert (report.verdict, report.checked) == ("clean", ("scatter", "overlay"))
    assert [*report.unchecked] == ["sweep"]
    assert detect_with(scatter, overlay, alpha=0.2).suspects.tolist() == [1]


def test_evidence_adds_up_across_kinds(detect_with):
    scores = {1: 3.2, 2: -5.0}
    scatter, sweep = make_host_detector("scatter", scores), make_host_detector("sweep", scores)
    report = detect_with(scatter, sweep)
    assert report.scores[[1, 2]] == pytest.approx(
        [6.4 - 2 * math.log(2), -5 - math.log(2)], abs=1e-4
    )
    assert report.suspects.tolist() == [1]
    assert detect_with(scatter, make_host_detector("sweep", {3: 3.2})).verdict == "clean"


def test_several_weak_hosts_pass_together_unless_they_are_allowed(detect_with):
    detector = make_host_detector("scatter", dict.fromkeys(range(5), THRESHOLD - math.log(4.5)))
    assert len(detect_with(detector).suspects) == 5
    assert detect_with(detector, allow=[0]).verdict == "clean"


def test_a_near_miss_is_a_lead_until_its_host_is_allowed(detect_with):
    detector = make_host_detector("scatter", {7: THRESHOLD - 0.5})
    report = detect_with(detector, allow=[8])
    assert (report.verdict, report.leads[0].members.tolist()) == ("inconclusive", [7])
    assert detect_with(detector, allow=[7]).verdict == "clean"


def test_an_inconclusive_table_gives_only_leads(detect_with):
    report = detect_with(make_host_detector("scatter", {7: 50}, is_conclusive=False))
    assert (report.verdict, len(report.suspects), len(report.leads)) == ("inconclusive", 0, 1)


def test_a_filter_rejects_candidates_unless_it_is_disabled(detect_with):
    is_odd = Filter("odd", lambda features: features["parity"] == 1)
    features = {"parity": np.array([1, 0])}
    detector = make_host_detector("scatter", {1: 30, 2: 20}, features=features, filters=[is_odd])
    assert detect_with(detector).suspects.tolist() == [2]
    with disable_filters(["odd"]):
        assert detect_with(detector).suspects.tolist() == [1, 2]


def test_a_host_is_in_one_finding_and_a_target_is_in_none(detect_with):
    scatter = make_host_detector("scatter", {1: 30, 10: 90, 20: 40})
    report = detect_with(scatter, make_group_detector("shared", [10, 12], 20.0, [20]), top=1)
    assert [(x.kind, x.members.tolist()) for x in report.findings] == [
        ("shared", [10, 12]),
        ("scatter", [1]),
    ]
    assert (report.top[0].label, report.scores[20] < report.threshold) == (10, True)


def test_a_statistic_without_a_sentence_lists_its_metrics(detect_with):
    [finding] = detect_with(make_host_detector("scatter", {4: 30})).findings
    assert finding.reason == "4: statistic = fixed, index = 0, members = 1, links = 1"


def test_a_finding_has_the_same_id_in_any_order(detect_with):
    ids = [
        detect_with(make_host_detector("scatter", scores)).findings[0].id
        for scores in ({1: 30, 2: 20}, {2: 30, 1: 20}, {1: 30, 3: 20})
    ]
    assert ids[0] == ids[1] != ids[2]


def test_a_search_for_groups_alone_is_not_clean(detect_with):
    scatter = make_host_detector("scatter", {}, skip_reason="too random")
    report = detect_with(scatter, make_host_detector("overlay", {}))
    assert (report.verdict, report.reason) == ("inconclusive", "too random")


def test_a_graph_is_freed_without_the_garbage_collector():
    graph = bs.Model(2000, 2, mean_degree=10).sample(3, rng=0).graph
    gc.disable()
    try:
        assert bs.detect(graph).verdict == "botnet"
        reference = weakref.ref(graph)
        del graph
        assert reference() is None
    finally:
        gc.enable()


def test_the_manuals_example_detector_works(monkeypatch):
    page = (Path(__file__).parent.parent / "docs" / "architecture.md").read_text()
    exec(page.partition("```python\n")[2].partition("```")[0], module := {})
    monkeypatch.setattr(pipeline, "DETECTORS", [module["DETECTOR"]])
    answered_scan = make_flows("10.1.0.7", "10.2.0.1", np.arange(1, 101), "SF")
    [finding] = bs.detect(join_flows(make_office_flows(), answered_scan)).findings
    assert (finding.members.tolist(), finding.metrics["services"]) == (["10.1.0.7"], 102)


@pytest.mark.parametrize("has_baseline", [False, True])
def test_concurrent_detectors_give_the_same_report(monkeypatch, has_baseline):
    graph = bs.as_graph(join_flows(make_office_flows(), make_worm_flows(3)))
    baseline = make_office_flows(-1) if has_baseline else None
    expected = bs.detect(graph, baseline=baseline).to_json()
    monkeypatch.setattr("botsieve.detection.scheduling.MIN_CONCURRENT_CONTACTS", 0)
    with bs.threads(4):
        assert bs.detect(graph, baseline=baseline).to_json() == expected
