"""Graphs without bots. `FAMILIES[name](seed)` gives a `Graph`, with its ids in random order.

Most have 3,000 to 10,000 vertices, and the seed also varies the parameters.
"""

from functools import partial

import networkit
import numpy as np
import pyarrow as pa
from scipy.spatial import Delaunay, cKDTree

import botsieve as bs


def _broadcast_pairs(sources, targets):
    return np.column_stack([column.ravel() for column in np.broadcast_arrays(sources, targets)])


def _sample_zipf(rng, count, size, exponent=1.0):
    """Sample ranks in [0, count) by Zipf's law."""
    weights = np.arange(1.0, count + 1) ** -exponent
    return rng.choice(count, size, p=weights / weights.sum())


def generate_with_networkit(rng, create_generator):
    thread_count = networkit.getMaxNumberOfThreads()
    # NetworKit's generators are reproducible only on one thread.
    networkit.setNumberOfThreads(1)
    networkit.setSeed(int(rng.integers(2**31)), False)
    edges = np.array(list(create_generator(networkit.generators).generate().iterEdges()))
    networkit.setNumberOfThreads(thread_count)
    return edges


def _build_disjoint_union(*parts):
    offsets = np.cumsum([0, *(part.max() + 1 for part in parts)])
    return np.vstack([part + offset for part, offset in zip(parts, offsets, strict=False)])


def generate_geometric(rng, n=10_000, d=2, degree=10):
    return bs.Model(n, d, mean_degree=degree).sample(rng=rng).graph.edges()


def generate_torus(rng):
    return generate_geometric(rng, 5000, int(rng.integers(2, 9)), rng.uniform(6, 30))


def generate_rewired_geometric(rng):
    edges = rng.permutation(generate_geometric(rng))
    count = int(rng.uniform(0.003, 0.01) * len(edges))
    edges[:count, 1] = rng.integers(10_000, size=count)
    return edges


def generate_geometric_with_shortcuts(rng):
    edges = generate_geometric(rng, 6000, int(rng.integers(2, 5)), rng.uniform(8, 20))
    count = int(rng.uniform(0.02, 0.15) * len(edges))
    return np.vstack([edges, rng.integers(6000, size=(count, 2))])


