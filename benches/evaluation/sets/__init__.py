"""The evaluation sets. Each module has `generate_cases(data_directory)`."""

from functools import partial

from ..hospital import Hospital
from . import (
    baseline,
    beacons,
    campus,
    captures,
    company,
    families,
    model,
    networks,
    office,
    planted,
    ratings,
    related,
    scenarios,
    shapes,
    windows,
)

SETS = {
    "captures": captures.generate_cases,
    "campus": campus.generate_cases,
    "beacons": beacons.generate_cases,
    "scenarios": scenarios.generate_cases,
    "company": company.generate_cases,
    "hospital": partial(company.generate_cases, simulator=Hospital),
    "office": office.generate_cases,
    "networks": networks.generate_cases,
    "planted": planted.generate_cases,
    "shapes": shapes.generate_cases,
    "baseline": baseline.generate_cases,
    "related": related.generate_cases,
    "windows": windows.generate_cases,
    "model": model.generate_cases,
    "families": families.generate_cases,
    "ratings": ratings.generate_cases,
}
SIMULATED_SETS = ("beacons", "company", "hospital", "office", "windows", "model", "families")
"""The sets that have cases without a data directory."""
