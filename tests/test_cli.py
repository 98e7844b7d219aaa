import csv
import gzip
import json
import os
import pty
import re
import shlex
import subprocess
import sys
import termios
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pyarrow.parquet
import pytest
from helpers import run_python, sample_random_graph

import botsieve as bs
from botsieve.cli import main

ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "examples" / "links.csv"
FLOW_LOG = ROOT / "examples" / "conn.log.gz"
BOTS = {"h0233", "h0350", "h0833", "h1347", "h1522", "h1681"}
COMMAND = [sys.executable, "-m", "botsieve"]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_main(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as exit:
            status = exit.code
        return status, *capsys.readouterr()

    return run_main


def test_detect_prints_text_report_and_writes_plot(run):
    status, out, err = run("detect", EXAMPLE, "--plot", "a.png")
    assert (status, err) == (0, "")
    assert out.startswith("Verdict: botnet")
    assert "columns source and target" in out
    assert "first row: a header" in run("detect", EXAMPLE, "--verbose")[1]
    assert set(re.search("Suspects: (.*)", out)[1].split(", ")) == BOTS
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


def collect_keys(value):
    if isinstance(value, dict):
        # The names inside `metrics` are data, not part of the format.
        return set(value).union(*(collect_keys(x) for key, x in value.items() if key != "metrics"))
    return set().union(*map(collect_keys, value)) if isinstance(value, list) else set()


def test_json_report_from_gzipped_stdin_has_only_documented_keys():
    process = subprocess.run(
        [*COMMAND, "detect", "-", "--json", "--check"],
        input=gzip.compress(EXAMPLE.read_bytes()),
        capture_output=True,
    )
    report = json.loads(process.stdout)
    assert (process.returncode, process.stderr, report["version"]) == (3, b"", 1)
    assert {suspect["label"] for suspect in report["suspects"]} == BOTS
    manual = "".join((ROOT / "docs" / name).read_text() for name in ("formats.md", "commands.md"))
    assert collect_keys(report) <= set(re.findall(r"`(\w+)`", manual))


def test_exclude_options_and_check_exit_status(run, write_file):
    list_file = write_file("\ufeff# known scanners\r\nh0833  # ours\r\nh1347\r\n\r\n", "known.txt")
    inline = ["--exclude", "h0233, h0350", "--exclude", "h1522,h1681,10.0.0.0/8"]
    for option in ("--exclude", "--exclude-file"):
        status, out, _ = run("detect", EXAMPLE, "--check", *inline, option, list_file)
        assert status == 0
        assert "6 vertices\nUnmatched:   list entries not in the input: 10.0.0.0/8\n" in out
    bs.write(sample_random_graph(500, 8), "random.csv")
    assert run("detect", "random.csv", "--check")[0] == 4


def test_control_codes_and_formulas_in_labels_are_escaped(run):
    sample = bs.Model(1000, 2, mean_degree=15).sample(3, rng=0)
    names = np.array([f"v{index}" for index in range(1000)], object)
    names[sample.bots] = unsafe_labels = ["=cmd|'/c calc'!A1", "\x1b[2J\u202e[red]\n", "$\\frac{$"]
    bs.write(names[sample.graph.edges()], "a.csv")
    status, out, _ = run("detect", "a.csv", "--scores", "s.csv", "--plot", "a.svg")
    assert status == 0
    assert out.replace("\n", "").isprintable()
    assert r"\x1b[2J\u202e[red]\n" in out
    with Path("s.csv").open(newline="") as scores:
        rows = list(csv.DictReader(scores))
    assert (len(rows), {row["label"] for row in rows[:3]}) == (
        1000,
        {"'" + unsafe_labels[0], r"\x1b[2J\u202e[red]\n", unsafe_labels[2]},
    )
    run("detect", "a.csv", "--scores", "s.parquet", "--exclude", "v1")
    table = pyarrow.parquet.read_table("s.parquet").to_pylist()
    assert {row["label"] for row in table if row["suspect"]} == set(unsafe_labels)
    assert table[-1] == {
        "label": "v1",
        "degree": 0,
        "score": None,
        "suspect": False,
        "excluded": True,
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "required"),
        ("detect absent.csv", "absent.csv: No such file"),
        ("detect bad.csv", "bad.csv: line 3"),
        ("detect ok.csv --alpha 2", "alpha"),
        ("detect ok.csv --dimension x", "--dimension"),
        ("detect ok.csv --encoding klingon", "encoding"),
        ("detect ok.csv --source nope", "the columns are"),
        ("detect ok.csv --scores ok.csv", "also an input"),
        ("detect ok.csv --scores no/such.csv", "directory no does not exist"),
        ("detect ok.csv --scores s.xlsx", "extension .xlsx is not supported"),
        ("detect ok.csv --html r.html.gz", "extension .gz is not supported"),
        ("detect ok.csv --alerts a.parquet", "extension .parquet is not supported"),
        ("detect ok.csv --alerts - --json", "only one output"),
        ("detect ok.csv --baseline bad.csv --scores bad.csv", "also an input"),
        ("detect ok.csv --within-file absent", "No such file"),
        ("detect ok.csv --seed 1", "unrecognized arguments: --seed"),
        ("detect ok.csv --log-level loud", "--log-level"),
        ("detect ok.csv --top -1", "top"),
        ("detect ok.csv --state s --baseline ok.csv", "mutually exclusive"),
        ("detect ok.csv --days 3", "requires --state"),
        ("detect ok.csv --state s --days 0", "days"),
        ("detect ok.csv --baseline-end 2027-01-02", "require --baseline"),
        ("detect ok.csv --start yesterday", "start must be a time"),
        ("detect ok.csv --baseline ok.csv", "only the rows of FILE"),
        ("detect . --state s", "inside the input"),
        ("detect ok.csv --alerts /dev/full --html /dev/full", "/dev/full: No space"),
        ("ack 0123 --state s", "not a state directory"),
        ("ack 0123", "--state is required"),
        ("show 7 ok.csv", "not in the input"),
        ("show 7", "FILE or --state"),
        ("detect ok.csv --kinds worm --state s", "kinds must be"),
        ("related ok.csv", "--known"),
        ("related ok.csv --known 7", "none of the known"),
        ("drill ok.csv --kinds worm", "kinds"),
        ("sample a.xlsx -n 99 -d 2 --mean-degree 5", "extension .xlsx is not supported"),
        # /proc is unwritable even for root. The check must precede the hours-long run.
        ("study -n 1e5 -d 2 --mean-degree 5 --bots 1 --samples 1e6 -o /proc/t.csv", "/proc/t.csv"),
        ("detect ok.csv --plot a.xyz", ".png"),
        ("detect ok.csv --null ok.csv", "not valid JSON"),
        ("detect ok.csv --exclude-file absent", "No such file"),
        ("detect ok.csv --threads 0", "--threads"),
        ("sample a.csv -n 1e9 -d 2 --mean-degree 1e6", "GiB of memory"),
        ("calibrate ok.csv -o a.json", "no model"),
        ("calibrate -o a.json", "specify either"),
        ("study -n 99 -d 2 --mean-degree 5 --bots 1 --samples 5", "at least 19"),
    ],
)
def test_bad_input_prints_one_line_and_writes_nothing(run, write_file, arguments, message):
    write_file("1,2\n2,3\n", "ok.csv"), write_file("1,2\n2,3\n4\n", "bad.csv")
    status, out, err = run(*arguments.split())
    assert (status, out, err.count("\n"), message in err) == (2, "", 1, True), err
    assert sorted(path.name for path in Path().iterdir()) == ["bad.csv", "ok.csv"]


