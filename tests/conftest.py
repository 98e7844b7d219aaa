import os

import pytest
from hypothesis import HealthCheck, settings
from log_formats import generate_flows

from botsieve import _core

# Seeded and quick by default; BOTSIEVE_FUZZ=<examples> runs that many random examples.
_FUZZ_EXAMPLES = int(os.environ.get("BOTSIEVE_FUZZ", "0"))
settings.register_profile(
    "botsieve",
    max_examples=_FUZZ_EXAMPLES or 60,
    derandomize=not _FUZZ_EXAMPLES,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("botsieve")


@pytest.fixture(params=_core.list_cpu_levels())
def cpu(request, monkeypatch):
    monkeypatch.setenv("BOTSIEVE_CPU", request.param)


@pytest.fixture(scope="session")
def flows():
    return generate_flows()


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes text or bytes to a temporary file and returns its path."""

    def write_file(content, name="edges.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file
