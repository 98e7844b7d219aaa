"""Defines the commands and their options."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from contextlib import suppress
from typing import Any, NoReturn

from botsieve._core import __version__
from botsieve._support.text import escape_text


class _CommandParser(ArgumentParser):
    """Reports a usage error on one line, with control characters escaped."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {escape_text(message, 500)} (see --help)\n")


def parse_integer(text: str) -> int:
    """Parse `text` as an integer, accepting scientific notation such as 1e6."""
    if text.isdecimal():
        return int(text)
    with suppress(ValueError):
        if (value := float(text)).is_integer():
            return int(value)
    raise ArgumentTypeError(f"expected an integer, not {text!r}")


def _parse_column(text: str) -> str | int:
    return int(text) if text.isdecimal() else text


def _parse_columns(text: str) -> dict[str, str | int]:
    pairs = [pair.partition("=") for pair in text.split(",")]
    if not all(role and column for role, _, column in pairs):
        raise ArgumentTypeError(f"expected ROLE=COLUMN pairs separated by commas, not {text!r}")
    return {role.strip(): _parse_column(column.strip()) for role, _, column in pairs}


def _parse_separator(text: str) -> str:
    return {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)


_COLUMN_OPTION: dict[str, Any] = {"type": _parse_column, "metavar": "COLUMN"}
_BOOLEAN_OPTION: dict[str, Any] = {"action": BooleanOptionalAction}
READ_OPTIONS: dict[str, dict[str, Any]] = {
    "source": _COLUMN_OPTION | {"help": "the source column: a name, or an index from 0"},
    "target": _COLUMN_OPTION | {"help": "the target column"},
    "time": _COLUMN_OPTION | {"help": "the timestamp column"},
    "service": _COLUMN_OPTION | {"help": "the port or service column"},
    "columns": {
        "type": _parse_columns,
        "metavar": "ROLE=COLUMN,...",
        "help": "the columns of other roles, as target_port=svc,bytes=tx",
    },
    "directed": _BOOLEAN_OPTION | {"help": "whether the source initiated each connection"},
    "two_sided": _BOOLEAN_OPTION
    | {"help": "whether the graph is bipartite, such as users and items"},
    "start": {
        "metavar": "TIME",
        "help": "keep rows from this time on, as 2027-01-02T09:00 (UTC)",
    },
    "end": {"metavar": "TIME", "help": "keep rows before this time"},
    "header": _BOOLEAN_OPTION | {"help": "whether the first row is a header"},
    "comments": _BOOLEAN_OPTION | {"help": "whether a row like #a,b is a comment"},
    "separator": {
        "type": _parse_separator,
        "metavar": "CHAR",
        "help": "one character, 'tab' or 'space'",
    },
    "encoding": {"default": "utf-8", "help": "the text encoding (default: utf-8)"},
    "format": {"help": "text, parquet, arrow, jsonl, mtx, metis, graphml, gml or pajek"},
}
"""The argparse settings for each keyword argument of `read`."""
POLICY_OPTIONS = {
    "internal": "the monitored CIDR ranges (default: private ones, and local ones in the log)",
    "allow": "allowlist: kept in the graph, never suspects; '10.0.0.5 tcp/445' allows one service",
    "within": "the only hosts that may be suspects",
    "exclude": "hosts to remove before detection, with their connections",
}
_READ_STATE_HELP = "take the baseline from this state and, without FILE, its latest run"
_LOG_LEVELS = ("debug", "info", "warning", "error")
_LIST_SYNTAX_HELP = (
    "A LIST is comma-separated hosts and CIDR ranges, or a file with one per line, in which "
    "# starts a comment. Each option may be repeated."
)


def build_parser() -> ArgumentParser:
    summary = "Detect botnets in a flow log, or in any other network."
    parser = _CommandParser(prog="botsieve", description=summary)
    parser.add_argument("--version", action="version", version=f"botsieve {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, add_options, summary in (
        (
            "detect",
            _configure_detect,
            "detect scans, peer-to-peer botnets, C2 and floods, and list the suspects",
        ),
        ("ack", _configure_ack, "mark a finding or a lead of a scheduled run as benign"),
        ("show", _configure_show, "list one host's contacts, what is new, and its scores"),
        ("related", _configure_related, "find the hosts that behave like known malicious hosts"),
        (
            "drill",
            _configure_drill,
            "inject synthetic botnets into your data, and measure the detection rate",
        ),
        ("sample", _configure_sample, "write a graph from the paper's model, and its bots"),
        (
            "distance",
            _configure_distance,
            "compute the average distance between connected vertices",
        ),
        (
            "calibrate",
            _configure_calibrate,
            "save the null distribution of a model, given or fitted to FILE",
        ),
        (
            "study",
            _configure_study,
            "measure false alarms, power and recovery over a grid of models",
        ),
        ("paper", _configure_paper, "reproduce the paper's study and Figures 1 to 6"),
    ):
        command = commands.add_parser(name, help=summary, description=summary)
        add_options(command)
        add = command.add_argument
        add("--threads", type=parse_integer, metavar="N", help="default: all available CPUs")
        add(
            "--log-level",
            type=str.lower,
            choices=_LOG_LEVELS,
            metavar="LEVEL",
            help=f"log to standard error at this level: {', '.join(_LOG_LEVELS)}",
        )
        if name not in ("sample", "ack"):
            add("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's cluster")
    return parser


