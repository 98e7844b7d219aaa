"""The known log formats. To add one, add a `LogLayout` to the module for its kind of source."""

from . import agents, clouds, collectors, firewalls, schemas, sensors
from .headerless import AWS_ROW_PATTERN, HEADERLESS_LAYOUTS
from .layout import LogLayout, Orientation
from .rewrites import CompiledRewrite
from .roles import DEFAULT_COLUMN_NAMES, ROLES

__all__ = [
    "AWS_ROW_PATTERN",
    "DEFAULT_COLUMN_NAMES",
    "HEADERLESS_LAYOUTS",
    "LAYOUTS",
    "ROLES",
    "CompiledRewrite",
    "LogLayout",
    "Orientation",
]

# The first match wins, so a layout precedes any more general one with the same endpoint names.
LAYOUTS: tuple[LogLayout, ...] = tuple(
    layout
    for module in (firewalls, agents, collectors, sensors, clouds, schemas)
    for layout in module.LAYOUTS
)
