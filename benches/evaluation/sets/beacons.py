"""Real and planted C2 traffic, beside RITA's score and the count of flows to a rare target."""

import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

import botsieve as bs

from .. import enterprise
from ..baselines import count_contacts
from ..cases import Case, Split, get_index_split
from ..inputs import CaseInput
from ..rita import compute_rita_scores
from ..scoring import Score, count_top_k_hits, get_label_mask, get_network_mask, score_report
from . import campus
from .captures import read_manifest, split_captures

type FlowInput = tuple[CaseInput, pl.DataFrame]
"""A case and its outbound flows, with the columns that `compute_rita_scores` takes."""

PERIODS, JITTERS = (5, 30, 60, 300, 900, 3600), (0, 0.2, 0.5)
MISSED_CALL_RATE = 0.1
BASELINE_DAYS, SEEDS = range(7), (0, 2)
CAMPUS_PREFIX = "147.32."
ZEEK_NAMES = {"id.orig_h": "source", "id.resp_h": "target"}


def select_outbound(flows: pl.DataFrame, prefix: str) -> pl.DataFrame:
    is_source_inside, is_target_inside = (
        pl.col(name).str.starts_with(prefix) for name in ("source", "target")
    )
    return flows.filter(is_source_inside & ~is_target_inside).select(
        "ts", "source", "target", "sent"
    )


def read_campus_flows(data_directory: Path) -> pl.DataFrame:
    columns = {"StartTime": "ts", "SrcAddr": "source", "DstAddr": "target", "SrcBytes": "sent"}
    flows = pl.read_csv(data_directory / "logs" / campus.CAMPUS_LOG, columns=[*columns])
    seconds = pl.col("ts").str.to_datetime("%Y/%m/%d %H:%M:%S%.f").dt.epoch("us") / 1e6
    return select_outbound(flows.rename(columns).with_columns(seconds), CAMPUS_PREFIX)


def read_added_flows(data_directory: Path) -> pl.DataFrame:
    path = data_directory / "logs" / campus.ADDED_HOSTS_LOG
    options = {"separator": "\t", "null_values": "-", "infer_schema_length": None}
    names = pl.read_csv(path, skip_lines=2, n_rows=0, truncate_ragged_lines=True, separator="\t")
    return pl.read_csv(
        path, has_header=False, comment_prefix="#", new_columns=names.columns[1:], **options
    )


def join_campus_flows(campus_flows: pl.DataFrame, added: pl.DataFrame) -> pl.DataFrame:
    added = added.rename(ZEEK_NAMES | {"orig_ip_bytes": "sent"})
    return pl.concat([campus_flows, select_outbound(added, CAMPUS_PREFIX)])


def load_added_hosts(data_directory: Path, split: Split) -> FlowInput:
    case_input, added = (
        campus.load_added_hosts(data_directory, split),
        read_added_flows(data_directory),
    )
    added = added.filter(pl.col("id.orig_h").is_in(case_input.graph.labels.tolist()))
    return case_input, join_campus_flows(read_campus_flows(data_directory), added)


def load_new_controllers(data_directory: Path, split: Split) -> FlowInput:
    """Give the first hour of each capture's C2 flows to a campus client, in the second hour."""
    manifest, added = read_manifest(data_directory), read_added_flows(data_directory)
    captures = campus.read_labels(data_directory, campus.ADDED_HOSTS_LOG)["captures"]
    labels, splits = campus.read_labels(data_directory, campus.CAMPUS_LOG), split_captures(manifest)
    start, middle, end = (
        datetime.fromisoformat(text).replace(tzinfo=UTC) for text in campus.HOUR_BOUNDARIES
    )
    flows, is_later = read_campus_flows(data_directory), pl.col("ts") >= middle.timestamp()
    activity = flows.group_by("source").agg(earlier=(~is_later).sum(), later=is_later.sum())
    clients = activity.filter(pl.min_horizontal("earlier", "later").is_between(50, 500))["source"]
    clients = np.random.default_rng(0).permutation(sorted({*clients} - {*labels["bots"]})).tolist()
    parts = {}
    for (host, name), client in zip(captures.items(), clients, strict=False):
        if "c2" in manifest[name] and splits[name] == split:
            # The added log has moved the controllers that were inside the campus out of it.
            servers = [x.replace(CAMPUS_PREFIX, "146.32.") for x in manifest[name]["c2"]]
            rows = added.filter(pl.col("id.orig_h") == host, pl.col("id.resp_h").is_in(servers))
            times = pl.col("ts") - pl.col("ts").min() + middle.timestamp()
            rows = rows.with_columns(times, pl.lit(client).alias("id.orig_h"))
            parts[client] = rows.filter(pl.col("ts") < end.timestamp())
    added, path = pl.concat(parts.values()), data_directory / "logs" / campus.CAMPUS_LOG
    with tempfile.TemporaryDirectory() as directory:
        added.write_csv(added_path := Path(directory, "added.csv"))
        graph = bs.read([path, added_path], start=middle, end=end)
    case_input = CaseInput(
        graph,
        bots=[*parts],
        benign=labels["honest"],
        tolerated=labels["bots"],
        baseline=bs.read(path, start=start, end=middle),
        internal_network=campus.CAMPUS_NETWORK,
    )
    return case_input, join_campus_flows(flows.filter(is_later), added)


