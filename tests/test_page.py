"""Tests of the HTML page, in headless Chromium."""

import json
import os
import shutil
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pyarrow as pa
import pytest
from company import Company, as_graph
from report_page import build_synthetic_report, load_html, start_chromium
from selenium.webdriver.common.by import By

import botsieve as bs
from botsieve._support.text import escape_text
from botsieve.graph import Origin, Source
from botsieve.rendering.page.drawing import draw_subgraph
from botsieve.rendering.page.subgraph import FindingSubgraph
from botsieve.results.finding import Links

MARKUP = [
    "</script><script>document.title='ran'</script>",
    "\"'><img src=x onerror=document.title='ran'>",
    "</title></svg><!--{{ 7*7 }}&amp;é",
]


@pytest.fixture(scope="module")
def browser():
    if not os.environ.get("CI") and not all(map(shutil.which, ["chromium", "chromedriver"])):
        pytest.skip("chromium and chromedriver are not on PATH, and could not be installed")
    with start_chromium() as driver:
        yield driver


@pytest.fixture
def open_page(browser, tmp_path):
    """Return a function that loads HTML and asserts that it makes no request and logs no error."""

    def open_html(html):
        load_html(browser, html, tmp_path)
        events = (
            json.loads(entry["message"])["message"] for entry in browser.get_log("performance")
        )
        requested_urls = {
            event["params"]["request"]["url"]
            for event in events
            if event["method"].endswith("WillBeSent")
        }
        assert {url for url in requested_urls if not url.startswith(("data:", "chrome"))} == {
            browser.current_url
        }
        assert browser.get_log("browser") == []
        return browser

    return open_html


def get_texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(node => node.textContent)"
    return browser.execute_script(script, selector)


def get_suspects(browser):
    return get_texts(browser, "table[aria-label=suspects] td:first-child")


def test_scan_finding_has_drawing_timeline_and_evidence(open_page):
    company = Company(200)
    bots, attack = company.generate_worm(bot_count=4, target_count=90, outcome="dead")
    graph = as_graph(pa.concat_tables([company.generate_flows(), attack]))
    report = bs.detect(graph, within="10.1.0.0/16", top=6)
    browser = open_page(report.to_html())
    assert get_texts(browser, ".reason") == [report.findings[0].reason]
    assert set(get_texts(browser, "circle.member title")) == set(get_suspects(browser)) == set(bots)
    links = report.findings[0].links
    assert set(get_texts(browser, "circle.unanswered title")) == set(links.target[~links.answered])
    bar_counts = [int(title.split()[3]) for title in get_texts(browser, ".timeline g title")]
    assert sum(bar_counts) == len(links)
    contact_counts = [str((links.source == member).sum()) for member in get_suspects(browser)]
    assert get_texts(browser, "table[aria-label=suspects] td:nth-child(3)") == contact_counts
    assert len(get_texts(browser, "#top tbody tr")) == 6
    assert browser.find_element(By.TAG_NAME, "section").value_of_css_property("padding") != "0px"


def test_large_member_table_sorts_and_filters(open_page):
    report = build_synthetic_report(10_000, links_per_member=3)
    html = report.to_html()
    browser = open_page(html)
    assert len(html.encode()) < 2_000_000
    assert browser.execute_script("return document.querySelectorAll('*').length") < 2000
    assert get_suspects(browser) == report.suspects[:10].tolist()
    browser.find_element(By.CLASS_NAME, "show-more").click()
    assert get_suspects(browser) == report.suspects[:50].tolist()
    for _ in ("ascending", "descending"):
        browser.find_element(By.CSS_SELECTOR, "table[aria-label=suspects] th button").click()
    assert get_suspects(browser) == report.suspects[:-51:-1].tolist()
    browser.find_element(By.TAG_NAME, "input").send_keys("10.0.38.254")
    assert get_suspects(browser) == ["10.0.38.254"]


def test_page_size_is_bounded_with_long_labels():
    report = build_synthetic_report(30, 100, format_label=("<" * 200 + "{}.{}.{}").format)
    report = replace(report, top=report.evidence)
    assert len(report.to_html().encode()) < 5_000_000