def _configure_detect(command: ArgumentParser) -> None:
    command.usage = "%(prog)s FILE [FILE ...] [options]"
    command.epilog = (
        "Exit status: 0 on success, 2 for bad input; with --check, 3 botnet, 4 inconclusive."
    )
    add = command.add_argument_group("outputs (a PATH of - is standard output)").add_argument
    add(
        "--top",
        type=parse_integer,
        default=0,
        metavar="N",
        help="also list the N highest-scoring hosts",
    )
    add("--verbose", action="store_true", help="print every finding, file and test statistic")
    add("--json", action="store_true", help="print the report as JSON")
    add("--html", metavar="PATH", help="write a self-contained HTML report")
    add("--alerts", metavar="PATH", help="write an event for each suspect, as JSON Lines in ECS")
    add("--scores", metavar="PATH", help="write every host's score, as CSV or .parquet")
    add("--plot", metavar="PATH", help="plot score against degree")
    add("--check", action="store_true", help="set the exit status from the verdict")
    command.add_argument(
        "--kinds",
        nargs="+",
        metavar="KIND",
        help="any of sweep, scatter, overlay, shared, beacon and volume (default: all)",
    )
    _add_detection_options(command)
    add = command.add_argument_group("scheduled runs, instead of --baseline").add_argument
    add("--state", metavar="DIRECTORY", help="compare with the runs stored here, and add this one")
    add("--days", type=float, metavar="N", help="days of history to retain (default: 14)")
    _add_input_options(command)
    add = command.add_argument_group("geometric model").add_argument
    add("-d", "--dimension", type=parse_integer, metavar="D", help="the dimension of the model")
    add("--null", metavar="PATH", help="a null distribution from `botsieve calibrate`")


def _configure_ack(command: ArgumentParser) -> None:
    command.usage = "%(prog)s ID [ID ...] --state DIRECTORY [options]"
    add = command.add_argument
    add("ids", nargs="+", metavar="ID", help="as in the report; without --state, DIRECTORY first")
    add("--state", metavar="DIRECTORY", help="the state of `detect --state`")
    add("--undo", action="store_true", help="withdraw the acknowledgement")


def _configure_show(command: ArgumentParser) -> None:
    command.usage = "%(prog)s HOST [FILE ...] [options]"
    add = command.add_argument
    add("host", metavar="HOST", help="an address, or any other label")
    add("--verbose", action="store_true", help="print every contact")
    add("--json", action="store_true", help="print the result as JSON")
    add("--state", metavar="DIRECTORY", help=_READ_STATE_HELP)
    _add_detection_options(command)
    _add_input_options(command, "*")


def _configure_related(command: ArgumentParser) -> None:
    command.usage = "%(prog)s [FILE ...] --known LIST [options]"
    command.add_argument("--json", action="store_true", help="print the result as JSON")
    _add_list_options(command, "seed hosts", {"known": "the hosts known to be malicious"})
    command.add_argument("--state", metavar="DIRECTORY", help=_READ_STATE_HELP)
    _add_baseline_options(command)
    _add_input_options(command, "*")


def _configure_drill(command: ArgumentParser) -> None:
    command.usage = "%(prog)s FILE [FILE ...] [options]"
    add = command.add_argument
    kinds_help = "any of added, popular, sweep, port_scan, overlay, shared, beacon and volume"
    add("--kinds", nargs="+", metavar="KIND", help=kinds_help)
    add("--trials", type=parse_integer, default=3, metavar="N", help="trials per size (default: 3)")
    add("--json", action="store_true", help="print the result as JSON")
    add("-o", "--output", metavar="PATH", help="write the table, as CSV or .parquet")
    add("--plot", metavar="PATH", help="plot recall against botnet size")
    _add_detection_options(command)
    _add_input_options(command)
    _add_seed_option(command, 0)


def _configure_sample(command: ArgumentParser) -> None:
    _add_model_options(command)
    add = command.add_argument
    add("output", metavar="PATH", help="the output graph; its extension selects the format")
    add("--bots", type=parse_integer, default=0, metavar="K", help="default: 0")
    add("--bots-file", metavar="PATH", help="default: NAME.bots.txt, next to the graph")
    _add_seed_option(command)


