"""Leads for the sources whose fan-out has a likely benign cause."""

import numpy as np

from botsieve.detection.interface import ScoreTable, Support
from botsieve.detection.models.benign_fan_out import Cause, Rows, is_bulk
from botsieve.graph.contacts import Contacts
from botsieve.graph.keys import compute_sorted_unique, find_run_starts


def build_benign_table(contacts: Contacts, cause: Cause, rows: Rows) -> ScoreTable:
    """Return a table with each source of the ascending `rows`.

    File sharing is recognizable, so its lead is weak. An inventory job may be an intruder's.
    """
    starts = find_run_starts(contacts.source[rows])
    sources = contacts.source[rows[starts]].astype(np.intp)
    rows_by_source = np.split(rows, starts[1:])

    def count_targets(selected: Rows) -> int:
        return len(compute_sorted_unique(contacts.target[selected]))

    def get_support(index: int) -> Support:
        own_rows = rows_by_source[index]
        targets = compute_sorted_unique(contacts.target[own_rows]).astype(np.intp)
        metrics = {
            "attempts": len(targets),
            "answered": count_targets(own_rows[contacts.answered[own_rows]]),
            "bulk_peers": count_targets(own_rows[is_bulk(contacts, own_rows)]),
        }
        return Support(np.column_stack([np.full(len(targets), sources[index]), targets]), metrics)

    scores, is_weak = np.zeros(len(sources)), cause == "file_sharing"
    return ScoreTable(
        cause, scores, sources, None, get_support, is_conclusive=False, is_weak=is_weak
    )