def test_sample_calibrate_detect_and_distance(run):
    options = "-n 2e3 -d 2 --mean-degree 20 --bots 4 --seed 0"
    assert run("sample", "g.parquet", *options.split())[0] == 0
    assert run("calibrate", "g.parquet", "-o", "null.json", "--samples", 99, "--seed", 0)[0] == 0
    report = json.loads(run("detect", "g.parquet", "--null", "null.json", "--json")[1])
    assert {record["label"] for record in report["suspects"]} == set(
        Path("g.bots.txt").read_text().split()
    )
    assert (report["pvalue"], report["approximate"]) == (0.01, False)
    assert (
        json.loads(run("distance", "g.parquet", "--json")[1])["mean"]
        == bs.average_distance(bs.read("g.parquet")).mean
    )


def test_sample_derives_distinct_bots_file_names(run):
    for name in ("a.1.csv", "a.2.csv.gz", "a.3", "b.csv"):
        run("sample", name, "-n", 99, "-d", 2, "--mean-degree", 5, "--bots", 2)
    lists = sorted(path.name for path in Path().glob("*.txt"))
    assert lists == ["a.1.bots.txt", "a.2.bots.txt", "a.3.bots.txt", "b.bots.txt"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("- <&-", "standard input"), ("ok.csv >&-", "closed"), ("ok.csv >/dev/full", "No space")],
)
def test_closed_or_full_stream_prints_one_line(write_file, arguments, message):
    directory, line = (
        write_file("1,2\n2,3\n", "ok.csv").parent,
        f"{shlex.join(COMMAND)} detect {arguments}",
    )
    process = subprocess.run(line, shell=True, cwd=directory, capture_output=True, text=True)
    assert (process.returncode, process.stderr.count("\n"), message in process.stderr) == (
        2,
        1,
        True,
    )


