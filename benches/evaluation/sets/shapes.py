"""Small, sparse, large and combined groups, planted in the public networks."""

from collections.abc import Iterator
from pathlib import Path

from ..cases import Case
from ..network_files import generate_planted_cases
from ..plantings import SHAPE_PLANTINGS


def generate_cases(data_directory: Path) -> Iterator[Case]:
    return generate_planted_cases(data_directory, SHAPE_PLANTINGS)
