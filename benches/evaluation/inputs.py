"""The input of one case, with its ground truth."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import botsieve as bs
from botsieve.graph import from_contacts

type Label = Any

ORDINARY_SERVICES = ("udp/53", "udp/123", "tcp/80", "tcp/443")


@dataclass(frozen=True)
class CaseInput:
    """Only `graph` and `baseline` reach the detectors; the other fields are for scoring."""

    graph: bs.Graph
    bots: Collection[Label] = ()
    benign: Collection[Label] | None = None
    """The hosts labelled benign. None means every host that is not a bot or tolerated."""
    tolerated: Collection[Label] = ()
    """Hosts that may be named, such as a file-sharing client. They are counted separately."""
    baseline: bs.Graph | None = None
    history: Sequence[bs.Graph] = ()
    """The earlier runs of `watch`, which take the role of `baseline` in the simple rankings."""
    c2_targets: Collection[Label] = ()
    internal_network: str | None = None
    """A CIDR range that limits every top-k ranking, for `report.scores` and its rivals alike."""


def remove_malicious_contacts(case_input: CaseInput) -> CaseInput:
    """Keep only the bots' DNS, NTP and web contacts, without C2, and count the bots as benign."""
    graph, contacts = case_input.graph, case_input.graph.contact_table
    is_bot, is_c2 = (np.isin(graph.labels, [*x]) for x in (case_input.bots, case_input.c2_targets))
    is_ordinary = np.isin(contacts.service_names, ORDINARY_SERVICES)[contacts.service]
    is_kept = ~is_bot[contacts.source] | (is_ordinary & ~is_c2[contacts.target])
    remainder = from_contacts(contacts.filter_rows(is_kept), graph.labels)
    benign = [*case_input.benign, *case_input.bots]
    return replace(case_input, graph=remainder, bots=(), benign=benign, c2_targets=())
