"""Conditional assignments to a row's cells, for formats in which one column qualifies another."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from .roles import ROLES

type _CompiledCondition = tuple[int, bool, bool, tuple[tuple[int, int], ...], tuple[str, ...]]
type _CompiledAssignment = tuple[int, str | tuple[int, ...] | None]
type CompiledRewrite = tuple[tuple[_CompiledCondition, ...], tuple[_CompiledAssignment, ...]]

START_TIME = "{time} - {duration}"
"""The value of `time` for a row that is logged at its end. The duration must be in seconds."""
_MAX_UNSIGNED = 2**64 - 1


@dataclass(frozen=True)
class Rewrite:
    """Simultaneous assignments to the rows that meet all the conditions.

    Both mappings have the keys of the layout's `columns`, or roles that have no column.
    """

    conditions: Mapping[str, str]
    """Space-separated alternatives for a cell's value.

    An alternative is text in any letter case, with an optional `*` at either end; an integer or a
    range such as `1..1023` or `1..`, where true is 1 and false is 0; or `-` for no value. After a
    leading `!`, a value must match none of the alternatives.
    """
    assignments: Mapping[str, str]
    """A literal, one or more references such as `{source}` to concatenate, or `START_TIME`."""


def compile_rewrite(rewrite: Rewrite, roles_by_key: Mapping[str, str]) -> CompiledRewrite:
    """Convert `rewrite` for the reducer. `roles_by_key` maps the keys that are not roles."""

    def get_index(key: str) -> int:
        return ROLES.index(roles_by_key.get(key, key))

    def compile_value(value: str) -> str | tuple[int, ...] | None:
        references = tuple(map(get_index, re.findall(r"\{(\w+)\}", value)))
        return None if value == START_TIME else references or value

    return (
        tuple(_compile_condition(get_index(key), text) for key, text in rewrite.conditions.items()),
        tuple((get_index(key), compile_value(value)) for key, value in rewrite.assignments.items()),
    )


def _compile_condition(role_index: int, text: str) -> _CompiledCondition:
    alternatives, ranges, patterns = text.removeprefix("!").split(), [], []
    for alternative in alternatives:
        if bounds := re.fullmatch(r"(\d+)(\.\.(\d*))?", alternative):
            high = bounds[3] if bounds[2] else bounds[1]
            ranges.append((int(bounds[1]), int(high or _MAX_UNSIGNED)))
        elif alternative != "-":
            patterns.append(alternative)
    is_negated = text.startswith("!")
    matches_unset = "-" in alternatives and not is_negated
    return role_index, matches_unset, is_negated, tuple(ranges), tuple(patterns)


def select_applicable(
    rewrites: Collection[CompiledRewrite], roles: Collection[str]
) -> tuple[CompiledRewrite, ...]:
    """Return those of `rewrites` that can match a row which has columns only for `roles`."""
    available, selected = set(map(ROLES.index, roles)), []
    available |= {ROLES.index(role.rpartition("fallback_")[2]) for role in roles}
    for conditions, assignments in rewrites:
        if all(index in available or matches_unset for index, matches_unset, *_ in conditions):
            selected.append((conditions, assignments))
            available.update(index for index, _ in assignments)
    return tuple(selected)
