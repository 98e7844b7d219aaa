"""Builds the score tables of a detector that scores single contacts.

A benign host may poll a rare server or send it a lot of data, so the score of one log gives leads.
Only a contact that departs from its source's history can be a finding.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from botsieve.graph.keys import find_run_starts

from .arrays import Floats
from .calibration.reference import Reference, ReferenceSource
from .interface import ScoreTable, Support
from .models.usage import Rows, Usage, UsageHistory

MIN_SOURCES = 10
"""In a smaller network every target is rare, so a new contact is only a lead."""
_MAX_WINDOW_COUNT = 8
"""A longer quiet baseline does not lower the threshold further, since new software is rare."""
_LEAD_KNEE, _LEAD_SLOPE = 9.5, 4
"""Benign pollers abound below this score, so lower ones fall faster, and add to no evidence."""
_RECURRING_RANK, _RECURRING_SCALES = 2, 6
"""The reference's second highest score is at most 6 scales into the tail. A few high scores hardly
move a fit to 40, but show that the network produces them."""


@dataclass(frozen=True, eq=False)
class ContactScores:
    rows: Rows
    """Indices into the contacts."""
    scores: Floats
    """On a scale where the benign tail starts at 0 and has a scale of 1; 10 is remarkable."""

    def select_best(self, *keys: np.ndarray) -> Rows:
        """Return the index of the highest score for each distinct pair of `keys`, or single key."""
        order = np.lexsort((-self.scores, *keys))
        starts = [find_run_starts(key[order]) for key in keys]
        return order[np.unique(np.concatenate(starts))]


def build_contact_tables(
    statistic: str,
    usage: Usage,
    history: UsageHistory | None,
    leads: ContactScores,
    get_support: Callable[[int], Support],
    novelty: tuple[Floats, ContactScores] | None,
) -> list[ScoreTable]:
    """Return tables in which each source has the score of its highest contact.

    `get_support` takes an index into `leads`. With a `history`, `novelty` has a second score for
    each of `leads`, and that score for the baseline's contacts that were new in their period.
    """
    sources = usage.contacts.source[leads.rows].astype(np.intp)
    lead_scores = np.minimum(leads.scores, _LEAD_KNEE + _LEAD_SLOPE * (leads.scores - _LEAD_KNEE))
    prior = Reference(ReferenceSource.PRIOR, 1, min_scale=1, shape=0)

    def build_table(name: str, scores: Floats, indices: Rows, reference: Reference) -> ScoreTable:
        best = indices[ContactScores(indices, scores[indices]).select_best(sources[indices])]
        return ScoreTable(
            name,
            scores[best],
            sources[best],
            reference,
            lambda index: get_support(int(best[index])),
            is_conclusive=reference is not prior,
        )

    if history is None or novelty is None:
        return [build_table(statistic, lead_scores, np.arange(len(sources)), prior)]
    has_history = np.isfinite(history.first_periods[usage.hosts[sources]])
    indices, (scores, replayed) = np.flatnonzero(has_history), novelty
    tables = [
        build_table(statistic, lead_scores, np.flatnonzero(~has_history), prior),
        build_table(f"new_{statistic}", lead_scores, indices, prior),
    ]
    if usage.source_count >= MIN_SOURCES:
        reference = _build_reference(usage, history, replayed)
        tables.append(build_table(f"new_{statistic}", scores, indices, reference))
    return tables


def _build_reference(usage: Usage, history: UsageHistory, replayed: ContactScores) -> Reference:
    keys = history.usage.contacts.source[replayed.rows], history.periods[replayed.rows]
    sample = np.sort(replayed.scores[replayed.select_best(*keys)])
    recurring_score = sample[-_RECURRING_RANK] if len(sample) >= _RECURRING_RANK else 0
    window_count = (history.period_count - 1) * history.period_duration / usage.duration
    return Reference(
        ReferenceSource.BASELINE,
        1,
        sample,
        window_count=min(max(window_count, 1), _MAX_WINDOW_COUNT),
        min_scale=max(1, recurring_score / _RECURRING_SCALES),
        shape=0,
    )
