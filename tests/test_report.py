import json
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from company import Company, as_graph
from report_page import build_synthetic_report

import botsieve as bs
from botsieve.graph import Origin, Source
from botsieve.rendering.tables import format_table

ROOT = Path(__file__).parent.parent
COMPANY = Company(200)
# From generated/csv/fields.csv and schemas/ in the schema's own repository, elastic/ecs.
ECS_TYPES = {
    str: "@timestamp message ecs.version event.id event.kind event.module event.dataset "
    "event.reason event.start event.end observer.product observer.type observer.version "
    "rule.name rule.description network.transport network.direction event.ingested "
    "threat.framework",
    list: "event.category event.type related.ip related.hosts",
    str | list: "source.ip destination.ip",
    int: "destination.port event.severity",
    dict: "threat.tactic threat.technique",
    float: "event.risk_score",
}


def detect_worm(day):
    bots, attack = COMPANY.generate_worm(target_count=100, bot_count=4, outcome="dead")
    attack = attack.set_column(0, "time", [attack["time"].to_numpy() + 86_400 * day])
    graph = as_graph(pa.concat_tables([COMPANY.generate_flows(day), attack]))
    return set(bots), bs.detect(graph, within="10.1.0.0/16")


@pytest.fixture(scope="module")
def worm():
    return detect_worm(0)


def test_text_shows_suspects_reason_and_onset(worm):
    bots, report = worm
    text = str(report)
    assert text.startswith("Verdict: botnet: 1 finding, 4 suspects\n")
    assert "1. Scan on tcp/445, since 2026-03-02 14:0" in text
    assert all(part in text for part in [*bots, report.findings[0].reason, "Checked:"])
    assert ("threshold" in text, "threshold" in report.to_text(verbose=True)) == (False, True)
    assert max(map(len, report.to_text(width=60).splitlines())) <= 60


@pytest.mark.parametrize(("members", "findings"), [(1, 200), (2000, 1), (50, 20)])
def test_text_fits_one_screen(members, findings):
    sources = tuple(
        Source(f"conn.{index}.log", "Zeek", ("a", str(index % 5))) for index in range(72)
    )
    report = replace(
        build_synthetic_report(members, findings, links_per_member=1),
        origin=Origin(9, sources=sources),
    )
    assert len(report.to_text(width=100).splitlines()) <= 36
    verbose_text = report.to_text(verbose=True)
    assert (report.suspects[-1] in verbose_text, verbose_text.count("conn.")) == (True, 72)


@pytest.mark.parametrize("finding_count", [0, 1, 40])
def test_text_lists_leads_and_inbound_findings_within_one_screen(finding_count):
    report = build_synthetic_report(20, 60, links_per_member=1)
    findings = [replace(finding, reason="long reason " * 15) for finding in report.findings]
    leads, inbound = tuple(findings[40:50]), tuple(findings[50:])
    report = replace(
        report,
        findings=tuple(findings[:finding_count]),
        leads=leads,
        inbound=inbound,
        internal=("10.0.0.0/8",),
    )
    text = report.to_text(width=100)
    assert len(text.splitlines()) <= 36
    assert f"Leads:       Scan on tcp/445 by {leads[0].members[0]}," in text
    assert f"Inbound:     Scan on tcp/445 by {inbound[0].members[0]}," in text
    assert text.count("and 7 more (see") == 2
    assert "Monitored:   10.0.0.0/8\n" in text
    assert leads[-1].id in report.to_text(verbose=True)


def test_text_lists_single_suspect_regardless_of_reason():
    report = build_synthetic_report(1)
    finding = replace(report.findings[0], reason=f"{report.suspects[0]} scanned tcp/445")
    assert f"Suspect: {report.suspects[0]}\n" in str(replace(report, findings=(finding,)))


def test_json_has_metrics_leads_and_inbound_findings():
    report = build_synthetic_report(1, 3)
    finding, lead, inbound = report.findings
    metrics = {"targets": np.int64(287), "ratio": np.inf, "port": "445"}
    finding = replace(finding, metrics=metrics, direction="outbound", severity=85)
    report = replace(
        report, findings=(finding,), leads=(lead,), inbound=(inbound,), internal=("10.0.0.0/8",)
    )
    stored = json.loads(report.to_json())
    [record] = stored["findings"]
    assert record["metrics"] == {"targets": 287, "ratio": None, "port": "445"}
    assert (record["direction"], record["severity"]) == ("outbound", 85)
    assert (stored["leads"][0]["id"], stored["inbound"][0]["id"]) == (lead.id, inbound.id)
    assert stored["internal"] == ["10.0.0.0/8"]
    assert "kind_scores" not in stored


