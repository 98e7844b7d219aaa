"""Runs docs/walkthroughs.md. `python tests/test_walkthroughs.py` updates the output shown there."""

import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "walkthroughs.md"
STEP = re.compile(r"(?m)^\$ (.*)\n((?:(?!\$ |```).*\n)*)")
FACTS = re.compile(r"Verdict: \w+|\d+ suspects?|status \d|\d+\.\d+\.\d+\.\d+|(?:tcp|udp)/\d+")


def run_command(command, directory):
    script = f'botsieve() {{ {shlex.quote(sys.executable)} -m botsieve "$@"; }}; {command}'
    arguments = ["bash", "-o", "pipefail", "-c", script]
    process = subprocess.run(arguments, cwd=directory, capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (0, ""), command
    return process.stdout


def test_analyst_commands(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for command, expected in STEP.findall(PAGE.read_text()):
        assert set(FACTS.findall(run_command(command, tmp_path))) == set(FACTS.findall(expected)), (
            command
        )
    assert "10.1.2.100" in (tmp_path / "report.html").read_text()
    assert len((tmp_path / "alerts.jsonl").read_text().splitlines()) == 4


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "examples").symlink_to(ROOT / "examples")
        PAGE.write_text(
            STEP.sub(lambda x: f"$ {x[1]}\n{run_command(x[1], directory)}", PAGE.read_text())
        )
