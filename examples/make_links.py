"""Generate links.csv: a geometric graph of 2,000 hosts with synthetic names, six of them bots."""

from pathlib import Path

import numpy as np

import botsieve as bs

sample = bs.Model(2000, 3, mean_degree=8).sample(bots=6, rng=1)
names = np.array([f"h{number:04}" for number in range(sample.graph.n)])
bs.write(names[sample.graph.edges()], Path(__file__).with_name("links.csv"))
print("bots:", *names[sample.bots])