def _configure_distance(command: ArgumentParser) -> None:
    _add_input_options(command)
    add = command.add_mutually_exclusive_group().add_argument
    add("--sources", type=parse_integer, metavar="N", help="estimate from N source vertices")
    add("--exact", action="store_true", help="compute exactly, even if it takes hours")
    command.add_argument("--json", action="store_true", help="print the result as JSON")
    _add_seed_option(command, 0)


def _configure_calibrate(command: ArgumentParser) -> None:
    _add_input_options(command, "*")
    _add_model_options(command, required=False)
    add = command.add_argument
    add("-o", "--output", required=True, metavar="PATH", help="the null distribution, as JSON")
    add("--statistic", default="scatter", help="scatter (the default), star or distance")
    add("--method", help="for star: exact (the default) or greedy")
    add("--samples", type=parse_integer, default=999, metavar="N", help="default: 999")
    _add_seed_option(command)


def _configure_study(command: ArgumentParser) -> None:
    _add_model_options(command, nargs="+")
    add = command.add_argument
    add(
        "--bots", type=parse_integer, nargs="+", required=True, metavar="K", help="the botnet sizes"
    )
    kinds_help = "rewired (the paper's, and the default), added, popular, sweep, overlay or shared"
    add("--kind", default="rewired", help=kinds_help)
    add("--links", type=float, metavar="N", help="new links per bot")
    add("--shape", default="random", help="overlay topology: random, clique, chord or de_bruijn")
    names = "any of star, greedy_star, distance, scatter and detect"
    default = "(default: star distance, or detect for another --kind)"
    add("--statistics", nargs="+", metavar="NAME", help=f"{names} {default}")
    add(
        "--samples",
        type=parse_integer,
        default=200,
        metavar="N",
        help="graphs per cell (default: 200)",
    )
    add(
        "--alpha", type=float, nargs="+", default=[0.05], help="significance levels (default: 0.05)"
    )
    add("--checkpoint", metavar="PATH", help="save progress here, and resume from it")
    add("-o", "--output", metavar="PATH", help="write the table, as CSV or .parquet")
    add("--plot", metavar="PATH", help="plot power against dimension")
    _add_seed_option(command)


def _configure_paper(command: ArgumentParser) -> None:
    command.add_argument(
        "directory", metavar="DIRECTORY", help="for the figures, table and checkpoint"
    )
    command.add_argument("--quick", action="store_true", help="40 graphs per cell instead of 5,000")


def _add_input_options(command: ArgumentParser, nargs: str = "+") -> None:
    files_help = "logs or edge lists, or directories or globs of them; - is standard input"
    command.add_argument("files", nargs=nargs, metavar="FILE", help=files_help)
    group = command.add_argument_group("input format (inferred by default)")
    for name, settings in READ_OPTIONS.items():
        group.add_argument(f"--{name.replace('_', '-')}", **settings)


def _add_detection_options(command: ArgumentParser) -> None:
    alpha_help = "the target false-alarm probability (default: 0.01)"
    command.add_argument("--alpha", type=float, default=0.01, help=alpha_help)
    _add_list_options(command, "allowlist and scope", POLICY_OPTIONS)
    _add_baseline_options(command)


def _add_list_options(command: ArgumentParser, title: str, options: dict[str, str]) -> None:
    add = command.add_argument_group(title, _LIST_SYNTAX_HELP).add_argument
    repeatable: dict[str, Any] = {"action": "append", "default": []}
    for name, help_text in options.items():
        add(f"--{name}", metavar="LIST", help=help_text, **repeatable)
        add(
            f"--{name}-file",
            metavar="PATH",
            help="the same, from a file that must exist",
            **repeatable,
        )


def _add_baseline_options(command: ArgumentParser) -> None:
    add = command.add_argument_group("baseline").add_argument
    baseline_help = "earlier benign traffic, read with the same options as FILE"
    add("--baseline", nargs="+", action="extend", metavar="PATH", help=baseline_help)
    add("--baseline-start", metavar="TIME", help="keep baseline rows from this time on")
    add(
        "--baseline-end",
        metavar="TIME",
        help="keep baseline rows before this time (default: --start, if it includes FILE)",
    )


def _add_model_options(
    command: ArgumentParser, *, required: bool = True, nargs: str | None = None
) -> None:
    add = command.add_argument_group("model").add_argument
    settings: dict[str, Any] = {"required": required, "nargs": nargs}
    add(
        "-n",
        "--vertices",
        type=parse_integer,
        metavar="N",
        help="the number of vertices",
        **settings,
    )
    add(
        "-d",
        "--dimension",
        type=parse_integer,
        metavar="D",
        help="the dimension of the torus",
        **settings,
    )
    add("--mean-degree", type=float, metavar="NP", help="n times the edge probability", **settings)


def _add_seed_option(command: ArgumentParser, seed: int | None = None) -> None:
    default = "random" if seed is None else seed
    command.add_argument("--seed", type=parse_integer, default=seed, help=f"default: {default}")
