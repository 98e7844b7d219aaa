"""The HTML page in Debian's chromium: `python benches/report_page.py [SCREENSHOT]`.

Prints its size, and the time to render and to load it, for large findings. With SCREENSHOT, it
saves the page of examples/conn.log.gz there instead.
"""

import shutil
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from selenium import webdriver
from tables import start_table

import botsieve as bs
from botsieve.results.finding import Links

EXAMPLE = Path(__file__).parent.parent / "examples" / "conn.log.gz"
FLAGS = (
    "--headless",
    # Chromium's own sandbox refuses to run as root, which CI is.
    "--no-sandbox",
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--hide-scrollbars",
    "--window-size=1200,1000",
    # No name resolves, which also blocks the browser's updates and telemetry.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
)


@contextmanager
def start_chromium():
    """Start a headless browser. With both paths given, Selenium downloads nothing."""
    options = webdriver.ChromeOptions()
    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (browser and driver):
        raise FileNotFoundError("install Debian's chromium and chromium-driver")
    options.binary_location = browser
    for flag in FLAGS:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as session:
        yield session


def load_html(browser, html, directory):
    path = Path(directory, "report.html")
    path.write_text(html, encoding="utf-8")
    browser.get(path.as_uri())


def build_synthetic_report(
    member_count, finding_count=1, links_per_member=30, format_label="10.{}.{}.{}".format
):
    """Return a report with sweep findings of any size, without generating their log."""
    report = bs.detect(bs.Model(500, 2, mean_degree=12).sample(1, rng=0).graph)
    rng, suspect_count = np.random.default_rng(0), member_count * finding_count
    labels = np.array(
        [
            format_label(index >> 16, index >> 8 & 255, index & 255)
            for index in range(3 * suspect_count)
        ],
        object,
    )
    start = np.datetime64("2026-03-02", "us")

    def build_finding(finding_index, members):
        size = member_count * links_per_member
        contacts = Links(
            np.repeat(members, links_per_member),
            rng.choice(labels[suspect_count:], size),
            np.full(size, "tcp/445", object),
            start + rng.integers(86_400, size=size).astype("timedelta64[s]"),
            rng.random(size) < 0.1,
        )
        fields = {"id": f"{finding_index:016x}", "kind": "sweep", "service": "tcp/445"}
        return replace(report.findings[0], members=members, links=contacts, **fields)

    format_reason = (
        "{} tried {} hosts on tcp/445 from 14:{:02}, and 3 answered; other hosts try 2".format
    )
    evidence = (
        replace(
            report.evidence[0],
            label=label,
            score=99 - index / suspect_count,
            reason=format_reason(label, links_per_member, index % 60),
        )
        for index, label in enumerate(labels[:suspect_count])
    )
    return replace(
        report,
        findings=tuple(
            map(
                build_finding,
                range(finding_count),
                np.split(labels[:suspect_count], finding_count),
                strict=False,
            )
        ),
        suspects=labels[:suspect_count],
        evidence=tuple(evidence),
        labels=labels,
        scores=99 - np.arange(len(labels)) / suspect_count,
        degrees=np.full(len(labels), links_per_member),
    )


def save_screenshot(browser, directory, path):
    load_html(browser, bs.detect(bs.read(EXAMPLE)).to_html(), directory)
    bottom = "return document.querySelector('.finding').getBoundingClientRect().bottom"
    size = {"width": 1200, "height": round(browser.execute_script(bottom)) + 14}
    metrics = size | {"deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    Path(path).write_bytes(browser.get_screenshot_as_png())


def measure_page(browser, directory, member_count, finding_count):
    report, start = build_synthetic_report(member_count, finding_count), time.perf_counter()
    html = report.to_html()
    render_seconds = time.perf_counter() - start
    load_html(browser, html, directory)
    load_milliseconds = browser.execute_script(
        "return performance.getEntriesByType('navigation')[0].duration"
    )
    size = f"{len(html.encode()) / 1e6:.2f}"
    return [
        f"{finding_count:,}",
        f"{member_count:,}",
        size,
        f"{render_seconds:.2f}",
        f"{load_milliseconds / 1000:.2f}",
    ]


if __name__ == "__main__":
    with start_chromium() as browser, tempfile.TemporaryDirectory() as directory:
        if sys.argv[1:]:
            save_screenshot(browser, directory, sys.argv[1])
        else:
            sizes = [(15, 1), (10_000, 1), (100, 1000)]
            print_row = start_table(
                "Findings", "Members of each", "MB", "Made in (s)", "Opens in (s)"
            )
            for size in sizes:
                print_row(*measure_page(browser, directory, *size))
