"""The baseline model: how many new edges a benign host has, and to which partners."""

from .edge_list import EdgeList, pack_undirected
from .edge_window import EdgeWindow
from .history import History, get_history
from .model import BaselineModel, get_baseline_model
from .numbering import find_baseline_vertices
from .scored_window import ScoredWindow
from .validation import validate_baseline

__all__ = [
    "BaselineModel",
    "EdgeList",
    "EdgeWindow",
    "History",
    "ScoredWindow",
    "find_baseline_vertices",
    "get_baseline_model",
    "get_history",
    "pack_undirected",
    "validate_baseline",
]
