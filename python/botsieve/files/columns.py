"""Select the endpoint columns of a table by name."""

import re
from collections.abc import Sequence
from functools import lru_cache

from botsieve._support.errors import InputError
from botsieve._support.text import escape_text

from .layouts import DEFAULT_COLUMN_NAMES, LAYOUTS, LogLayout
from .options import ColumnChoice, format_option

_ENDPOINT_WORDS = (
    ("src|source|orig|origin", "dst|dest|destination|target|tgt|trg|resp"),
    ("from", "to"),
    ("sender", "receiver|recipient"),
    ("client", "server"),
    ("caller", "callee"),
    ("follower", "followee|followed"),
)
_NOUN = "(?:ip|ipv4|ipv6|node|vertex|host|user|account)?(?:id|addr|address|name|h)?"
# `node1` and `user_a` require the noun, because a bare `u` or `a` could be data.
_ENDPOINT_SUFFIXES = (("1", "2"), ("a", "b"), ("u", "v"))
# The actor and object nouns of a two-sided graph, as in `user_id,item_id`.
_TWO_SIDED_PATTERNS = tuple(
    f"(?:{nouns})(?:id|name)?"
    for nouns in (
        "user|customer|reviewer|author|account|member|buyer|viewer|visitor|actor|person|voter",
        "item|product|movie|film|book|business|song|track|artist|page|video|article|post|tweet"
        "|group|paper|repo|app|asin|hashtag|tag|url|domain|venue|place|merchant|game|ad",
    )
)
_NON_ID_NAMES = {"message", "msg", "count", "weight", "value", "label", "score", "duration", "raw"}
_NON_ID_NAMES |= {name for names in DEFAULT_COLUMN_NAMES.values() for name in names.split()}
_NON_ID_NAMES -= {"service", "first", "start", "end", "state"}


@lru_cache(4096)
def _normalize_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name[:200].casefold().removesuffix(" [utc]"))


def normalize_names(names: Sequence[str]) -> list[str]:
    """Lowercase `names`, and strip punctuation and the path of any field that wraps the record.

    A field that contains other fields gets an empty name.
    """
    paths = (name for name in names if not name[:1].isdigit())
    parents = {name[: dot.start()] for name in paths for dot in re.finditer(r"\.", name[:200])}
    if not parents:
        return list(map(_normalize_name, names))
    for prefix in ["", *sorted(parents, key=lambda path: (len(path), path))[:40]]:
        inner = (name.removeprefix(f"{prefix}.") * (name not in parents) for name in names)
        if _find_pairs(normalized := list(map(_normalize_name, inner))):
            return normalized
    return list(map(_normalize_name, names))


def find_named_columns(normalized: Sequence[str], candidates: str) -> list[int]:
    """Return the indices in `normalized` of the space-separated `candidates`, in their order."""
    return [normalized.index(name) for name in candidates.split() if name in normalized]


def match_layout(normalized: Sequence[str]) -> LogLayout | None:
    """Return the first layout whose endpoint and marker columns are in `normalized`, or None."""
    for layout in LAYOUTS:
        required = layout.columns["source"], layout.columns["target"], layout.marker_names
        if all(find_named_columns(normalized, names) for names in required if names):
            return layout
    return None


def _match_pairs(normalized: Sequence[str], patterns: Sequence[str]) -> list[tuple[int, int]]:
    """Return the index pairs of the names that match the source and the target pattern."""
    sources, targets = (
        [index for index, name in enumerate(normalized) if is_match(name)][:8]
        for is_match in (re.compile(pattern).fullmatch for pattern in patterns)
    )
    return [(a, b) for a in sources for b in targets]


