"""Evaluate `detect`, `watch` and `related` with default settings, and print one Markdown table.

DATA_DIRECTORY has captures/, logs/, networks/, ratings/ and scenarios/, with captures.json,
logs.json and scenarios.json. Without it, only the simulated sets run.
"""

import argparse
import dataclasses
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from evaluation.cases import Case, Split
from evaluation.sets import SETS, SIMULATED_SETS
from evaluation.table import CaseResult, format_case_line, format_table

from botsieve.detection.filters import disable_filters


def parse_arguments(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", nargs="?", type=Path, metavar="DATA_DIRECTORY")
    parser.add_argument("--quick", action="store_true", help="run a fixed subset of each set")
    parser.add_argument("--sets", help=f"comma-separated, from: {', '.join(SETS)}")
    parser.add_argument("--split", choices=[*map(str, Split), "all"], default=Split.TUNING)
    parser.add_argument("--pool", action="store_true", help="merge the splits' rows")
    parser.add_argument("--cases", action="store_true", help="print a line for each case")
    parser.add_argument(
        "--match", default="", metavar="TEXT", help="run the cases whose 'group: name' has TEXT"
    )
    parser.add_argument(
        "--without",
        nargs="+",
        default=[],
        metavar="NAME",
        help="filters to disable, for an ablation",
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="write each case's result")
    options = parser.parse_args(arguments)
    available_sets = list(SETS if options.data_directory else SIMULATED_SETS)
    options.sets = options.sets.split(",") if options.sets else available_sets
    for name in options.sets:
        if name not in SETS:
            parser.error(f"unknown set {name!r}; choose from {', '.join(SETS)}")
        if name not in available_sets:
            parser.error(f"set {name!r} requires DATA_DIRECTORY")
    return options


def is_selected(case: Case, options: argparse.Namespace) -> bool:
    return (
        options.split in (case.split, "all")
        and (case.is_quick or not options.quick)
        and options.match in f"{case.group}: {case.name}"
    )


def run_cases(options: argparse.Namespace) -> Iterator[CaseResult]:
    for set_name in options.sets:
        for case in SETS[set_name](options.data_directory):
            if is_selected(case, options):
                start = time.perf_counter()
                score = case.evaluate(case.load_input())
                seconds = time.perf_counter() - start
                yield CaseResult(set_name, case.group, case.name, case.split, score, seconds)


def main(arguments: list[str] | None = None) -> None:
    options, results = parse_arguments(arguments), []
    with disable_filters(options.without):
        for result in run_cases(options):
            results.append(result)
            if options.cases:
                print(format_case_line(result), flush=True)
    if not results:
        sys.exit("no case matches --sets, --split, --quick and --match")
    if options.json:
        options.json.write_text(json.dumps([*map(dataclasses.asdict, results)], indent=1) + "\n")
    if options.cases:
        print()
    print(format_table(results, pool_splits=options.pool))


if __name__ == "__main__":
    main()
