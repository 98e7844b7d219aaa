"""The parts of a reason that do not come from the metrics."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Subject:
    """All text is escaped."""

    name: str
    """The label of the strongest member."""
    member_count: int
    targets: str
    """Such as "a, b, c and 2 more", or empty."""
    on_service: str
    """Such as " on tcp/445", or empty."""

    @property
    def who(self) -> str:
        return self.name if self.member_count == 1 else f"{self.member_count:,} hosts"


type Formatter = Callable[[Subject, Mapping[str, Any]], str]
"""Takes the metrics of the strongest member, or of the whole group."""
