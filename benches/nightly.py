"""The time of one `watch` run: on a large log beside DuckDB, and as its state grows.

    python benches/nightly.py DIRECTORY [large] [growth] [--rows 5e6]

The large night and a week of state are generated in DIRECTORY on the first run.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
from company import DAY, START, Company
from evaluation.enterprise import Enterprise
from logs import (
    CONTACTS_PER_WORKSTATION,
    KEY_COLUMNS,
    ROWS_PER_CONTACT,
    build_zeek_rows,
    format_zeek_text,
    run_job,
)
from tables import start_table

import botsieve as bs

STORED_NIGHT_COUNT, ROUND_COUNT = 7, 3
KEPT_NIGHT_COUNTS = (1, 3, 7, 14, 28)


def generate_nights(directory, row_count):
    """Write the last night as a log, and the others as the state of botsieve and of DuckDB."""
    company, contacts = Company(row_count // ROWS_PER_CONTACT // CONTACTS_PER_WORKSTATION), []
    for day in range(STORED_NIGHT_COUNT + 1):
        flows, rng = pl.from_arrow(company.generate_flows(day)), np.random.default_rng(day)
        times = START + DAY * (day + np.sort(rng.random(row_count)))
        rows = build_zeek_rows(flows[rng.permutation(row_count) % len(flows)], times, rng)
        if day < STORED_NIGHT_COUNT:
            bs.watch(rows, directory / "state", allow=company.high_fanout_hosts)
            contacts.append(rows.select(KEY_COLUMNS).unique())
    pl.concat(contacts).unique().write_parquet(directory / "contacts.parquet")
    (directory / "conn.log").write_bytes(b"".join(format_zeek_text(rows)))


def run_watch(directory):
    with tempfile.TemporaryDirectory(dir=directory) as state:
        shutil.copytree(directory / "state", state, dirs_exist_ok=True)
        statement = (
            f"graph = read({str(directory / 'conn.log')!r})\n"
            "read_measurements = [time.perf_counter() - start, get_peak_megabytes()]\n"
            "contact_count = len(graph.contact_table)\n"
            f"watch(graph, {state!r})"
        )
        return run_job("from botsieve import read, watch", statement)


def run_anti_join(directory):
    """Group the night's rows, and count each source's contacts that the week lacks."""
    with (directory / "conn.log").open() as file:
        names = [next(file), next(file)][1].split()[1:]
    types = {"ts": "double", "id.resp_p": "integer"}
    columns = {name: types.get(name, "varchar") for name in names}
    options = f"delim='\t', skip=2, header=false, auto_detect=false, columns={columns}"
    keys = ", ".join(f'"{key}"' for key in KEY_COLUMNS)
    query = (
        f'create table new as select "id.orig_h", count(*) from (select {keys}, min(ts), max(ts),'
        f" count(*), bool_or(conn_state = 'SF') from read_csv('{directory}/conn.log', {options})"
        f" group by all) anti join '{directory}/contacts.parquet' using ({keys}) group by all"
    )
    statement = f"contact_count = duckdb.execute({query!r}).fetchone()[0]"
    return run_job("import duckdb; duckdb.sql('set enable_progress_bar = false')", statement)


def compare_with_duckdb(directory):
    rounds = [[run_watch(directory), run_anti_join(directory)] for _ in range(ROUND_COUNT)]
    ours, theirs = (sorted(runs)[ROUND_COUNT // 2] for runs in zip(*rounds, strict=True))
    print_row = start_table("Contacts", "watch", "Of that, reading", "DuckDB", "Speedup")
    cells = ours.format_total(), ours.format_read(), theirs.format_total()
    print_row(f"{ours.contact_count:,}", *cells, f"{theirs.seconds / ours.seconds:.1f}x")


def measure_growth():
    """Time `watch` and `detect` on the same rows, which are a workday of the simulated company."""
    company, last_day = Enterprise(seed=4), 35
    print_row = start_table("Nights kept", "watch", "detect", "Ratio")
    frame = company.generate_day(last_day).frame
    for night_count in KEPT_NIGHT_COUNTS:
        with tempfile.TemporaryDirectory() as state:
            for log in map(company.generate_day, range(last_day - night_count, last_day)):
                bs.watch(log.frame, state, days=last_day, allow=log.expected_scanners)
            rounds = []
            for _ in range(ROUND_COUNT):
                start = time.perf_counter()
                bs.watch(frame, state, days=last_day)
                middle = time.perf_counter()
                bs.detect(frame)
                rounds.append((middle - start, time.perf_counter() - middle))
        watch_seconds, detect_seconds = map(median, zip(*rounds, strict=True))
        cells = (f"{seconds:.2f} s" for seconds in (watch_seconds, detect_seconds))
        print_row(night_count, *cells, f"{watch_seconds / detect_seconds:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("parts", nargs="*", default=["large", "growth"])
    parser.add_argument("--rows", type=float, default=5e6)
    options = parser.parse_args()
    if "large" in options.parts:
        directory = options.directory / f"nights-{int(options.rows)}"
        if not (directory / "conn.log").exists():
            generate_nights(directory, int(options.rows))
        compare_with_duckdb(directory)
    if "growth" in options.parts:
        measure_growth()


if __name__ == "__main__":
    main()
