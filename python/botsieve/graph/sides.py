"""The input's own ids of a two-sided graph, whose labels may have a prefix such as `user:`."""

import numpy as np

from .graph import Graph
from .labels import Labels, as_labels, find_label_indices, is_canonical_integer, to_object_array


def find_side_prefixes(labels: Labels, sides: np.ndarray | None) -> tuple[str, str] | None:
    """Return the prefixes that the reader added to the source and the target ids, if any.

    It adds them only if an id occurs on both sides, which tells them from the input's own.
    """
    if sides is None or labels.dtype != object or sides.all() or not sides.any():
        return None
    prefixes, ids = [], []
    for side_labels in (labels[~sides].tolist(), labels[sides].tolist()):
        prefix = str(side_labels[0]).partition(":")[0] + ":"
        if not all(isinstance(label, str) and label.startswith(prefix) for label in side_labels):
            return None
        prefixes.append(prefix)
        ids.append({label.removeprefix(prefix) for label in side_labels})
    return None if ids[0].isdisjoint(ids[1]) else (prefixes[0], prefixes[1])


def restore_ids(
    labels: Labels, sides: np.ndarray | None, integer_ids: tuple[bool, bool] | None = None
) -> Labels:
    """Return the id of each vertex as in the input.

    `integer_ids` says whether the source and the target column had an integer type. If it is
    None, as for text, a prefixed side has integer ids if all are in canonical decimal form.
    """
    prefixes = find_side_prefixes(labels, sides)
    if sides is None or labels.dtype != object or not (prefixes or integer_ids):
        return labels
    ids = labels.copy()
    for side, is_on_side in enumerate((~sides, sides)):
        texts = [str(x).removeprefix(prefixes[side] if prefixes else "") for x in ids[is_on_side]]
        is_integer = (integer_ids is None or integer_ids[side]) and all(
            map(is_canonical_integer, texts)
        )
        ids[is_on_side] = to_object_array(map(int, texts) if is_integer else texts)
    return as_labels("ids", ids)


def qualify_source_ids(graph: Graph, items: Labels) -> Labels:
    """Replace each of `items` that is the input's id of a source vertex with its label."""
    if (prefixes := find_side_prefixes(graph.labels, graph.sides)) is None:
        return items
    qualified = to_object_array(f"{prefixes[0]}{item}" for item in items)
    return np.where(find_label_indices(graph.labels, qualified) >= 0, qualified, items)
