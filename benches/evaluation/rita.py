"""RITA 5.1's beacon score with its default settings, reimplemented as a ranking to compare with."""

import numpy as np
import polars as pl

BIN_COUNT, MIN_DISTINCT_SECONDS, STROBE_FLOW_COUNT = 24, 4, 86_400


def score_regularity(values: np.ndarray, score_if_tiny: float) -> float:
    """Average the symmetry of the quartiles and the smallness of the median absolute deviation."""
    ordered, half = np.sort(values), len(values) // 2
    low, middle, high = map(np.median, (ordered[:half], ordered, ordered[-half:]))
    is_spread = high - low >= 10 and low < middle < high
    symmetry = 1 - abs(low + high - 2 * middle) / (high - low) if is_spread else 1
    if middle < 1:
        return (symmetry + score_if_tiny) / 2
    return (symmetry + max(1 - np.median(abs(ordered - middle)) / middle, 0)) / 2


def score_regularities(pairs: pl.DataFrame) -> pl.DataFrame:
    """Vectorize `score_regularity` over the gaps of the list column time, and over bytes."""
    gaps = pl.col("time").list.sort().list.diff(null_behavior="drop")
    columns = []
    for name, values in {"time": gaps, "bytes": pl.col("bytes")}.items():
        value = pl.col("value")
        deviation = (value - value.median()).abs().median()
        rows = pairs.lazy().select(value=values).with_row_index().explode("value")
        low, middle, high = pl.col("low"), pl.col("middle"), pl.col("high")
        is_spread = (high - low >= 10) & (low < middle) & (middle < high)
        skew = pl.when(is_spread).then((low + high - 2 * middle).abs() / (high - low)).otherwise(0)
        quartiles = rows.group_by("index").agg(
            low=value.quantile(0.25),
            middle=value.median(),
            high=value.quantile(0.75),
            deviation=deviation,
        )
        score = (1 - skew + (1 - pl.col("deviation") / middle).clip(0)) / 2
        columns.append(quartiles.select(score.alias(name)))
    return pl.concat(columns, how="horizontal").collect()


def score_flatness(histogram: np.ndarray) -> float:
    """Score a histogram that is level, or that has two levels."""
    score, used = max(1 - histogram.std() / histogram.mean(), 0), histogram[histogram > 0]
    if len(used) >= 11:
        level_sizes = np.sort(np.bincount(used // int(np.ceil(histogram.max() / 20))))
        score = max(score, min(level_sizes[-2:].sum() / (len(used) - 1), 1))
    return score


def score_persistence(histogram: np.ndarray, covered_fraction: float) -> float:
    """Score the fraction of the log covered, or the longest circular run of used bins."""
    if np.count_nonzero(histogram) < 6:
        return 0
    run = longest_run = 0
    for count in np.tile(histogram, 2):
        run = run + 1 if count else 0
        longest_run = max(longest_run, run)
    return min(max(covered_fraction, longest_run / 12), 1)


def score_pair(seconds: np.ndarray, sizes: np.ndarray, start: float, end: float) -> float:
    if len(seconds) >= STROBE_FLOW_COUNT:
        return 1
    histogram = np.histogram(seconds, BIN_COUNT, (start, end))[0]
    return (
        score_regularity(np.diff(np.unique(seconds)), 1)
        + score_regularity(sizes, 0)
        + score_flatness(histogram)
        + score_persistence(histogram, np.ptp(seconds) / (end - start))
    ) / 4


def compute_rita_scores(flows: pl.DataFrame) -> dict[str, float]:
    """Return each source's highest score. `flows` are outbound: ts, source, target and sent."""
    flows = flows.with_columns(pl.col("ts").floor(), pl.col("sent").fill_null(0))
    start, end = flows["ts"].min(), flows["ts"].max()
    pairs = flows.group_by("source", "target").agg("ts", "sent")
    pairs = pairs.filter(pl.col("ts").list.n_unique() >= MIN_DISTINCT_SECONDS)
    scores: dict[str, float] = {}
    for source, _, seconds, sizes in pairs.iter_rows():
        score = score_pair(np.array(seconds), np.array(sizes), start, end)
        scores[source] = max(scores.get(source, 0), score)
    return scores
