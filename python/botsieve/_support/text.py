"""Formatting of user-supplied values for messages."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray


def escape_text(value: object, max_length: int = 80) -> str:
    """Truncate `value` to `max_length` characters, and escape the non-printable ones."""
    text = str(value)
    text = text if len(text) <= max_length else text[: max_length - 3] + "..."
    return "".join(
        character if character.isprintable() else repr(character)[1:-1] for character in text
    )


def format_count(count: int, singular: str, plural: str = "") -> str:
    """Format `count` with its noun, as in "1,200 hosts". `plural` defaults to `singular` + "s"."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def format_list(values: Sequence[Any] | NDArray[Any], max_items: int = 5) -> str:
    """Join the first `max_items` of `values`, as in "a, b and 3 more"."""
    text = ", ".join(map(escape_text, values[:max_items]))
    return text + f" and {len(values) - max_items:,} more" * (len(values) > max_items)


def format_service_suffix(service: str | None) -> str:
    """Return a suffix such as " on tcp/445", or "" if there is no `service`."""
    return f" on {escape_text(service, 40)}" if service else ""
