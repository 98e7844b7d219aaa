"""The description of one log format."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from botsieve import _core

from .rewrites import CompiledRewrite, Rewrite, compile_rewrite, select_applicable
from .roles import DEFAULT_COLUMN_NAMES, ROLES

Orientation = _core.ingest.Orientation


@dataclass(frozen=True)
class LogLayout:
    """A known log format. In all of them, `-` is an empty field."""

    name: str
    orientation: Orientation
    """Which host is the source. With `SENDER`, each direction has its own row."""
    columns: Mapping[str, str]
    """Column names by role, which override `DEFAULT_COLUMN_NAMES`.

    A key that is not a role names a column that only `rewrites` read.
    """
    marker_names: str = ""
    """If not empty, the log must have a column with one of these names."""
    has_non_ip_rows: bool = False
    """Whether the format includes rows without two IP hosts."""
    footer: bytes | None = None
    """A pattern for the lines that follow the data."""
    duration_unit: float = 1.0
    """Seconds per unit of the `duration` column."""
    repeats_connections: bool = False
    """Whether a connection may have several rows, other than one for each direction."""
    rewrites: Sequence[Rewrite] = ()
    """Applied to each row, in order."""

    @cached_property
    def _operand_roles(self) -> dict[str, str]:
        keys = (key for key in self.columns if key not in ROLES)
        return {key: f"operand{index}" for index, key in enumerate(keys)}

    @cached_property
    def names_by_role(self) -> dict[str, str]:
        """The space-separated column names of every role, in order of preference."""
        names = {self._operand_roles.get(key, key): names for key, names in self.columns.items()}
        return DEFAULT_COLUMN_NAMES | names

    def compile_rewrites(self, roles: Collection[str]) -> tuple[CompiledRewrite, ...]:
        """Return the reducer's rewrites for a table that has columns for `roles`."""
        compiled = [compile_rewrite(rewrite, self._operand_roles) for rewrite in self.rewrites]
        return select_applicable(compiled, roles)


def parse_roles(spec: str) -> dict[str, str]:
    """Parse `spec`, such as "source: sa srcaddr; target: da", into column names by role."""
    pairs = (part.split(":") for part in spec.split(";"))
    return {role.strip(): names for role, names in pairs}
