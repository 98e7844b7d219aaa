"""Generate ratings.csv.gz: the (user, item) ratings of a simulated shop with two kinds of fraud."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

USER_COUNT, ITEM_COUNT = 1500, 1000
rng = np.random.default_rng(0)

# Users and items are points on a torus, and each user rates a subset of the 60 nearest items.
offsets = np.abs(rng.random((USER_COUNT, 1, 2)) - rng.random((ITEM_COUNT, 2)))
nearest = np.argsort((np.minimum(offsets, 1 - offsets) ** 2).sum(axis=2))[:, :60]
ratings = [[*rng.choice(candidates, 6 + rng.poisson(4), replace=False)] for candidates in nearest]

random_raters, colluding_raters = np.split(rng.choice(USER_COUNT, 28, replace=False), [3])
for user in random_raters:
    ratings[user] = [*rng.choice(ITEM_COUNT, 30, replace=False)]
for user in colluding_raters:
    ratings[user] += [ITEM_COUNT, ITEM_COUNT + 1, ITEM_COUNT + 2]

rows = [
    {"user": f"u{user}", "item": f"i{item}"} for user, items in enumerate(ratings) for item in items
]
with pa.output_stream(Path(__file__).with_name("ratings.csv.gz")) as file:
    pyarrow.csv.write_csv(pa.Table.from_pylist(rows), file)
print(
    "rate at random:",
    *sorted(random_raters),
    "\nrate the same three items:",
    *sorted(colluding_raters),
)