def generate_long_range(rng, n=10_000):
    """One vertex in a hundred has four times the connection radius."""
    points, radius = rng.random((n, 2)), np.sqrt(10 / np.pi / n)
    tree = cKDTree(points, boxsize=1)
    long_range_neighbors = tree.query_ball_point(points[: n // 100], 4 * radius)
    rows = [
        _broadcast_pairs(index, np.array(row)) for index, row in enumerate(long_range_neighbors)
    ]
    return np.vstack([tree.query_pairs(radius, output_type="ndarray"), *rows])


def generate_point_clusters(rng, n=5000):
    centers = rng.random((40, 2))[rng.integers(40, size=n)]
    points = centers + rng.normal(size=(n, 2)) * rng.choice([0.02, 0.08], (n, 1))
    return cKDTree(points).query_pairs(1.3 / n**0.5, output_type="ndarray")


def generate_nearest_neighbors(rng, n=5000):
    points = rng.normal(size=(n, rng.integers(2, 9)))
    nearest = cKDTree(points).query(points, int(rng.integers(5, 13)))[1]
    return _broadcast_pairs(nearest[:, :1], nearest[:, 1:])


def generate_small_world(rng, n=5000):
    ring = np.arange(n)[:, None]
    edges = _broadcast_pairs(ring, (ring + np.arange(1, rng.integers(3, 8))) % n)
    is_rewired = rng.random(len(edges)) < rng.choice([0.01, 0.03, 0.1, 0.2])
    edges[is_rewired, 1] = rng.integers(n, size=is_rewired.sum())
    return edges


def generate_hyperbolic(rng, n=8000):
    degree, exponent, temperature = (
        rng.uniform(6, 16),
        rng.uniform(2.2, 3),
        rng.choice([0, 0.3, 0.6]),
    )
    return generate_with_networkit(
        rng, lambda module: module.HyperbolicGenerator(n, degree, exponent, temperature)
    )


def generate_blocks(rng, n=4000):
    size, external = rng.choice([20, 50, 200]), rng.choice([0.02, 0.1, 0.25])
    sources = rng.integers(n, size=n * rng.integers(4, 9))
    targets = sources // size * size + rng.integers(size, size=len(sources))
    is_external = rng.random(len(sources)) < external
    targets[is_external] = rng.integers(n, size=is_external.sum())
    return _broadcast_pairs(sources, targets)


def generate_lfr(rng, n=5000):
    def create_generator(generators):
        generator = generators.LFRGenerator(n)
        generator.generatePowerlawDegreeSequence(int(rng.integers(10, 20)), 80, -2)
        generator.generatePowerlawCommunitySizeSequence(20, 150, -1)
        generator.setMu(rng.uniform(0.1, 0.4))
        return generator

    return generate_with_networkit(rng, create_generator)


def generate_preferential(rng, n=5000):
    edges_per_vertex = int(rng.integers(1, 6))
    return generate_with_networkit(
        rng, lambda module: module.BarabasiAlbertGenerator(edges_per_vertex, n)
    )


def generate_uniform(rng, n=4000):
    return rng.integers(n, size=(n * rng.integers(2, 8), 2))


def generate_random_tree(rng, n=5000):
    return _broadcast_pairs(np.arange(1, n), (rng.random(n - 1) * np.arange(1, n)).astype(int))


def generate_switches(rng, count=20):
    """A core, `count` switches below it, five more below each, and 8 to 48 hosts on those."""
    upper, lower = 1 + np.arange(count), 1 + count + np.arange(5 * count)
    ports = np.repeat(lower, rng.integers(8, 49, len(lower)))
    hosts = lower[-1] + 1 + np.arange(len(ports))
    return np.vstack(
        [
            _broadcast_pairs(0, upper),
            _broadcast_pairs(np.repeat(upper, 5), lower),
            _broadcast_pairs(ports, hosts),
        ]
    )


def generate_grid(rng, side=100):
    indices = np.arange(side * side).reshape(side, side)
    edges = np.vstack(
        [
            _broadcast_pairs(indices[1:], indices[:-1]),
            _broadcast_pairs(indices[:, 1:], indices[:, :-1]),
        ]
    )
    return edges[rng.random(len(edges)) >= rng.choice([0, 0.1, 0.3])]


def generate_mesh(rng, n=5000):
    corners = Delaunay(rng.random((n, 2))).simplices
    return _broadcast_pairs(corners, np.roll(corners, 1, axis=1))


def generate_teams(rng, n=5000):
    """Overlapping cliques, of which half are among nearby ids."""
    rows = []
    for size in rng.integers(3, 13, int(n * rng.uniform(0.2, 0.5))):
        id_range = n if rng.random() < 0.5 else 100
        members = (rng.integers(n) + rng.choice(id_range, size, replace=False)) % n
        rows.append(_broadcast_pairs(members[:, None], members))
    return np.vstack(rows)


def generate_clients_and_servers(rng, clients=10_000, servers=1000):
    sources = np.repeat(np.arange(clients), 1 + rng.poisson(5, clients))
    return _broadcast_pairs(sources, clients + _sample_zipf(rng, servers, len(sources)))


def generate_users_and_items(rng, users=5000, items=2000, category_count=20):
    """Each user mostly picks popular items of one category. The items are the last ids."""
    sources = np.repeat(np.arange(users), np.ceil(rng.lognormal(2, 0.7, users)).astype(int))
    categories = np.where(
        rng.random(len(sources)) < 0.85,
        sources % category_count,
        rng.integers(category_count, size=len(sources)),
    )
    return _broadcast_pairs(
        sources,
        users
        + _sample_zipf(rng, items // category_count, len(sources)) * category_count
        + categories,
    )


def generate_sites(rng, count=60, size=100):
    """Hosts use their site's five servers, three shared ones, and external ones by popularity."""
    hosts = np.arange(count * size)[:, None]
    local = len(hosts) + hosts // size * 5 + rng.integers(5, size=(len(hosts), 3))
    shared = len(hosts) + 5 * count + rng.integers(3, size=(len(hosts), 2))
    external = len(hosts) + 5 * count + 3 + _sample_zipf(rng, 2000, (len(hosts), 4))
    return _broadcast_pairs(hosts, np.hstack([local, shared, external]))


def generate_geometric_and_switches(rng):
    return _build_disjoint_union(generate_geometric(rng), generate_switches(rng, 3))


def generate_geometric_and_servers(rng):
    return _build_disjoint_union(
        generate_geometric(rng), generate_clients_and_servers(rng, 400, 40)
    )


def generate_mixed_components(rng):
    """Three small graphs of different families, joined by a few links or by none."""
    generators = [
        generate_small_world,
        generate_hyperbolic,
        generate_blocks,
        generate_preferential,
        generate_uniform,
        generate_random_tree,
        generate_mesh,
        generate_teams,
    ]
    chosen = rng.choice(len(generators), 3, replace=False)
    edges = _build_disjoint_union(
        *(generators[index](rng, n) for index, n in zip(chosen, (5000, 1200, 400), strict=True))
    )
    return np.vstack([edges, rng.integers(edges.max(), size=(rng.choice([0, 5]), 2))])


def _symmetrize(edges):
    return np.vstack([edges, edges[:, ::-1]])


def generate_resolvers(rng, n=5000):
    queries = _broadcast_pairs(np.arange(n), n + rng.integers(3, size=n))
    return {"tcp/445": generate_geometric(rng, n), "udp/53": queries}


def generate_multicast(rng, n=5000):
    senders = rng.choice(n, (3, n // 50))
    return {
        "tcp/445": generate_geometric(rng, n),
        "udp/5353": _broadcast_pairs(senders, n + np.arange(3)[:, None]),
    }


def generate_random_followers(rng, n=5000):
    followers = _broadcast_pairs(rng.choice(n, 60, replace=False), 0)
    return {None: np.vstack([_symmetrize(generate_geometric(rng, n)), followers])}


def generate_browsing(rng):
    return {
        "tcp/443": generate_sites(rng),
        "tcp/22": _symmetrize(generate_geometric(rng, 500, degree=4)),
    }


def _sample_graph(family, generate, seed):
    """`generate` returns edges, or a dict of the contacts on each service."""
    rng = np.random.default_rng([seed, *family.encode()])
    generated = generate(rng)
    has_services = isinstance(generated, dict)
    edges = np.vstack(list(generated.values())) if has_services else generated
    n = int(edges.max()) + 1
    edges = rng.permutation(n)[edges]
    if not has_services:
        return bs.as_graph(edges)
    services = np.repeat([*generated], [*map(len, generated.values())]).tolist()
    columns = {"src": edges[:, 0], "dst": edges[:, 1], "service": pa.array(services, pa.string())}
    return bs.as_graph(pa.table(columns | {"conn_state": ["SF"] * len(edges)}), directed=True)


# A family's name seeds its random stream, so renaming a key changes its graphs.
_GENERATORS = {
    "torus": generate_torus,
    "rewired_geometric": generate_rewired_geometric,
    "geometric_with_shortcuts": generate_geometric_with_shortcuts,
    "long_reach": generate_long_range,
    "towns": generate_point_clusters,
    "nearest_neighbours": generate_nearest_neighbors,
    "small_world": generate_small_world,
    "hyperbolic": generate_hyperbolic,
    "blocks": generate_blocks,
    "lfr": generate_lfr,
    "preferential": generate_preferential,
    "uniform": generate_uniform,
    "random_tree": generate_random_tree,
    "switches": generate_switches,
    "grid": generate_grid,
    "mesh": generate_mesh,
    "teams": generate_teams,
    "clients_and_servers": generate_clients_and_servers,
    "users_and_items": generate_users_and_items,
    "sites": generate_sites,
    "geometric_and_switches": generate_geometric_and_switches,
    "geometric_and_servers": generate_geometric_and_servers,
    "unlike_parts": generate_mixed_components,
    "resolvers": generate_resolvers,
    "multicast": generate_multicast,
    "followed_by_strangers": generate_random_followers,
    "browsing": generate_browsing,
}
FAMILIES = {name: partial(_sample_graph, name, generate) for name, generate in _GENERATORS.items()}