def load_planted_beacons(seed: int) -> FlowInput:
    """Give a desktop each period and jitter from 10:00, with a week as the baseline."""
    company, rng = enterprise.Enterprise(seed), np.random.default_rng(seed)
    baseline = pl.concat(company.generate_day(day).frame for day in BASELINE_DAYS)
    log, schedules = company.generate_day(BASELINE_DAYS.stop), [*product(PERIODS, JITTERS)]
    # Only the desktops are active at night.
    midnight = enterprise.EPOCH + BASELINE_DAYS.stop * enterprise.DAY
    sources = log.frame.filter(pl.col("ts") < midnight + enterprise.HOUR)["id.orig_h"].unique()
    desktops = sorted(x for x in sources if x.startswith("10.1.") and x not in log.policy_violators)
    bots = rng.choice(desktops, len(schedules), replace=False).tolist()
    servers = enterprise.format_addresses(enterprise.sample_public_addresses(rng, len(bots)))
    frames, bounds = [log.frame], np.array([[10 * enterprise.HOUR], [enterprise.DAY]], float)
    for bot, server, schedule in zip(bots, servers, schedules, strict=True):
        _, times = enterprise.sample_timer(rng, *bounds, *schedule)
        times = times[rng.random(len(times)) >= MISSED_CALL_RATE] + midnight
        ends = {"id.orig_h": pl.lit(bot), "id.resp_h": pl.lit(server)}
        frames.append(enterprise.build_rows(rng, 0, 0, 443, times, sigma=0.1).with_columns(**ends))
    flows = pl.concat(frames, how="diagonal")
    case_input = CaseInput(
        bs.as_graph(flows),
        bots,
        tolerated=log.policy_violators,
        baseline=bs.as_graph(baseline),
        internal_network=enterprise.INTERNAL_NETWORK,
    )
    return case_input, select_outbound(flows.rename(ZEEK_NAMES | {"orig_bytes": "sent"}), "10.")


def evaluate_rankings(flow_input: FlowInput) -> Score:
    """Count the bots among the top internal hosts of each ranking: ten, or as many as the bots."""
    case_input, flows = flow_input
    report = bs.detect(case_input.graph, baseline=case_input.baseline)
    score, rita_scores = score_report(report, case_input), compute_rita_scores(flows)
    rankings = {
        "botsieve": report.scores,
        "RITA": np.array([rita_scores.get(label, 0) for label in report.labels]),
        "rare-target flows": count_contacts(case_input.graph)["rare-target flows"],
    }
    is_internal = get_network_mask(report.labels, case_input.internal_network)
    is_bot = get_label_mask(report.labels[is_internal], case_input.bots)
    top_count = max(campus.TOP_HOST_COUNT, score.bot_count)
    for name, scores in rankings.items():
        hit_count = count_top_k_hits(scores[is_internal], is_bot, top_count)
        score.metrics[f"in the top {top_count} by {name}"] = hit_count, score.bot_count
    return score


def generate_cases(data_directory: Path | None) -> Iterator[Case]:
    make_case = partial(Case, is_quick=False, evaluate=evaluate_rankings)
    for seed in SEEDS:
        load_input = partial(load_planted_beacons, seed)
        yield make_case("planted in the company", f"seed {seed}", get_index_split(seed), load_input)
    groups = {"hosts added to the campus": load_added_hosts, "new C2": load_new_controllers}
    for (group, load), split in product(groups.items(), Split) if data_directory else ():
        yield make_case(group, "ctu13_6", split, partial(load, data_directory, split))
