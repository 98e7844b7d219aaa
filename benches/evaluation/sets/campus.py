"""A university's traffic with real bots (CTU-13), and an Internet-facing server's logs.

The ground truth comes from logs.json. A graph does not keep the captures' Label column.
"""

import gzip
import json
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import botsieve as bs

from ..cases import Case, Split, split_names
from ..inputs import CaseInput, remove_malicious_contacts
from ..scoring import (
    Score,
    count_top_k_hits,
    evaluate_detect,
    get_label_mask,
    get_network_mask,
    score_report,
)
from .captures import FILE_SHARING_CAPTURE, read_manifest, split_captures

CAMPUS_LOG, P2P_LOG = "ctu13_6.binetflow.gz", "ctu13_12_on_6.binetflow.gz"
ADDED_HOSTS_LOG, SERVER_LOG = "campus_hosts.log.gz", "zeek_3_days"
CAMPUS_NETWORK = "147.32.0.0/16"
HOUR_BOUNDARIES = ("2011-08-16T10:01:46", "2011-08-16T11:01:46", "2011-08-16T12:01:46")
TOP_HOST_COUNT = 10


def read_labels(data_directory: Path, log_name: str) -> dict:
    return json.loads((data_directory / "logs.json").read_text())[log_name]


def load_campus(data_directory: Path, log_name: str) -> CaseInput:
    labels = read_labels(data_directory, log_name)
    graph = bs.read(data_directory / "logs" / log_name)
    return CaseInput(graph, labels["bots"], labels["honest"], internal_network=CAMPUS_NETWORK)


def load_added_hosts(data_directory: Path, split: Split) -> CaseInput:
    """Add the captures' hosts to the campus: all if `split` is held out, else the tuning ones.

    The campus's own bot is tolerated, so that the row counts the added bots alone.
    """
    campus_labels = read_labels(data_directory, CAMPUS_LOG)
    labels = read_labels(data_directory, ADDED_HOSTS_LOG)
    capture_splits = split_captures(read_manifest(data_directory))
    omitted_hosts = {
        host
        for host, capture in labels["captures"].items()
        if split == Split.TUNING and capture_splits[capture] == Split.HELD_OUT
    }
    with (
        gzip.open(data_directory / "logs" / ADDED_HOSTS_LOG, "rt") as lines,
        tempfile.TemporaryDirectory() as directory,
    ):
        path = Path(directory, "conn.log")
        path.write_text("".join(line for line in lines if omitted_hosts.isdisjoint(line.split())))
        graph = bs.read([data_directory / "logs" / CAMPUS_LOG, path])
    file_sharing_hosts = [
        host for host, capture in labels["captures"].items() if capture == FILE_SHARING_CAPTURE
    ]
    return CaseInput(
        graph,
        bots=set(labels["bots"]) - omitted_hosts,
        benign=labels["honest"] + campus_labels["honest"],
        tolerated=file_sharing_hosts + campus_labels["bots"],
        internal_network=CAMPUS_NETWORK,
    )


def evaluate_added_hosts(case_input: CaseInput) -> Score:
    """Also count the added bots among the top internal hosts, where tolerated hosts compete."""
    report = bs.detect(case_input.graph)
    score = score_report(report, case_input)
    is_internal = get_network_mask(report.labels, CAMPUS_NETWORK)
    is_bot = get_label_mask(report.labels[is_internal], case_input.bots)
    hit_count = count_top_k_hits(report.scores[is_internal], is_bot, TOP_HOST_COUNT)
    score.metrics[f"bots in the top {TOP_HOST_COUNT} internal hosts"] = hit_count, score.bot_count
    return score


def load_second_hour(data_directory: Path) -> CaseInput:
    """The bot is tolerated, since it is active in the baseline too."""
    labels, path = read_labels(data_directory, CAMPUS_LOG), data_directory / "logs" / CAMPUS_LOG
    start, middle, end = HOUR_BOUNDARIES
    return CaseInput(
        bs.read(path, start=middle, end=end),
        benign=labels["honest"],
        tolerated=labels["bots"],
        baseline=bs.read(path, start=start, end=middle),
    )


def evaluate_second_hour(case_input: CaseInput) -> Score:
    score = evaluate_detect(case_input)
    is_internal = get_network_mask(score.named_unlabelled, CAMPUS_NETWORK)
    score.metrics["unlabelled suspects that are internal"] = (
        int(is_internal.sum()),
        len(is_internal),
    )
    return score


def load_server(data_directory: Path) -> CaseInput:
    return CaseInput(bs.read(data_directory / "logs" / SERVER_LOG), benign=())


def generate_cases(data_directory: Path) -> Iterator[Case]:
    splits = split_names([CAMPUS_LOG, P2P_LOG, SERVER_LOG])
    for log_name in (CAMPUS_LOG, P2P_LOG):
        load_input = partial(load_campus, data_directory, log_name)
        yield Case("CTU-13", log_name.partition(".")[0], splits[log_name], load_input)
        yield Case(
            "without the malicious contacts",
            log_name.partition(".")[0],
            splits[log_name],
            lambda load_input=load_input: remove_malicious_contacts(load_input()),
        )
    for name, split in (("tuning hosts", Split.TUNING), ("all hosts", Split.HELD_OUT)):
        load_input = partial(load_added_hosts, data_directory, split)
        yield Case("with added hosts", name, split, load_input, evaluate=evaluate_added_hosts)
    yield Case(
        "second hour against the first",
        "ctu13_6",
        splits[CAMPUS_LOG],
        partial(load_second_hour, data_directory),
        evaluate=evaluate_second_hour,
    )
    load_input = partial(load_server, data_directory)
    yield Case("Internet-facing server", SERVER_LOG, splits[SERVER_LOG], load_input)