def test_markup_in_labels_is_escaped(open_page):
    report = build_synthetic_report(
        3, 3, format_label=lambda *octets: f"{MARKUP[octets[2] % 3]}{octets[2]}"
    )
    fields = {"reason": MARKUP[0], "service": MARKUP[1], "targets": np.array(MARKUP, object)}
    fields["metrics"] = {MARKUP[0]: MARKUP[1]}
    report = replace(
        report,
        findings=tuple(replace(finding, **fields) for finding in report.findings),
        leads=(replace(report.findings[0], **fields),),
        internal=(MARKUP[1],),
        top=report.evidence,
        unmatched=tuple(MARKUP),
        unchecked={"overlay": MARKUP[1]},
        origin=Origin(1, sources=(Source(MARKUP[0], "text", (MARKUP[1], MARKUP[2])),)),
    )
    browser = open_page(report.to_html())
    assert get_suspects(browser) == report.suspects.tolist()
    assert set(get_texts(browser, "circle.member title")) == {
        escape_text(label, 40) for label in report.suspects
    }
    assert (browser.title, get_texts(browser, "img")) == ("botsieve: botnet", [])
    assert len(get_texts(browser, "script:not([type])")) == 1


def test_csp_blocks_requests_and_injected_scripts(open_page):
    browser = open_page(build_synthetic_report(2).to_html())
    script = """
        const added = document.createElement("script");
        added.textContent = "document.title = 'ran'";
        document.body.append(added);
        return fetch("data:,").then(() => "fetched", () => "refused");
    """
    assert (browser.execute_script(script), browser.title) == ("refused", "botsieve: botnet")
    assert "Content Security Policy" in browser.get_log("browser")[0]["message"]


def test_notebook_repr_is_sandboxed_iframe():
    class TagCollector(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.append((tag, dict(attributes)))

    tags, report = [], build_synthetic_report(2, format_label=(MARKUP[1] + "{2}").format)
    TagCollector().feed(report._repr_html_())
    [(tag, attributes)] = tags
    assert (tag, attributes["sandbox"]) == ("iframe", "allow-scripts")
    assert attributes["srcdoc"] == report.to_html()


def test_page_without_findings_shows_coverage(open_page):
    report = bs.detect(bs.Model(1000, 2, mean_degree=12).sample(rng=0).graph)
    browser = open_page(report.to_html())
    assert get_texts(browser, "h1") == [f"clean {report.reason}"]
    assert report.unchecked["sweep"] in get_texts(browser, "#coverage")[0]


def test_page_shows_metrics_severity_leads_and_inbound_findings(open_page):
    report = build_synthetic_report(1, 3)
    finding, lead, inbound = report.findings
    metrics = {"targets": np.int64(2870), "answered_fraction": 0.02439, "port": "445", "gap": None}
    finding = replace(finding, metrics=metrics, severity=85, direction="outbound")
    browser = open_page(
        replace(
            report, findings=(finding,), leads=(lead,), inbound=(inbound,), internal=("10.0.0.0/8",)
        ).to_html()
    )
    assert get_texts(browser, ".metrics dt") == ["targets", "answered_fraction", "port"]
    assert get_texts(browser, ".metrics dd") == ["2,870", "0.0244", "445"]
    assert get_texts(browser, ".tags li")[:2] == ["severity 85", "outbound"]
    assert get_texts(browser, "#leads td:nth-child(3)") == lead.members.tolist()
    assert get_texts(browser, "#inbound td:nth-child(3)") == inbound.members.tolist()
    assert "10.0.0.0/8" in get_texts(browser, "#coverage dd")


def make_finding(members, pairs):
    links = Links(*np.array(pairs, np.int64).reshape(-1, 2).T)
    return replace(build_synthetic_report(1).findings[0], members=np.array(members), links=links)


def test_large_overlay_is_drawn_as_connected_subset():
    order = np.random.default_rng(0).permutation(5000)
    drawing = draw_subgraph(
        FindingSubgraph.from_finding(
            make_finding(range(5000), np.column_stack([order, np.roll(order, 1)]))
        )
    )
    assert (drawing.caption, drawing.member_edges.count("M")) == ("40 of 5,000 suspects", 39)


def test_common_targets_are_labeled_in_either_direction():
    pairs = [(90, 1), (2, 90), (3, 90), (1, 91), (2, 91), (3, 7)]
    drawing = draw_subgraph(FindingSubgraph.from_finding(make_finding([3, 2, 1], pairs)))
    assert [label.text for label in drawing.labels] == ["3", "2", "1", "90", "91"]
    assert drawing.neighbor_edges.count("M") == len(pairs)
    assert draw_subgraph(FindingSubgraph.from_finding(make_finding([3], []))).caption == "1 suspect"


def test_answered_targets_survive_truncation():
    report = build_synthetic_report(1, links_per_member=20_000)
    links = report.findings[0].links
    links.answered[:], last = False, links.first.argmax()
    links.answered[last], links.target[last] = True, "the last one"
    html = report.to_html()
    assert ("<code>the last one</code>" in html, ">the last one</td>" in html) == (True, True)
