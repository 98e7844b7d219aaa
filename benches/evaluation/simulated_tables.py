"""Simulated tables of (account, item) pairs, with tastes, heavy users and no fraud."""

from dataclasses import dataclass

import numpy as np

from .account_rings import Pairs


@dataclass(frozen=True)
class TableModel:
    account_count: int
    item_count: int
    min_degree: int
    mean_degree: float
    genre_count: int
    taste_concentration: float
    """Of the Dirichlet distribution of an account's genres. Lower values give purer tastes."""
    popularity_sigma: float
    """The standard deviation of the log of an item's popularity."""

    def sample(self, rng: np.random.Generator) -> Pairs:
        """Draw each account's items without replacement. Heavy users reach the rare ones."""
        extra_degrees = rng.lognormal(-1 / 2, 1, self.account_count)
        degrees = self.min_degree + (self.mean_degree - self.min_degree) * extra_degrees
        degrees = degrees.astype(int).clip(max=self.item_count // 2)
        genre_weights = rng.dirichlet(np.full(self.genre_count, 2))
        genres = rng.choice(self.genre_count, self.item_count, p=genre_weights)
        popularity = rng.lognormal(0, self.popularity_sigma, self.item_count)
        tastes = rng.dirichlet(
            self.taste_concentration * self.genre_count * genre_weights, self.account_count
        )
        tastes = tastes / genre_weights + 0.02
        items = [
            np.argpartition(
                rng.standard_exponential(self.item_count) / (popularity * taste[genres]), degree
            )[:degree]
            for taste, degree in zip(tastes, degrees, strict=True)
        ]
        accounts = np.arange(self.account_count).repeat(degrees)
        return np.column_stack([accounts, np.concatenate(items)])


TABLE_MODELS = {
    "films": TableModel(950, 1700, 20, 105, 12, 0.5, 1.7),
    "shop": TableModel(6000, 4000, 2, 8, 40, 0.02, 1.3),
}
