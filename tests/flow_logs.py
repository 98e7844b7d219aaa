"""Small synthetic flow logs, as Arrow tables with Zeek's column names."""

import numpy as np
import pyarrow as pa

START_TIME, DAY, HOUR = 1_798_761_600, 86_400, 3600


def make_addresses(prefix, count):
    """Return `count` addresses under a two-octet `prefix`, or beyond it, ending in 1 to 250."""
    first, second = map(int, prefix.split("."))
    subnets, hosts = np.divmod(np.arange(count), 250)
    parts = zip(
        (second + subnets // 256).tolist(), (subnets % 256).tolist(), hosts.tolist(), strict=True
    )
    return np.array([f"{first}.{a}.{b}.{c + 1}" for a, b, c in parts])


WORKSTATIONS = make_addresses("10.1", 200)
DEAD_ADDRESSES = make_addresses("10.100", 30_000)
SITES = make_addresses("198.18", 3000)


def make_flows(sources, targets, port=445, state="S0", protocol="tcp", day=0, hour=15.0):
    """Broadcast the arguments to rows that are 10 ms apart, unless `hour` is an array."""
    columns = np.broadcast_arrays(sources, targets, port, state, protocol, hour)
    sources, targets, port, state, protocol, hours = (column.ravel() for column in columns)
    offsets = np.arange(len(sources)) / 100 if np.isscalar(hour) else 0
    return pa.table(
        {
            "ts": START_TIME + day * DAY + hours * float(HOUR) + offsets,
            "id.orig_h": sources,
            "id.orig_p": np.full(len(sources), 50_000),
            "id.resp_h": targets,
            "id.resp_p": port,
            "proto": protocol,
            "conn_state": state,
        }
    )


def make_office_flows(day=0, seed=0):
    """Return a day of DNS, file shares, a few peers and Zipf-distributed browsing."""
    rng, count = np.random.default_rng([seed, day % 1000]), len(WORKSTATIONS)
    indices = np.arange(count)
    popularity = 1 / np.arange(1, len(SITES) + 1)
    browsers = indices.repeat(rng.poisson(20, count))
    peers = indices // 20 * 20 + (indices + rng.integers(1, 5, count)) % 20
    parts = [
        (WORKSTATIONS, make_addresses("10.0", 3)[indices % 3], 53),
        (WORKSTATIONS, make_addresses("10.2", 10)[indices // 20], 445),
        (WORKSTATIONS, WORKSTATIONS[peers], 445),
        (
            WORKSTATIONS[browsers],
            rng.choice(SITES, len(browsers), p=popularity / popularity.sum()),
            443,
        ),
    ]
    return pa.concat_tables(
        make_flows(
            sources,
            targets,
            port,
            np.where(rng.random(len(sources)) < 0.02, "S0", "SF"),
            day=day,
            hour=rng.uniform(0, 24, len(sources)),
        )
        for sources, targets, port in parts
    )


def make_worm_flows(bot_count, target_count=80, port=445, day=0, seed=0):
    """Return the probes of the first `bot_count` workstations to dead addresses."""
    rng = np.random.default_rng([seed, day % 1000, 1])
    targets = [rng.choice(DEAD_ADDRESSES, target_count, replace=False) for _ in range(bot_count)]
    return make_flows(WORKSTATIONS[:bot_count, None], targets, port, day=day)


def join_flows(*tables):
    return pa.concat_tables(tables)