def test_notes_are_shown_with_findings():
    sources = (Source("a.log", "Zeek", notes=("it has no rows",)),)
    report = replace(
        build_synthetic_report(1),
        notes=("no baseline was used",),
        origin=Origin(9, sources=sources),
    )
    for output in (str(report), report.to_html()):
        assert ("no baseline was used" in output, "a.log: it has no rows" in output) == (True, True)


def test_top_vertices_are_listed_for_clean_verdict():
    report = bs.detect(bs.Model(1000, 2, mean_degree=12).sample(rng=0).graph, top=3)
    assert report.verdict == "clean"
    for line, evidence in zip(str(report).splitlines()[-3:], report.top, strict=True):
        assert (line.split()[1], line.endswith(evidence.reason)) == (str(evidence.label), True)


def test_format_table_aligns_columns():
    rows = [["ab", 1234, 0.123456], ["c", 5, None]]
    assert format_table("xyz", rows) == "x      y       z\nab  1234  0.1235\nc      5       -"


def assert_schema_preserved(old, new):
    assert type(new) is type(old)
    if isinstance(old, dict):
        for key in old:
            assert_schema_preserved(old[key], new[key])
    elif isinstance(old, list) and old:
        assert_schema_preserved(old[0], new[0])


@pytest.mark.parametrize(
    ("name", "make_result"),
    [
        ("drill", lambda: bs.drill([(1, 2), (2, 3)], trials=1, rng=0)),
        ("related", lambda: bs.related(bs.read(ROOT / "examples" / "conn.log.gz"), ["10.1.2.100"])),
    ],
)
def test_json_keeps_every_key_of_a_stored_result(name, make_result):
    old = json.loads((ROOT / "tests" / "stored" / f"{name}-v1.json").read_text())
    new = json.loads(make_result().to_json())
    assert_schema_preserved(old, new)
    assert (new["format"], new["version"]) == (old["format"], old["version"])


def test_json_has_the_findings(worm):
    bots, report = worm
    stored = json.loads(report.to_json())
    [finding] = stored["findings"]
    assert (set(finding["members"]), finding["service"]) == (bots, "tcp/445")
    assert datetime.fromisoformat(finding["since"]) == report.findings[0].since
    assert (stored["checked"], stored["unchecked"]) == ([*report.checked], report.unchecked)
    assert stored["input"]["start"] < finding["since"] < stored["input"]["end"]


def parse_events(report):
    return [*map(parse_ecs_fields, report.to_alerts().splitlines())]


def parse_ecs_fields(line):
    fields = {}
    for name, value in json.loads(line).items():
        if name != "botsieve":
            is_nested = isinstance(value, dict)
            fields |= (
                {f"{name}.{key}": item for key, item in value.items()}
                if is_nested
                else {name: value}
            )
    types = {name: kind for kind, names in ECS_TYPES.items() for name in names.split()}
    assert all(isinstance(value, types[name]) for name, value in fields.items())
    return fields


def test_alerts_follow_the_schema(worm):
    bots, report = worm
    start, events = datetime.now(UTC).replace(microsecond=0), parse_events(report)
    assert sorted(fields["source.ip"] for fields in events) == sorted(bots)
    for fields in events:
        assert (fields["event.kind"], fields["rule.name"]) == ("alert", "sweep")
        assert (fields["network.transport"], fields["destination.port"]) == ("tcp", 445)
        assert fields["related.ip"] == [fields["source.ip"]]
        assert fields["network.direction"] == report.findings[0].direction
        assert fields["threat.technique"]["id"] == ["T1046"]
        assert 0 < fields["event.risk_score"] == report.findings[0].severity <= 100
        assert fields["event.severity"] in (21, 47, 73, 99)
        assert datetime.fromisoformat(fields["event.ingested"]) >= start
    times = [datetime.fromisoformat(fields["@timestamp"]) for fields in events]
    assert min(times) == report.findings[0].since


def test_event_id_is_stable_per_run_and_differs_across_days(worm):
    reports = worm[1], detect_worm(0)[1], detect_worm(1)[1]
    first, repeated, next_day = (
        [fields | {"event.ingested": None} for fields in parse_events(x)] for x in reports
    )
    assert first == repeated
    assert reports[0].findings[0].id == reports[2].findings[0].id
    assert len({fields["event.id"] for fields in first + next_day}) == 2 * len(first)


def test_alerts_without_addresses_or_times():
    model, start = bs.Model(1000, 2, mean_degree=12), datetime.now(UTC).replace(microsecond=0)
    sample = model.sample(2, rng=0)
    events = parse_events(bs.detect(sample.graph))
    assert sorted(x["related.hosts"] for x in events) == sorted([str(x)] for x in sample.bots)
    for fields in events:
        assert not {"source.ip", "related.ip", "event.start"} & fields.keys()
        assert datetime.fromisoformat(fields["@timestamp"]) >= start
    assert bs.detect(model.sample(rng=0).graph).to_alerts() == ""
