"""Real captures of infected and of benign hosts, alone and in pairs."""

import json
from collections.abc import Iterator
from functools import partial
from itertools import combinations
from pathlib import Path

import botsieve as bs

from ..cases import Case, Split, combine_splits, split_names
from ..inputs import CaseInput, remove_malicious_contacts

FILE_SHARING_CAPTURE, P2P_BOT_CAPTURE = "file_sharing", "p2p_bot"


def read_manifest(data_directory: Path) -> dict[str, dict]:
    return json.loads((data_directory / "captures.json").read_text())


def split_captures(manifest: dict[str, dict]) -> dict[str, Split]:
    """Split the infected and the benign captures separately."""
    infected = {name for name, entry in manifest.items() if "infected" in entry}
    return split_names(infected) | split_names(manifest.keys() - infected)


def load_captures(data_directory: Path, names: tuple[str, ...]) -> CaseInput:
    manifest = read_manifest(data_directory)

    def collect_hosts(key: str) -> list[str]:
        return [host for name in names for host in manifest[name].get(key, ())]

    return CaseInput(
        bs.read([data_directory / "captures" / manifest[name]["file"] for name in names]),
        bots=collect_hosts("infected"),
        benign=collect_hosts("benign"),
        tolerated=manifest[FILE_SHARING_CAPTURE]["benign"] if FILE_SHARING_CAPTURE in names else (),
        c2_targets=collect_hosts("c2"),
    )


def generate_cases(data_directory: Path) -> Iterator[Case]:
    manifest = read_manifest(data_directory)
    splits = split_captures(manifest)
    benign = [name for name in splits if "benign" in manifest[name]]
    groups = {
        "infected, alone": [(name,) for name in splits if name not in benign],
        "benign, alone": [(name,) for name in benign],
        "benign pairs": combinations(benign, 2),
        "P2P bot beside a benign host": [(P2P_BOT_CAPTURE, name) for name in benign],
    }
    for group, selections in groups.items():
        for names in selections:
            split = combine_splits(*(splits[name] for name in names))
            load_input = partial(load_captures, data_directory, names)
            yield Case(group, " + ".join(names), split, load_input)
    load_bot = partial(load_captures, data_directory, (P2P_BOT_CAPTURE,))
    yield Case(
        "without the malicious contacts",
        P2P_BOT_CAPTURE,
        splits[P2P_BOT_CAPTURE],
        lambda: remove_malicious_contacts(load_bot()),
    )
