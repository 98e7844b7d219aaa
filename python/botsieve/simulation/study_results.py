"""The result of a study: a summary table, and the measurements of every graph."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from botsieve.model.custom import AnyModel, CustomModel
from botsieve.model.girg import Girg
from botsieve.model.null import Null
from botsieve.model.torus import Model
from botsieve.rendering.tables import format_table

from .replicates import ReplicateTable
from .statistics import DETECT_KEY, STATISTICS
from .tabular import TabularResult

if TYPE_CHECKING:
    import pyarrow

_RATE_COLUMNS = ("false_alarm", "power", "recall", "precision", "risk", "dimension_right")


def _compute_binomial_interval(successes: float, trials: float) -> tuple[float, float]:
    """Return the 95% Clopper-Pearson interval of a binomial proportion."""
    from scipy.special import betaincinv

    low = float(betaincinv(successes, trials - successes + 1, 0.025)) if successes > 0 else 0.0
    return low, float(
        betaincinv(successes + 1, trials - successes, 0.975)
    ) if successes < trials else 1.0


def _summarize_rate(name: str, successes: float, trials: float) -> dict[str, float]:
    """Return the column `name` and its confidence limits, or no columns if `trials` is 0."""
    if trials == 0:
        return {}
    low, high = _compute_binomial_interval(successes, trials)
    return {name: float(successes / trials), f"{name}_low": low, f"{name}_high": high}


def _summarize_outcomes(name: str, outcomes: NDArray[Any]) -> dict[str, float]:
    return _summarize_rate(name, outcomes.sum(), len(outcomes))


@dataclass(frozen=True, eq=False, repr=False)
class StudyCell:
    """The measurements for one model and number of bots. Each table has one row per graph."""

    model: AnyModel
    bots: int
    nulls: dict[str, Null]
    calibration: ReplicateTable | None
    """None if no statistic requires a null, or the model is a real graph."""
    clean: ReplicateTable
    botnet: ReplicateTable

    def iterate_rows(self, alphas: tuple[float, ...]) -> Iterator[dict[str, Any]]:
        """Yield one row of `Study.table` per statistic, rule and alpha."""
        model, tables = self.model, (self.calibration, self.clean, self.botnet)
        common_fields: dict[str, Any] = {
            "n": model.n,
            "d": model.d,
            "mean_degree": model.mean_degree,
        }
        common_fields |= {"bots": self.bots, "npk": round(model.mean_degree * self.bots, 9)}
        common_fields["samples"] = len(self.botnet["edges"])
        common_fields["model"] = (
            model.name if isinstance(model, CustomModel) else type(model).__name__
        )
        if isinstance(model, Girg):
            common_fields["exponent"] = model.exponent
        if isinstance(model, Model):
            dimensions = np.concatenate([table["dimension"] for table in tables if table])
            common_fields |= _summarize_outcomes("dimension_right", dimensions == model.d)
        for key, null in self.nulls.items():
            medians = {"null_median": np.median(null.values), "median": np.median(self.botnet[key])}
            for row in self._iterate_rule_rows(key, null, alphas):
                yield common_fields | medians | {"statistic": key} | row
        for index, alpha in enumerate(alphas):
            if (rejection_column := f"{DETECT_KEY}/{index}") in self.botnet:
                yield (
                    common_fields
                    | {"statistic": DETECT_KEY, "rule": "shipped", "alpha": alpha}
                    | _summarize_outcomes("false_alarm", self.clean[rejection_column])
                    | _summarize_outcomes("power", self.botnet[rejection_column])
                    | self._summarize_recovery(rejection_column)
                )

    def _iterate_rule_rows(
        self, key: str, null: Null, alphas: tuple[float, ...]
    ) -> Iterator[dict[str, Any]]:
        statistic, paper_threshold, is_adjustable = STATISTICS.get(key), None, False
        if statistic and isinstance(self.model, Model):
            paper_threshold = statistic.paper_threshold and statistic.paper_threshold(self.model)
            is_adjustable = statistic.depends_on_density
        if (rejection_column := f"{key}/paper") in self.botnet:
            rejections = [
                table[rejection_column] for table in (self.calibration, self.clean) if table
            ]
            yield (
                {"rule": "paper", "threshold": paper_threshold}
                | _summarize_outcomes("false_alarm", np.concatenate(rejections))
                | _summarize_outcomes("power", self.botnet[rejection_column])
                | self._summarize_recovery(rejection_column)
            )
        for index, alpha in enumerate(alphas):
            for rule in ("calibrated", "adjusted")[: 1 + is_adjustable]:
                row = {"rule": rule, "alpha": alpha, "threshold": null.threshold(alpha)}
                for name, table in (("false_alarm", self.clean), ("power", self.botnet)):
                    threshold: Any = row["threshold"]
                    if rule == "adjusted":
                        # All null values scale by the same factor, so the threshold does too.
                        threshold = null.threshold(alpha, edges=(edges := max(null.edges[0], 1)))
                        threshold *= (np.maximum(table["edges"], 1) / edges) ** null.elasticity
                    row |= _summarize_outcomes(name, null.sign * (table[key] - threshold) > 0)
                yield row | self._summarize_recovery(f"{key}/{index}")

    def _summarize_recovery(self, rule: str) -> dict[str, float]:
        """Return the recall, precision and risk (eq. 16) of the vertices that `rule` flagged."""
        if f"{rule}/named" not in self.botnet:
            return {}
        flagged, true_positives = self.botnet[f"{rule}/named"], self.botnet[f"{rule}/right"]
        risks = (flagged + self.bots - 2 * true_positives) / (2 * self.bots)
        # The risk is a mean and can exceed 1, so it gets a normal interval.
        risk, margin = float(risks.mean()), 1.96 * float(risks.std()) / len(risks) ** 0.5
        return (
            _summarize_rate("recall", true_positives.sum(), self.bots * len(true_positives))
            | _summarize_rate("precision", true_positives.sum(), flagged.sum())
            | {"risk": risk, "risk_low": max(risk - margin, 0), "risk_high": risk + margin}
        )


@dataclass(frozen=True, eq=False, repr=False)
class Study(TabularResult):
    """The result of `study`. It implements the Arrow stream interface.

    Attributes
    ----------
    table : pyarrow.Table
        One row per model, number of bots, statistic, rule and alpha.
    cells
        For each model and number of bots, the measurements of every graph.
    alphas
        The significance levels.

    Examples
    --------
    >>> result = bs.study(bs.Model(200, 2, mean_degree=8), bots=3, samples=19, rng=0)
    >>> sorted(set(result.table["rule"].to_pylist()))
    ['adjusted', 'calibrated', 'paper']
    >>> result.save("table.csv")
    """

    cells: tuple[StudyCell, ...]
    alphas: tuple[float, ...]

    @cached_property
    def table(self) -> pyarrow.Table:
        """One row per model, number of bots, statistic, rule and alpha."""
        import pyarrow as pa

        integer, real, text = pa.int64(), pa.float64(), pa.string()
        columns = {"n": integer, "d": integer, "mean_degree": real, "bots": integer, "npk": real}
        columns |= {"statistic": text, "rule": text, "alpha": real, "threshold": real}
        columns |= {
            rate + suffix: real for rate in _RATE_COLUMNS for suffix in ("", "_low", "_high")
        }
        columns |= {"null_median": real, "median": real, "samples": integer}
        columns |= {"model": text, "exponent": real}
        rows = [row for cell in self.cells for row in cell.iterate_rows(self.alphas)]
        return pa.Table.from_pylist(rows, pa.schema(columns))

    def __repr__(self) -> str:
        names = [
            "n",
            "d",
            "mean_degree",
            "bots",
            "npk",
            "statistic",
            "rule",
            "alpha",
            *_RATE_COLUMNS[:5],
        ]
        if not all(isinstance(cell.model, Model) for cell in self.cells):
            names = ["model", "exponent", *names]
        return format_table(
            names, ([*row.values()] for row in self.table.select(names).to_pylist())
        )
