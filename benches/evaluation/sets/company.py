"""Three weeks of a simulated organization under `watch`, with every benign event and no `within`.

The expected scanners are allowed in the first week, which is not scored.
"""

import shutil
import tempfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import botsieve as bs

from .. import enterprise, hospital
from ..cases import Case, get_index_split
from ..enterprise import ATTACKS, Enterprise
from ..hospital import Hospital
from ..inputs import CaseInput
from ..scoring import Score, score_report

SEEDS = {Enterprise: (0, 1, 3, 17, 23, 26, 29, 32), Hospital: (0, 1, 2, 5)}
INTERNAL_NETWORKS = {Enterprise: enterprise.INTERNAL_NETWORK, Hospital: hospital.INTERNAL_NETWORK}
QUICK_SEEDS = {Enterprise: (0, 17), Hospital: (0, 2)}
ALLOWLIST_DAY_COUNT, DAY_COUNT = 7, 21
ATTACK_DAYS = range(15, 18)
MAX_FINDING_RANK = 10


@dataclass(frozen=True)
class WatchRun:
    case_input: CaseInput
    report: bs.Report


class QuietSimulation:
    """The nights without attacks, run on demand. Attacks start from a copy of its state."""

    def __init__(self, simulator: type, seed: int, directory: Path) -> None:
        self.simulator, self.seed, self.directory = simulator, seed, directory
        self.organization = simulator(seed)
        self.runs: list[WatchRun] = []

    def run_through(self, day: int) -> WatchRun:
        state_directory = self.directory / "state"
        while (next_day := len(self.runs)) <= day:
            log = self.organization.generate_day(next_day)
            graph = bs.as_graph(log.frame)
            allowlist = log.expected_scanners if next_day < ALLOWLIST_DAY_COUNT else ()
            report = bs.watch(graph, state_directory, allow=allowlist)
            self.runs.append(WatchRun(CaseInput(graph, tolerated=log.policy_violators), report))
            if next_day == ATTACK_DAYS.start - 1:
                shutil.copytree(state_directory, self.directory / "snapshot")
        return self.runs[day]

    def copy_state_before_attack(self, destination: str) -> None:
        self.run_through(ATTACK_DAYS.start - 1)
        shutil.copytree(self.directory / "snapshot", destination, dirs_exist_ok=True)


def evaluate_quiet_night(run: WatchRun) -> Score:
    score, tolerated = score_report(run.report, run.case_input), set(run.case_input.tolerated)
    new_false_finding_count = sum(
        not finding.ongoing and not tolerated.issuperset(finding.members.tolist())
        for finding in run.report.findings
    )
    score.metrics["new false findings, per night"] = new_false_finding_count, 1
    return score


def get_new_members(findings: Sequence[bs.Finding], quiet: Sequence[bs.Finding]) -> set[str]:
    """Return the members of those `findings` that the night without attacks does not have."""
    quiet_ids = {finding.id for finding in quiet}
    return {host for x in findings if x.id not in quiet_ids for host in x.members.tolist()}


def find_detected_attacks(infected: dict[str, list[str]], hosts: set[str]) -> set[str]:
    """Return the attacks that have at least half of their infected hosts in `hosts`."""
    return {name for name, bots in infected.items() if 2 * len(hosts & set(bots)) >= len(bots)}


def evaluate_attacks(simulation: QuietSimulation, attacks: Collection[str]) -> Score:
    """Watch up to three nights, until every attack is named, and score the last one."""
    options = {"attacks": attacks, "attack_start_day": ATTACK_DAYS.start}
    organization = simulation.simulator(simulation.seed, **options)
    named_attacks, listed_attacks = set(), set()
    with tempfile.TemporaryDirectory() as state_directory:
        simulation.copy_state_before_attack(state_directory)
        for day in ATTACK_DAYS:
            log, quiet_report = organization.generate_day(day), simulation.run_through(day).report
            graph = bs.as_graph(log.frame)
            report = bs.watch(graph, state_directory)
            suspects = get_new_members(report.findings, quiet_report.findings)
            named_attacks |= find_detected_attacks(log.infected, suspects)
            listed_hosts = get_new_members(
                report.findings[:MAX_FINDING_RANK], quiet_report.findings
            )
            listed_hosts |= get_new_members(report.leads[:MAX_FINDING_RANK], quiet_report.leads)
            listed_attacks |= find_detected_attacks(log.infected, listed_hosts)
            if named_attacks == set(attacks):
                break
    case_input = CaseInput(
        graph,
        bots=[host for hosts in log.infected.values() for host in hosts],
        tolerated=log.policy_violators,
        history=[run.case_input.graph for run in simulation.runs[: ATTACK_DAYS.start]],
        internal_network=INTERNAL_NETWORKS[simulation.simulator],
    )
    score = score_report(report, case_input)
    score.missed_attacks = sorted(set(attacks) - named_attacks)
    score.metrics = {
        f"attacks named in {len(ATTACK_DAYS)} nights": (len(named_attacks), len(attacks)),
        f"in the top {MAX_FINDING_RANK} findings or leads": (len(listed_attacks), len(attacks)),
    }
    return score


def generate_seed_cases(simulation: QuietSimulation) -> Iterator[Case]:
    prefix, split = f"seed {simulation.seed}", get_index_split(simulation.seed)
    is_quick = simulation.seed in QUICK_SEEDS[simulation.simulator]
    for day in range(ALLOWLIST_DAY_COUNT, DAY_COUNT):
        load_run = partial(simulation.run_through, day)
        name = f"{prefix}, day {day}"
        yield Case("quiet nights", name, split, load_run, is_quick, evaluate_quiet_night)
    evaluate = partial(evaluate_attacks, simulation)
    yield Case("all attacks together", prefix, split, partial(list, ATTACKS), is_quick, evaluate)
    for attack in ATTACKS:
        load_attacks = partial(list, [attack])
        yield Case("each attack alone", f"{prefix}, {attack}", split, load_attacks, False, evaluate)


def generate_cases(data_directory: Path | None, simulator: type = Enterprise) -> Iterator[Case]:
    for seed in SEEDS[simulator]:
        with tempfile.TemporaryDirectory() as directory:
            yield from generate_seed_cases(QuietSimulation(simulator, seed, Path(directory)))
