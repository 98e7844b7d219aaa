"""The commands that analyze the user's data: `detect`, `ack`, `show`, `related` and `drill`."""

import os
import shutil
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import botsieve as bs
from botsieve._support.errors import InputError
from botsieve._support.execution import track_progress
from botsieve._support.storage import write_text
from botsieve._support.text import escape_text

from . import inputs
from .outputs import (
    STDOUT_PATH,
    check_output_extension,
    check_outputs,
    check_table_extension,
    invalidate_page,
    remove_on_failure,
)
from .stdout import write_stdout

if TYPE_CHECKING:
    from botsieve.detection.watch import StoredWindow

_EXIT_STATUS_BY_VERDICT = {"clean": 0, "botnet": 3, "inconclusive": 4}
_MAX_WIDTH = 100
"""The maximum line length of the report, for readability on wide terminals."""


def run_detect(arguments: Namespace) -> int:
    output_paths = [arguments.scores, arguments.html, arguments.alerts]
    invalidate_page(arguments.html)
    if output_paths.count("-") + arguments.json > 1:
        raise InputError("only one output can go to standard output: --json, or one PATH of -")
    _check_state_option(arguments)
    if arguments.state is None and arguments.days is not None:
        raise InputError("--days requires --state")
    scores, html, alerts = (STDOUT_PATH if path == "-" else path for path in output_paths)
    check_output_extension(html, ".html", ".htm")
    check_output_extension(alerts, ".jsonl", ".ndjson", ".json")
    check_table_extension(scores)
    input_paths = [*inputs.list_input_files(arguments), arguments.null]
    check_outputs(input_paths, scores, html, alerts, plot_path=arguments.plot)
    null = None if arguments.null is None else bs.Null.load(arguments.null)
    graph, baseline = inputs.read_graph_and_baseline(arguments)

    options = _build_detection_options(arguments, graph)
    options.update(d=arguments.dimension, null=null, top=arguments.top, kinds=arguments.kinds)
    # The state is committed last, so a run whose outputs fail can be repeated.
    with remove_on_failure() as written_paths, ExitStack() as stack:
        with track_progress("detect, write", 2, "step") as advance:
            if arguments.state is None:
                report = bs.detect(graph, baseline=baseline, **options)
            else:
                from botsieve.detection.watch import DEFAULT_DAYS, open_run

                days = DEFAULT_DAYS if arguments.days is None else arguments.days
                report = stack.enter_context(open_run(graph, arguments.state, days, **options))
            advance(1)
            writers: tuple[tuple[Any, Callable[[str], None]], ...] = (
                (alerts, lambda path: write_text(path, report.to_alerts())),
                (html, lambda path: write_text(path, report.to_html())),
                (scores, lambda path: _write_scores(report, path)),
                (arguments.plot, lambda path: bs.plot.save(bs.plot.scores(report), path)),
            )
            for path, write in writers:
                if path:
                    write(path)
                    written_paths.append(path)
        if arguments.state is None:
            written_paths.clear()
        if arguments.json:
            write_stdout(report.to_json())
        elif "-" not in output_paths:
            columns = min(shutil.get_terminal_size().columns, _MAX_WIDTH)
            width = columns if sys.stdout.isatty() else None
            write_stdout(report.to_text(verbose=arguments.verbose, width=width))
    return _EXIT_STATUS_BY_VERDICT[report.verdict] if arguments.check else 0


def _write_scores(report: bs.Report, path: str) -> None:
    from botsieve.rendering.score_table import write_scores

    write_scores(report, path)


def _check_state_option(arguments: Namespace) -> None:
    if arguments.state is None:
        return
    if arguments.baseline:
        raise InputError("--state and --baseline are mutually exclusive: the state is a baseline")
    for path in arguments.files:
        if Path(os.path.realpath(arguments.state)).is_relative_to(os.path.realpath(path)):
            raise InputError(
                f"--state {arguments.state} is inside the input {path}, so later runs would read "
                "it as a log"
            )


def _read_window(arguments: Namespace) -> tuple[bs.Graph, bs.Graph | None, StoredWindow | None]:
    """Return the graph and its baseline, from FILE, --baseline and --state, which is only read."""
    _check_state_option(arguments)
    if arguments.state is None:
        if not arguments.files:
            raise InputError("FILE or --state is required")
        return *inputs.read_graph_and_baseline(arguments), None
    from botsieve.detection.watch import load_window

    graph = inputs.read_graph_and_baseline(arguments)[0] if arguments.files else None
    window = load_window(arguments.state, graph)
    return window.graph, window.timeline.build_baseline(), window


def run_ack(arguments: Namespace) -> None:
    ids, state = arguments.ids, arguments.state
    if state is None:
        if len(ids) < 2:
            raise InputError("--state is required")
        state, *ids = ids
    for finding_id in ids:
        bs.acknowledge(state, finding_id, undo=arguments.undo)
        action = "Withdrew the acknowledgement of" if arguments.undo else "Acknowledged"
        write_stdout(f"{action} {escape_text(finding_id)}")


def run_show(arguments: Namespace) -> None:
    from botsieve.detection.host_summary import find_host, summarize_host
    from botsieve.rendering.host import render_host_json, render_host_text

    graph, baseline, window = _read_window(arguments)
    label = find_host(graph, arguments.host)
    options = _build_detection_options(arguments, graph)
    if window is None:
        report = bs.detect(graph, baseline=baseline, **options)
    else:
        report = window.score(top=0, d=None, null=None, **options)
    summary = summarize_host(label, graph, baseline, report)
    if arguments.json:
        write_stdout(render_host_json(summary))
    else:
        write_stdout(render_host_text(summary, verbose=arguments.verbose))


def run_related(arguments: Namespace) -> None:
    if not (arguments.known or arguments.known_file):
        raise InputError("--known or --known-file is required")
    graph, baseline, _ = _read_window(arguments)
    known = inputs.read_list_option(arguments, "known", graph) or ()
    result = bs.related(graph, known, baseline=baseline)
    write_stdout(result.to_json() if arguments.json else result)


def run_drill(arguments: Namespace) -> None:
    check_table_extension(arguments.output)
    check_outputs(inputs.list_input_files(arguments), arguments.output, plot_path=arguments.plot)
    graph, baseline = inputs.read_graph_and_baseline(arguments)
    options = _build_detection_options(arguments, graph) | {
        "kinds": arguments.kinds,
        "trials": arguments.trials,
    }
    result = bs.drill(graph, baseline=baseline, rng=arguments.seed, **options)
    if arguments.output:
        result.save(arguments.output)
    if arguments.plot:
        bs.plot.save(bs.plot.drill(result), arguments.plot)
    write_stdout(result.to_json() if arguments.json else result)


def _build_detection_options(arguments: Namespace, graph: bs.Graph) -> dict[str, Any]:
    """Return the keyword arguments that `detect`, `watch` and `drill` have in common."""
    return {
        "alpha": arguments.alpha,
        "internal": inputs.read_list_option(arguments, "internal", graph),
        "allow": inputs.read_list_option(arguments, "allow", graph) or (),
        "within": inputs.read_list_option(arguments, "within", graph),
        "exclude": inputs.read_list_option(arguments, "exclude", graph) or (),
    }
