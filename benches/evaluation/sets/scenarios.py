"""Small logs that each have one pattern, benign or malicious, and a known verdict."""

import json
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import botsieve as bs

from ..cases import Case, split_names
from ..inputs import CaseInput
from ..scoring import Score, get_network_mask, score_report

TOLERATED_NETWORKS = {"inbound-noise-hides-worm.conn.log.gz": "192.0.2.0/24"}
"""The external scanners that a scenario permits as suspects."""


def load_scenario(directory: Path, file_name: str, scenario: dict) -> CaseInput:
    graph, network = bs.read(directory / file_name), TOLERATED_NETWORKS.get(file_name)
    return CaseInput(
        graph,
        bots=scenario["suspects"],
        tolerated=graph.labels[get_network_mask(graph.labels, network)] if network else (),
        baseline=bs.read(directory / scenario["baseline"]) if "baseline" in scenario else None,
        history=[bs.read(directory / night) for night in scenario.get("nights", ())],
    )


def evaluate_scenario(case_input: CaseInput, first_night_allowlist: list[str]) -> Score:
    if case_input.history:
        with tempfile.TemporaryDirectory() as state_directory:
            for index, night in enumerate(case_input.history):
                bs.watch(night, state_directory, allow=() if index else first_night_allowlist)
            report = bs.watch(case_input.graph, state_directory)
    else:
        report = bs.detect(case_input.graph, baseline=case_input.baseline)
    score = score_report(report, case_input)
    if score.bot_count:
        score.metrics["correct"] = score.named_bot_count == score.bot_count, 1
    else:
        score.metrics["correct"] = report.verdict == "clean", 1
    return score


def generate_cases(data_directory: Path) -> Iterator[Case]:
    scenarios = json.loads((data_directory / "scenarios.json").read_text())
    attacks = {name for name, scenario in scenarios.items() if scenario["suspects"]}
    for group, file_names in {"attack": attacks, "benign": scenarios.keys() - attacks}.items():
        for file_name, split in split_names(file_names).items():
            scenario = scenarios[file_name]
            allowlist = scenario.get("allow_first_night", [])
            yield Case(
                group,
                file_name.partition(".")[0],
                split,
                partial(load_scenario, data_directory / "scenarios", file_name, scenario),
                evaluate=partial(evaluate_scenario, first_night_allowlist=allowlist),
            )
