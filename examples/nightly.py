"""A nightly job: `python nightly.py DIRECTORY LOG...`.

It compares the logs with the earlier runs in DIRECTORY/state, excludes the hosts in
DIRECTORY/known.txt, and writes DIRECTORY/report.json. The exit status is 0 for clean, 2 for bad
input, 3 for a botnet and 4 for inconclusive.
"""

import sys
from pathlib import Path

import botsieve as bs

directory, log_paths = Path(sys.argv[1]), sys.argv[2:]
exclusion_path = directory / "known.txt"
report_path = directory / "report.json"
temporary_path = directory / "report.part"
try:
    # Remove the previous report first, so that a failed run leaves no stale verdict.
    report_path.unlink(missing_ok=True)
    exclude = exclusion_path if exclusion_path.exists() else ()
    report = bs.watch(bs.read(log_paths), directory / "state", exclude=exclude)
    temporary_path.write_text(report.to_json(), encoding="utf-8")
    temporary_path.replace(report_path)
except (bs.InputError, OSError, MemoryError) as error:
    print(f"no verdict: {error}", file=sys.stderr)
    sys.exit(2)
print(report, file=sys.stderr)
sys.exit({"clean": 0, "botnet": 3, "inconclusive": 4}[report.verdict])