def _find_pairs(normalized: Sequence[str]) -> list[tuple[int, int]]:
    """Return the (source, target) index pairs of the most specific rule that has any."""
    if sum(name[:1].isalpha() for name in normalized) < 2:
        return []
    if layout := match_layout(normalized):
        source, target = (
            find_named_columns(normalized, layout.columns[end])[0] for end in ("source", "target")
        )
        return [(source, target)]
    patterns = [[f"{_NOUN}(?:{role}){_NOUN}" for role in roles] for roles in _ENDPOINT_WORDS]
    patterns += [[f"(?=..){_NOUN}{role}(?:id)?" for role in roles] for roles in _ENDPOINT_SUFFIXES]
    pairs = [pair for pattern_pair in patterns for pair in _match_pairs(normalized, pattern_pair)]
    # Prefer addresses: a log may also have columns of host names or users.
    addresses = [
        pair for pair in pairs if all(is_address_column(normalized[index]) for index in pair)
    ]
    return (
        addresses
        or pairs
        or _match_pairs(normalized, _TWO_SIDED_PATTERNS)
        or _match_pairs(normalized, ["sip", "dip"])
    )


def is_address_column(name: str) -> bool:
    """Return whether `name`, such as `src_ip`, declares a column of IP addresses."""
    return bool(
        re.search(r"^ip|(ip|ipv4|addr|address|origh|resph)$|^[sd]a$", _normalize_name(name))
    )


def are_two_sided(source: str, target: str) -> bool:
    """Return whether the column names denote separate id spaces, as `user_id` and `item_id` do."""
    return bool(
        _match_pairs([_normalize_name(source), _normalize_name(target)], _TWO_SIDED_PATTERNS)
    )


def find_endpoint_pairs(
    names: Sequence[str], *, allow_single_letters: bool = False
) -> list[tuple[int, int]]:
    """Return the (source, target) index pairs among `names` that have conventional names.

    `allow_single_letters` also accepts u and v, or i and j.
    """
    normalized = normalize_names(names)
    return _find_pairs(normalized) or (
        _match_pairs(normalized, "uv") + _match_pairs(normalized, "ij")
        if allow_single_letters
        else []
    )


def format_columns(names: Sequence[str]) -> str:
    items = [f"{index}: '{escape_text(name, 40)}'" for index, name in enumerate(names[:60])]
    return ", ".join(items + ["..."] * (len(names) > 60))


def make_ambiguous_columns_error(names: Sequence[str]) -> InputError:
    return InputError(
        f"cannot tell which columns are the endpoints among {format_columns(names)}; "
        f"choose them with {format_option('source')} and {format_option('target')}"
    )


def select_endpoint_columns(
    names: Sequence[str], source: ColumnChoice, target: ColumnChoice
) -> tuple[int, int]:
    """Return the endpoint indices: as given, by conventional name, or the only two columns."""
    if len(names) < 2:
        raise InputError(f"an edge list needs two columns, but the input has {len(names)}")
    given = resolve_column(names, "source", source), resolve_column(names, "target", target)
    if given[0] is not None and given[1] is not None:
        if given[0] == given[1]:
            raise InputError(f"source={source!r} and target={target!r} are the same column")
        return given[0], given[1]
    pairs = find_endpoint_pairs(names, allow_single_letters=True)
    named = [index for index, name in enumerate(names) if name or len(names) == 2]
    has_non_id_name = given == (None, None) and not _NON_ID_NAMES.isdisjoint(
        map(_normalize_name, names)
    )
    if not pairs and len(named) == 2 and not has_non_id_name:
        pairs = [(named[0], named[1])]
    if given != (None, None):
        pairs += [(b, a) for a, b in pairs]
        pairs = [pair for pair in pairs if pair[0] == given[0] or pair[1] == given[1]]
    if len(pairs) != 1:
        raise make_ambiguous_columns_error(names)
    return pairs[0]


def find_column_indices(names: Sequence[str], name: str) -> list[int]:
    """Return the indices of `name` in `names`, ignoring case if there is no exact match."""
    exact_matches = [index for index, candidate in enumerate(names) if candidate == name]
    return exact_matches or [
        index for index, candidate in enumerate(names) if candidate.casefold() == name.casefold()
    ]


def resolve_column(names: Sequence[str], role: str, choice: ColumnChoice) -> int | None:
    """Return the index of the column `choice`, or None. `role` names the option in errors."""
    if choice is None:
        return None
    matches = (
        find_column_indices(names, choice)
        if isinstance(choice, str)
        else [choice] * (choice < len(names))
    )
    if len(matches) != 1:
        problem = "is the name of several columns" if matches else "is not a column"
        raise InputError(f"{role}={choice!r} {problem}; the columns are {format_columns(names)}")
    return matches[0]
