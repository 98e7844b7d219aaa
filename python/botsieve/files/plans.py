"""Assign roles to a table's columns, from their names and the options."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from botsieve._support.errors import InputError

from .columns import (
    are_two_sided,
    find_endpoint_pairs,
    find_named_columns,
    match_layout,
    normalize_names,
    resolve_column,
    select_endpoint_columns,
)
from .layouts import DEFAULT_COLUMN_NAMES, ROLES, CompiledRewrite, LogLayout, Orientation
from .options import ReadOptions, format_option

_DIRECTED_ROLES = {"time", "target_port", "source_port", "protocol", "service"}
# Azure's column for whether a row begins, continues or ends a connection.
_EVENT_NAMES = {"flowstate"}
# The column names of the roles that only a known layout has.
_LAYOUT_ROLE_NAMES = {
    # The interface or end that logged a row. A log with such a column may repeat each flow.
    "observer": "interfaceid reporter tgwattachmentid",
    # A list of times, as in a stored table of contacts.
    "timing": "timing",
}


@dataclass(frozen=True)
class RowRules:
    """How the reducer interprets rows. The Rust `RowRules` documents the fields."""

    orientation: Orientation = Orientation.INITIATOR
    verbatim_ids: bool = False
    dash_is_empty: bool = False
    has_non_ip_rows: bool = False
    requires_times: bool = False
    window: tuple[int, int] | None = None
    duration_unit: float = 1.0
    repeats_connections: bool = False
    rewrites: tuple[CompiledRewrite, ...] = ()


@dataclass(frozen=True)
class ColumnPlan:
    names: Sequence[str]
    column_indices: Mapping[str, int]
    """The column index of each role that has a column."""
    layout: LogLayout | None = None
    rules: RowRules = field(default_factory=RowRules)
    directed: bool = False
    two_sided: bool = False
    is_guess: bool = False
    """Whether the endpoints were guessed, rather than given or found by name."""
    has_ports: bool = False
    """Whether the endpoint cells include ports, as in 10.0.0.1:443."""

    @property
    def endpoint_indices(self) -> tuple[int, int]:
        return self.column_indices["source"], self.column_indices["target"]

    @property
    def columns(self) -> tuple[str, str]:
        return self.names[self.endpoint_indices[0]], self.names[self.endpoint_indices[1]]

    @property
    def is_plain(self) -> bool:
        """Whether only the two ids of a row are used."""
        return len(self.column_indices) == 2 and self.layout is None and not self.has_ports

    @property
    def indices_by_role(self) -> list[int | None]:
        return [self.column_indices.get(role) for role in ROLES]


def plan_columns(
    names: Sequence[str],
    options: ReadOptions,
    endpoints: tuple[int, int] | None = None,
    *,
    verbatim_ids: bool = False,
) -> ColumnPlan:
    """Plan how to read the columns `names`.

    `endpoints` are the source and target indices, if already known. With `verbatim_ids`, ids are
    not normalized.
    """
    endpoints = endpoints or select_endpoint_columns(names, options.source, options.target)
    normalized, pairs = (
        normalize_names(names),
        find_endpoint_pairs(names, allow_single_letters=True),
    )
    layout = match_layout(normalized)
    names_by_role = _LAYOUT_ROLE_NAMES | layout.names_by_role if layout else DEFAULT_COLUMN_NAMES
    if is_swapped := endpoints[::-1] in pairs:
        # With the endpoints swapped, ports and outcomes would be attributed to the wrong host.
        names_by_role = {role: names_by_role[role] for role in ("time", "day")}
    column_indices = {"source": endpoints[0], "target": endpoints[1]}
    for role, candidates in names_by_role.items():
        matches = [
            index for index in find_named_columns(normalized, candidates) if index not in endpoints
        ]
        if matches and role not in column_indices:
            column_indices |= zip(_list_role_chain(role), matches, strict=False)
        elif matches and getattr(options, role) is None:
            column_indices[f"fallback_{role}"] = matches[0]
    if "target_port" in column_indices:
        column_indices.pop("service", None)
    for role, index in _resolve_chosen_columns(names, options, column_indices).items():
        _remove_role(column_indices, role)
        column_indices[role] = index
    if options.service is not None and column_indices["service"] == column_indices.get(
        "target_port"
    ):
        del column_indices["service"]
    elif options.service is not None:
        _remove_role(column_indices, "target_port")
    if options.window and "time" not in column_indices:
        raise InputError(
            f"start and end require a time column; select one with {format_option('time')}"
        )

    is_flow_log = layout is not None and (
        layout.orientation is Orientation.INITIATOR or len(names) > 2
    )
    directed = options.directed
    if directed is None:
        directed = is_flow_log or not _DIRECTED_ROLES.isdisjoint(column_indices)
        directed |= bool(options.columns) or normalized[endpoints[0]].startswith("follower")
    if not directed:
        # The protocol identifies a log's status records.
        kept_roles = ["source", "target", "fallback_source", "fallback_target"]
        kept_roles += ["protocol"] * bool(layout)
        kept_roles += [role for role in column_indices if role.startswith("operand")]
        kept_roles += [*_list_role_chain("time"), "day"] * bool(options.window)
        column_indices = {
            role: index for role, index in column_indices.items() if role in kept_roles
        }
    two_sided = options.two_sided
    if two_sided is None:
        two_sided = are_two_sided(names[endpoints[0]], names[endpoints[1]])
    # Without the source port, replies cannot be distinguished from requests.
    has_ports = "source_port" in column_indices or "target_port" not in column_indices
    orientation = layout.orientation if layout else Orientation.UNKNOWN
    rules = RowRules(
        orientation if directed and has_ports and not two_sided else Orientation.INITIATOR,
        verbatim_ids=verbatim_ids,
        dash_is_empty=layout is not None and not verbatim_ids,
        has_non_ip_rows=layout is not None and layout.has_non_ip_rows,
        requires_times=options.time is not None,
        window=options.window,
        duration_unit=layout.duration_unit if layout else 1.0,
        repeats_connections=layout is not None
        and (
            layout.repeats_connections
            or orientation is Orientation.SENDER
            or not _EVENT_NAMES.isdisjoint(normalized)
            or "direction" in column_indices
        ),
        rewrites=layout.compile_rewrites(column_indices) if layout and not is_swapped else (),
    )
    is_guess = not pairs and options.source is None and options.target is None
    return ColumnPlan(names, column_indices, layout, rules, directed, two_sided, is_guess)


def _list_role_chain(role: str) -> list[str]:
    """Return `role` and its fallbacks. A row uses the first of their columns that has a value."""
    return [
        role,
        *(name for name in (f"fallback_{role}", f"second_fallback_{role}") if name in ROLES),
    ]


def _remove_role(column_indices: dict[str, int], role: str) -> None:
    for name in _list_role_chain(role):
        column_indices.pop(name, None)


def remove_unused_fallbacks(plan: ColumnPlan, complete_names: Collection[str]) -> ColumnPlan:
    """Return `plan` without the fallbacks of the columns that have a value in every row."""
    if plan.rules.rewrites or plan.layout is None:
        return plan
    unused_roles = {
        fallback
        for role, index in plan.column_indices.items()
        if plan.names[index] in complete_names
        for fallback in _list_role_chain(role)[1:]
    }
    kept = {role: index for role, index in plan.column_indices.items() if role not in unused_roles}
    return replace(plan, column_indices=kept)


def enable_inline_ports(plan: ColumnPlan, options: ReadOptions) -> ColumnPlan:
    directed = options.directed is not False
    orientation = plan.layout.orientation if plan.layout else Orientation.UNKNOWN
    rules = replace(plan.rules, orientation=orientation if directed else Orientation.INITIATOR)
    return replace(plan, rules=rules, directed=directed, has_ports=True)


def _resolve_chosen_columns(
    names: Sequence[str], options: ReadOptions, column_indices: Mapping[str, int]
) -> dict[str, int]:
    choices = {"time": options.time, "service": options.service, **dict(options.columns or ())}
    matches = {role: resolve_column(names, role, choice) for role, choice in choices.items()}
    for role, index in matches.items():
        if index in (column_indices["source"], column_indices["target"]):
            raise InputError(f"{role}={choices[role]!r} is the same column as an endpoint")
    return {role: index for role, index in matches.items() if index is not None}