@pytest.mark.parametrize("error_type", [bs.InputError, OSError, ImportError, MemoryError])
def test_input_and_environment_errors_exit_with_status_2(run, monkeypatch, error_type):
    monkeypatch.setattr(bs, "detect", Mock(side_effect=error_type("the message")))
    assert run("detect", EXAMPLE) == (2, "", "botsieve: the message\n")


@pytest.mark.parametrize("error_type", [ValueError, KeyError])
def test_internal_error_propagates(run, monkeypatch, error_type):
    monkeypatch.setattr(bs, "detect", Mock(side_effect=error_type("defect")))
    with pytest.raises(error_type, match="defect"):
        run("detect", EXAMPLE)


def test_log_level_enables_logging_on_stderr():
    command = [*COMMAND, "detect", EXAMPLE, "--json", "--log-level", "INFO"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    vertex_count = json.loads(process.stdout)["input"]["vertices"]
    assert f"INFO botsieve.cli.inputs: read {vertex_count} vertices" in process.stderr


def test_alerts_on_stdout_replace_text_report():
    process = subprocess.run([*COMMAND, "detect", EXAMPLE, "--alerts", "-"], capture_output=True)
    assert {json.loads(line)["botsieve"]["host"] for line in process.stdout.splitlines()} == BOTS


def test_allow_and_within_accept_labels_and_files(run, write_file):
    list_file = write_file("h0233 # ours\n# h0350 is no longer trusted\n", "known.txt")
    status, out, _ = run(
        "detect", EXAMPLE, "--allow", list_file, "--within", "h0233,h0350", "--json"
    )
    report = json.loads(out)
    assert (report["findings"][0]["members"], len(report["silenced"])) == (["h0350"], 5)
    assert run("detect", EXAMPLE, "--within-file", write_file("# none\n"), "--check")[0] == 4
    assert (status, run("detect", EXAMPLE, "--within", "mistyped.txt", "--check")[0]) == (0, 4)


def test_read_options_are_forwarded(run, write_file):
    rows = "".join(
        f"{index},{index % 3},{index % 5},web,{1772409600 + 60 * index}\n" for index in range(20)
    )
    path = write_file("n,a,b,app,ts\n" + rows)
    columns = "--source a --target 2 --service app --time ts --directed --two-sided --json"
    window = "--start 2026-03-02T00:05 --end 1772410140"
    summary = json.loads(run("detect", path, *columns.split(), *window.split())[1])["input"]
    assert (summary["start"], summary["end"]) == ("2026-03-02T00:05:00Z", "2026-03-02T00:08:00Z")
    assert (summary["vertices"], summary["edges"]) == (7, 4)


@pytest.mark.parametrize(
    ("arguments", "hours"),
    [
        ("logs --baseline logs --start 2026-03-02T02:00", [0, 1]),
        ("logs --baseline logs --start 2026-03-02T02:00 --baseline-start 2026-03-02T01:00", [1]),
        ("logs --baseline logs --start 2026-03-02T02:00 --baseline-end 2026-03-02T01:00", [0]),
        ("logs/2.csv --baseline logs", [0, 1]),
        ("logs/2.csv --baseline logs/*.csv", [0, 1]),
        ("logs/2.csv --baseline logs/0.csv --baseline logs/1.csv --end 2026-03-03", [0, 1]),
    ],
)
def test_baseline_excludes_analyzed_rows(run, monkeypatch, arguments, hours):
    Path("logs").mkdir()
    for hour in range(3):
        Path(f"logs/{hour}.csv").write_text(f"src,dst,time\n9,{hour},2026-03-02T0{hour}:30:00Z\n")
    monkeypatch.setattr(bs, "detect", detect := Mock(wraps=bs.detect))
    assert run("detect", *arguments.split())[0] == 0
    [graph], options = detect.call_args
    assert (graph.labels.tolist(), options["baseline"].labels.tolist()) == ([2, 9], [*hours, 9])
    assert "also an input" in run("detect", *arguments.split(), "--scores", "logs/1.csv")[2]


def test_baseline_directory_ends_where_the_input_starts(run, monkeypatch):
    Path("logs").mkdir()
    for hour in range(3):
        Path(f"logs/{hour}.csv").write_text(f"src,dst,time\n9,{hour},2026-03-02T0{hour}:30:00Z\n")
    monkeypatch.setattr(bs, "detect", detect := Mock(wraps=bs.detect))
    assert run("detect", "logs/1.csv", "--baseline", "logs")[0] == 0
    assert detect.call_args.kwargs["baseline"].labels.tolist() == [0, 9]


def test_failed_run_commits_neither_state_nor_outputs(run):
    options = "--state", "state", "--html", "page.html", "--alerts", "alerts.jsonl"
    assert run("detect", FLOW_LOG, *options, "--end", "2026-03-02T09:00")[0] == 0
    index = Path("state/state.json").read_bytes()
    status, _, err = run("detect", FLOW_LOG, *options[:4], "--alerts", "/dev/full")
    assert (status, "/dev/full" in err) == (2, True)
    assert Path("state/state.json").read_bytes() == index
    assert "no result" in Path("page.html").read_text()
    assert run("detect", FLOW_LOG, *options, "--scores", "/dev/full")[0] == 2
    assert sorted(path.name for path in Path().iterdir()) == ["state"]


def test_show_marks_new_contacts(run, write_file):
    header = "id.orig_h,id.resp_h,id.resp_p,proto\n"
    write_file(f"{header}10.0.0.1,10.0.0.2,22,tcp\n", "old.csv")
    rows = "10.0.0.1,10.0.0.2,22,tcp\n10.0.0.1,10.0.0.2,445,tcp\n10.0.0.3,10.0.0.1,22,tcp\n"
    write_file(f"{header}{rows}10.0.0.3,10.0.0.2,22,tcp\n", "new.csv")
    run("detect", "old.csv", "--state", "state")
    for earlier in (["--baseline", "old.csv"], ["--state", "state"]):
        summary = json.loads(run("show", "10.0.0.1", "new.csv", *earlier, "--json")[1])
        assert {(x["source"], x["service"]): x["new"] for x in summary["contacts"]} == {
            ("10.0.0.1", "tcp/22"): False,
            ("10.0.0.1", "tcp/445"): True,
            ("10.0.0.3", "tcp/22"): True,
        }
    run("detect", "new.csv", "--state", "state")
    out = run("show", "10.0.0.1", "--state", "state")[1]
    assert out.startswith("10.0.0.1: 2 outgoing contacts (1 new), 1 incoming")
    assert run("related", "--state", "state", "--known", "10.0.0.1")[0] == 0


def test_state_tracks_finding_across_runs(run):
    def detect_window(*window):
        options = "--state state --days 3 --within 10.1.0.0/16 --json"
        return json.loads(run("detect", FLOW_LOG, *options.split(), *window)[1])["findings"]

    [first], [second] = (
        detect_window("--end", "2026-03-02T15:30"),
        detect_window("--start", "2026-03-02T15:30"),
    )
    assert (first["ongoing"], second["ongoing"], second["id"]) == (False, True, first["id"])


def test_distance_samples_sources_if_exact_search_is_slow(run, monkeypatch):
    monkeypatch.setattr("botsieve.measures.distances._WORK_PER_THREAD_HOUR", 1)
    assert "standard error" in run("distance", EXAMPLE)[1]
    assert "(exact)" in run("distance", EXAMPLE, "--exact")[1]


def test_study_writes_table_and_plot(run):
    grid = "-n 300 -d 2 3 --mean-degree 8 --bots 3 --samples 19 -o t.csv --plot t.pdf"
    status, out, err = run("study", *grid.split())
    assert (status, err, len(out.splitlines())) == (
        0,
        "",
        len(Path("t.csv").read_text().splitlines()),
    )
    assert Path("t.pdf").read_bytes().startswith(b"%PDF")


def test_study_defaults_to_detect_for_other_kinds(run):
    grid = "-n 300 -d 2 --mean-degree 8 --bots 2 --samples 2 --kind added --links 20 --plot t.png"
    status, out, err = run("study", *grid.split())
    assert (status, err, out.splitlines()[1].split()[5:7]) == (0, "", ["detect", "shipped"])


def test_related_ranks_remaining_bots_first(run, write_file):
    sample = bs.plant(
        bs.Model(600, 2, mean_degree=10).sample(rng=0).graph, 20, kind="shared", rng=0
    )
    bs.write(sample.graph, "g.csv")
    first, second, third, *others = map(str, sample.bots)
    known = [
        "--known",
        f"{first},{second}",
        "--known-file",
        write_file(f"{third} # seen", "known.txt"),
    ]
    related = json.loads(run("related", "g.csv", *known, "--json")[1])["related"]
    assert {record["label"] for record in related[: len(others)]} == set(others)


def test_drill_matches_python_api(run):
    bs.write(bs.Model(300, 2, mean_degree=10).sample(rng=0).graph, "g.csv")
    options = "--kinds added --trials 1 -o t.csv --plot t.png --json"
    status, out, err = run("drill", "g.csv", *options.split())
    expected = bs.drill(bs.read("g.csv"), kinds="added", trials=1, rng=0).table.to_pylist()
    assert (status, err, json.loads(out)["rows"]) == (0, "", expected)
    assert len(Path("t.csv").read_text().splitlines()) == 1 + len(expected)
    assert Path("t.png").read_bytes().startswith(b"\x89PNG")


def test_progress_bar_is_shown_on_terminal(tmp_path):
    controller, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    arguments = "calibrate -n 5000 -d 3 --mean-degree 9 --samples 1e6 -o null.json"
    with subprocess.Popen([*COMMAND, *arguments.split()], stderr=terminal, cwd=tmp_path) as process:
        os.close(terminal)
        output = os.read(controller, 1000)
        process.kill()
    os.close(controller)
    assert re.search(rb"calibrating.*/1000000 \[.*<", output)


@pytest.mark.parametrize("option", ["--help", "--version"])
def test_help_imports_no_numeric_libraries(option):
    script = """
        import atexit, sys
        from botsieve.cli import main
        atexit.register(lambda: print({"numpy", "scipy", "pyarrow"} & set(sys.modules)))
        main(sys.argv[1:])
    """
    assert run_python(script, option).endswith("set()\n")


def test_nightly_example_exit_status_and_report(tmp_path):
    def run_job(*paths):
        script = ROOT / "examples" / "nightly.py"
        return subprocess.run(
            [sys.executable, script, tmp_path, *paths], capture_output=True, text=True
        )

    process = run_job(EXAMPLE)
    assert (process.returncode, json.loads((tmp_path / "report.json").read_text())["verdict"]) == (
        3,
        "botnet",
    )
    (tmp_path / "known.txt").write_text("\n".join(BOTS))
    assert run_job(EXAMPLE).returncode == 0
    assert run_job(tmp_path / "absent.csv").returncode == 2
    assert not (tmp_path / "report.json").exists()
