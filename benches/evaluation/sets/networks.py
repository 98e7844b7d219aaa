"""The public networks with nothing planted."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ..cases import Case
from ..inputs import CaseInput
from ..network_files import Network, list_networks


def load_network(network: Network) -> CaseInput:
    return CaseInput(network.graph)


def generate_cases(data_directory: Path) -> Iterator[Case]:
    for network in list_networks(data_directory):
        yield Case("unplanted", network.name, network.split, partial(load_network, network))
