"""The result of a drill: recall by kind and size, and the smallest reliably detected size."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from botsieve._support.text import escape_text, format_count
from botsieve.rendering.messages import MAX_SENTENCE_LENGTH
from botsieve.rendering.report import Report
from botsieve.rendering.tables import format_table

from .tabular import TabularResult

if TYPE_CHECKING:
    import pyarrow

GROUP_KINDS = ("overlay", "shared")
"""The kinds whose size is the member count. For the others, it is the new edges per bot."""
MIN_RECALL = 0.9
"""The recall at which a botnet size counts as reliably detected."""
KIND_DESCRIPTIONS = {
    "added": "contact random targets",
    "popular": "contact popular targets",
    "sweep": "scan unused addresses",
    "overlay": "contact each other",
    "shared": "share new targets",
    "beacon": "call a new server",
    "volume": "flood one target",
    "port_scan": "scan one host's ports",
}
_SIZE_UNITS = dict.fromkeys(GROUP_KINDS, "members") | {
    "beacon": "calls each",
    "volume": "connections each",
    "port_scan": "ports each",
}
_FORMAT, _VERSION = "botsieve-drill", 1


@dataclass(frozen=True)
class BotnetSpec:
    """The kind and size of a botnet to plant."""

    kind: str
    bot_count: int
    edges_per_bot: int

    @property
    def size(self) -> int:
        return self.bot_count if self.kind in GROUP_KINDS else self.edges_per_bot


@dataclass(frozen=True, eq=False, repr=False)
class Drill(TabularResult):
    """The result of `drill`. It implements the Arrow stream interface.

    Attributes
    ----------
    table : pyarrow.Table
        One row per `kind` and `size`, with the `bots` per trial, the new `links` per bot, the
        number of `trials`, the fraction of bots flagged (`recall`), and the mean number of new
        false positives (`wrong`). `size` equals `bots` for a group, and `links` otherwise.
    smallest : dict
        For each planted kind, the smallest size at and above which recall is at least 90%, or None.
    skipped : dict
        For each kind that could not be planted, the reason.
    services : tuple of str
        The services that the trials cycled through.
    trials : int
        The number of trials per row.
    before : Report
        The result of `detect` on the unmodified graph.

    Examples
    --------
    >>> graph = bs.Model(1000, 2, mean_degree=10).sample(rng=0).graph
    >>> result = bs.drill(graph, kinds=["added"], trials=1, rng=0)
    >>> result.before.verdict, [*result.smallest]
    ('clean', ['added'])
    """

    _counts: dict[BotnetSpec, tuple[int, int]]
    """The true and false positives of each botnet, summed over the trials."""
    trials: int
    services: tuple[str, ...]
    skipped: dict[str, str]
    before: Report

    @cached_property
    def table(self) -> pyarrow.Table:
        import pyarrow as pa

        integer_columns = dict.fromkeys(("size", "bots", "links", "trials"), pa.int64())
        columns = {
            "kind": pa.string(),
            **integer_columns,
            "recall": pa.float64(),
            "wrong": pa.float64(),
        }
        return pa.Table.from_pylist(self._build_rows(), pa.schema(columns))

    @property
    def smallest(self) -> dict[str, int | None]:
        smallest_sizes: dict[str, int | None] = {}
        for row in self._build_rows():
            is_detected = row["recall"] >= MIN_RECALL
            smallest_sizes[row["kind"]] = (
                (smallest_sizes.get(row["kind"]) or row["size"]) if is_detected else None
            )
        return smallest_sizes

    def to_json(self) -> str:
        """Serialize to one JSON object in the ``botsieve-drill`` format, with the table as `rows`.

        Returns
        -------
        str

        Examples
        --------
        >>> import json
        >>> result = bs.drill([(1, 2), (2, 3)], kinds=["sweep"], trials=1)
        >>> json.loads(result.to_json())["smallest"]
        {'sweep': None}
        """
        fields = {name: getattr(self, name) for name in ("smallest", "skipped", "services")}
        document = {"format": _FORMAT, "version": _VERSION, **fields, "rows": self._build_rows()}
        return json.dumps(document, indent=2)

    def _build_rows(self) -> list[dict[str, Any]]:
        return [
            {
                "kind": spec.kind,
                "size": spec.size,
                "bots": spec.bot_count,
                "links": spec.edges_per_bot,
                "trials": self.trials,
                "recall": true_positives / (spec.bot_count * self.trials),
                "wrong": false_positives / self.trials,
            }
            for spec, (true_positives, false_positives) in self._counts.items()
        ]

    def __repr__(self) -> str:
        rows = self._build_rows()
        sizes = sorted({row["size"] for row in rows})
        recalls = {(row["kind"], row["size"]): f"{row['recall']:4.0%}" for row in rows}
        header = ["kind", "behavior", "size unit", *(f"{size:4}" for size in sizes), "caught from"]
        grid = [
            [
                kind,
                KIND_DESCRIPTIONS[kind],
                unit := _SIZE_UNITS.get(kind, "links each"),
                *(recalls.get((kind, size), "") for size in sizes),
                f"{smallest_size} {unit}" if smallest_size else "none of these",
            ]
            for kind, smallest_size in self.smallest.items()
        ]
        service_suffix = f", on {', '.join(map(escape_text, self.services))}" * bool(self.services)
        initial_suspects = format_count(len(self.before.suspects), "suspect")
        mean_false_positives = sum(row["wrong"] for row in rows) / max(len(rows), 1)
        lines = [
            f"Recall of planted bots, by size: {format_count(self.trials, 'trial')} each"
            f"{service_suffix}",
            "",
            format_table(header, grid),
            "",
            *(f"Not planted: {kind}, as {reason}" for kind, reason in self.skipped.items()),
            *(f"Note: {escape_text(note, MAX_SENTENCE_LENGTH)}" for note in self.before.notes),
            f"Caught means a recall of at least {MIN_RECALL:.0%} at that size and above.",
            f"With nothing planted: {self.before.verdict}, {initial_suspects}. "
            f"New false positives per trial: {mean_false_positives:.2g}",
        ]
        return "\n".join(lines)
