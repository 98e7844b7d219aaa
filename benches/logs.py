"""From a flow log to a verdict, against DuckDB and Polars only grouping it into contacts.

    python benches/logs.py DIRECTORY [compare] [memory] [stream] [--rows 1e7]

The logs are generated in DIRECTORY on the first run, and take 6 GB. Each job runs in its own
process. Its time excludes the imports, and its memory is the peak of the whole process.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow.parquet
from company import HOUR, START, Company
from isal import igzip
from tables import start_table

CONTACTS_PER_WORKSTATION, ROWS_PER_CONTACT, HOUR_COUNT, SITE_COUNT = 54, 10, 24, 10
TIMEOUT_SECONDS = 180
KEY_COLUMNS = ["id.orig_h", "id.resp_h", "proto", "id.resp_p"]

JOB_TEMPLATE = """
import json, re, time
{imports}
def get_peak_megabytes():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024 / 1e6
read_measurements = []
start, cpu_start = time.perf_counter(), time.process_time()
{statement}
seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
print(json.dumps([seconds, cpu_seconds, get_peak_megabytes(), contact_count, *read_measurements]))
"""
BOTSIEVE_TEMPLATE = """
graph = read({path!r})
read_measurements = [time.perf_counter() - start, get_peak_megabytes()]
contact_count = len(graph.contact_table)
detect(graph)
"""


class Measurement(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    contact_count: int
    read_seconds: float = 0.0
    read_peak_megabytes: float = 0.0

    def format_total(self):
        return f"{self.seconds:.2f} s, {self.peak_megabytes:,.0f} MB"

    def format_read(self):
        return f"{self.read_seconds:.2f} s, {self.read_peak_megabytes:,.0f} MB"


def build_zeek_rows(flows, times, rng):
    """Return `flows` with all twenty columns of a conn.log."""
    row_count, is_answered = len(flows), pl.col("state") == "SF"

    def sample_integers(low, high):
        return pl.Series(rng.integers(low, high, row_count))

    def select_if_answered(value, otherwise):
        return pl.when(is_answered).then(value).otherwise(otherwise)

    # For ICMP, Zeek's source port is the message type, and 8 is an echo request.
    is_icmp = pl.col("proto") == "icmp"
    source_ports = pl.when(is_icmp).then(8).otherwise(sample_integers(32768, 61000))
    return flows.select(
        ts=pl.Series(times.round(6)),
        uid="C" + sample_integers(10**16, 10**17).cast(pl.String),
        **{"id.orig_h": "src", "id.orig_p": source_ports},
        **{"id.resp_h": "dst", "id.resp_p": "dst_port"},
        proto="proto",
        service=select_if_answered(pl.lit("ssl"), None),
        duration=select_if_answered(sample_integers(1, 10**7) / 1e6, None),
        orig_bytes=select_if_answered(sample_integers(40, 3000), None),
        resp_bytes=select_if_answered(sample_integers(40, 90_000), None),
        conn_state="state",
        local_orig=pl.lit("T"),
        missed_bytes=0,
        history=select_if_answered(pl.lit("ShADadFf"), pl.lit("S")),
        orig_pkts=sample_integers(1, 30),
        orig_ip_bytes=sample_integers(60, 4000),
        resp_pkts=select_if_answered(sample_integers(1, 70), 0),
        resp_ip_bytes=select_if_answered(sample_integers(60, 95_000), 0),
        tunnel_parents=pl.lit(None, pl.String),
    )


def format_zeek_text(rows):
    options = {"separator": "\t", "null_value": "-", "float_precision": 6}
    header = "#separator \\x09\n#fields\t" + "\t".join(rows.columns) + "\n"
    return header.encode(), rows.write_csv(include_header=False, **options).encode()


def generate_logs(directory, row_count):
    company = Company(row_count // ROWS_PER_CONTACT // CONTACTS_PER_WORKSTATION)
    flows, rng = pl.from_arrow(company.generate_flows()), np.random.default_rng(0)
    (directory / "hours").mkdir(parents=True, exist_ok=True)
    indices_by_hour = np.array_split(rng.permutation(row_count) % len(flows), HOUR_COUNT)
    parquet_writer = None
    with (
        (directory / "conn.log").open("wb") as text,
        (directory / "conn.jsonl").open("wb") as lines,
    ):
        for hour, indices in enumerate(indices_by_hour):
            times = START + HOUR * (hour + np.sort(rng.random(len(indices))))
            rows = build_zeek_rows(flows[indices], times, rng)
            header, body = format_zeek_text(rows)
            text.write(header * (hour == 0) + body)
            (directory / f"hours/conn.{hour:02}.log.gz").write_bytes(
                igzip.compress(header + body, 2)
            )
            rows.write_ndjson(lines)
            columns = rows.to_arrow()
            parquet_writer = parquet_writer or pyarrow.parquet.ParquetWriter(
                directory / "conn.parquet", columns.schema
            )
            parquet_writer.write_table(columns)
    parquet_writer.close()
    flows.write_parquet(directory / "flows.parquet")


def run_job(imports, statement, stdin=None, timeout=TIMEOUT_SECONDS):
    """Measure `statement`, which must set `contact_count`, in a new process."""
    command = [sys.executable, "-c", JOB_TEMPLATE.format(imports=imports, statement=statement)]
    return Measurement(*json.loads(subprocess.check_output(command, stdin=stdin, timeout=timeout)))


def run_botsieve(path, stdin=None):
    return run_job(
        "from botsieve import detect, read", BOTSIEVE_TEMPLATE.format(path=str(path)), stdin, None
    )


def run_duckdb(path, column_names):
    types = {"ts": "double", "id.resp_p": "integer"}
    columns = {name: types.get(name, "varchar") for name in column_names}
    options = f"delim='\t', skip=2, header=false, auto_detect=false, columns={columns}"
    text = f"read_csv('{path}', {options})"
    source = {".jsonl": f"read_ndjson('{path}')", ".parquet": f"'{path}'"}.get(path.suffix, text)
    keys = ", ".join(f'"{key}"' for key in KEY_COLUMNS)
    query = (
        f"create table contacts as select {keys}, min(ts), max(ts), count(*), "
        f"bool_or(conn_state = 'SF') from {source} group by all"
    )
    statement = f"contact_count = duckdb.execute({query!r}).fetchone()[0]"
    return run_job("import duckdb; duckdb.sql('set enable_progress_bar = false')", statement)


def run_polars(path, column_names):
    text = (
        f"scan_csv('{path}', separator='\\t', skip_rows=2, has_header=False, null_values='-', "
        f"new_columns={column_names})"
    )
    scans = {".jsonl": f"scan_ndjson('{path}')", ".parquet": f"scan_parquet('{path}')"}
    aggregates = "first=pl.min('ts'), last=pl.max('ts'), count=pl.len(), "
    aggregates += "answered=(pl.col('conn_state') == 'SF').any()"
    query = f"pl.{scans.get(path.suffix, text)}.group_by({KEY_COLUMNS}).agg({aggregates})"
    return run_job(
        "import polars as pl", f"contact_count = len({query}.collect(engine='streaming'))"
    )


def compare_libraries(directory, formats, round_count):
    """Run the libraries in alternation, and print each one's median over `round_count` runs."""
    column_names = pyarrow.parquet.read_schema(directory / "conn.parquet").names
    print_row = start_table(
        "Input", "botsieve", "Of that, reading", "CPU time", "DuckDB", "Polars", "Speedup"
    )
    for pattern in formats:
        path = directory / pattern
        # Warm the page cache, so that the first library is not slowed by disk reads.
        subprocess.run(["cat", *directory.glob(pattern)], stdout=subprocess.DEVNULL, check=True)
        rounds = [
            [run_botsieve(path), run_duckdb(path, column_names), run_polars(path, column_names)]
            for _ in range(round_count)
        ]
        ours, *peers = (sorted(runs)[round_count // 2] for runs in zip(*rounds, strict=True))
        assert all(peer.contact_count == ours.contact_count for peer in peers), (ours, peers)
        print_row(
            pattern,
            ours.format_total(),
            ours.format_read(),
            f"{ours.cpu_seconds:.2f} s",
            *(peer.format_total() for peer in peers),
            f"{min(peer.seconds for peer in peers) / ours.seconds:.1f}x",
        )


def run_piped(path, repeat_count):
    with subprocess.Popen(
        ["cat", *[path] * repeat_count], stdout=subprocess.PIPE, pipesize=1 << 20
    ) as source:
        return run_botsieve("-", source.stdout)


def measure_memory(path, row_count, repeat_counts):
    """Pipe the log at `path`, which has `row_count` rows, each of `repeat_counts` times."""
    print_row = start_table("Rows, through a pipe", "Contacts", "botsieve", "Of that, reading")
    for repeat_count in repeat_counts:
        result = run_piped(path, repeat_count)
        print_row(
            f"{repeat_count * row_count:,}",
            f"{result.contact_count:,}",
            result.format_total(),
            result.format_read(),
        )


def measure_stream(directory, repeat_count):
    """Stream a log of ten such companies, with a row for each contact, `repeat_count` times."""
    path, flows = directory / "sites.log", pl.read_parquet(directory / "flows.parquet")
    if not path.exists():
        rng = np.random.default_rng(0)
        with path.open("wb") as file:
            for site in range(SITE_COUNT):
                site_flows = flows.with_columns(
                    pl.col("src", "dst").str.replace(r"^10\.", f"{10 + site}.")
                )
                rows = build_zeek_rows(site_flows, flows["time"].to_numpy(), rng)
                header, body = format_zeek_text(rows.select("ts", *KEY_COLUMNS, "conn_state"))
                file.write(header + body)
    measure_memory(path, SITE_COUNT * len(flows), [repeat_count])


def main():
    formats = ["conn.log", "hours/*.gz", "conn.jsonl", "conn.parquet"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("parts", nargs="*", default=["compare", "memory"])
    parser.add_argument("--rows", type=float, default=1e7)
    parser.add_argument("--formats", nargs="+", default=formats, choices=formats)
    parser.add_argument("--rounds", type=int, default=5, help="of the comparison")
    parser.add_argument("--repeats", type=int, default=100, help="of the streamed log")
    options = parser.parse_args()
    row_count = int(options.rows)
    directory = options.directory / str(row_count)
    if not (directory / "flows.parquet").exists():
        generate_logs(directory, row_count)
    if "compare" in options.parts:
        compare_libraries(directory, options.formats, options.rounds)
    if "memory" in options.parts:
        measure_memory(directory / "conn.log", row_count, [1, 2, 4])
    if "stream" in options.parts:
        measure_stream(directory, options.repeats)


if __name__ == "__main__":
    main()
