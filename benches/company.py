"""A simulated company's flows, with or without a botnet, in the formats of real logs.

    company = Company()
    bots, attack = company.generate_worm(day=7)
    write_zeek(pa.concat_tables([company.generate_flows(day=7), attack]), "conn.log")

A table of flows has `time` (epoch seconds), `src`, `dst`, `proto`, `dst_port` and `state`, which
is Zeek's: SF if answered, REJ if refused, S0 if unanswered. All addresses are private,
or reserved for documentation and benchmarks.
"""

from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

START = int(datetime(2026, 3, 2, tzinfo=UTC).timestamp())
DAY, HOUR = 86_400, 3600
DEPARTMENT_SIZE = 100
PROTOCOLS = {"icmp": 1, "tcp": 6, "udp": 17}


def generate_addresses(prefix, count, first=0):
    """Return `count` addresses under the two octets of `prefix`. None ends in .0 or .255."""
    indices = range(first, first + count)
    return np.array([f"{prefix}.{index // 250}.{index % 250 + 1}" for index in indices])


def compute_zipf_probabilities(count, exponent=1.0):
    weights = 1 / np.arange(1, count + 1) ** exponent
    return weights / weights.sum()


class Company:
    """A fixed set of hosts and preferences, from which each day's flows are sampled."""

    def __init__(self, workstations=2000, seed=0):
        self.seed, rng = seed, np.random.default_rng(seed)
        department_count = -(-workstations // DEPARTMENT_SIZE)
        self.department, host_index = np.divmod(np.arange(workstations), DEPARTMENT_SIZE)
        self.subnets = np.array(
            [f"10.{1 + index // 250}.{index % 250}." for index in range(department_count)]
        )
        self.workstations = np.char.add(
            self.subnets[self.department], (host_index + 10).astype(str)
        )
        self.activity = rng.lognormal(-0.4, 0.9, workstations)
        self.printers = np.char.add(self.subnets, "5")
        self.file_servers = generate_addresses("10.0", department_count, 500)
        self.resolvers, self.domain_controllers = (
            generate_addresses("10.0", 3),
            generate_addresses("10.0", 4, 10),
        )
        self.apps, self.retired_servers = (
            generate_addresses("10.0", 40, 250),
            generate_addresses("10.0", 6, 400),
        )
        roles = generate_addresses("10.0", 6, 20).tolist()
        self.mail, self.web, self.nat, self.scanner, self.backup, self.monitor = roles
        self.servers = np.concatenate(
            [self.resolvers, self.domain_controllers, self.apps, self.file_servers, roles[:2]]
        )
        self.sites = generate_addresses("198.18", min(25 * workstations, 60_000))
        self.external_hosts = generate_addresses("198.19", min(10 * workstations, 40_000))
        self.department_sites = rng.choice(len(self.sites), (department_count, 60))
        self.favorite_sites = rng.choice(
            len(self.sites), (workstations, 8), p=compute_zipf_probabilities(len(self.sites), 0.7)
        )
        self.department_apps = rng.choice(len(self.apps), (department_count, 4))
        self.backup_clients = rng.choice(self.workstations, workstations // 5, replace=False)
        self.helpdesk = rng.choice(self.workstations, max(workstations // 500, 1), replace=False)

    @property
    def high_fanout_hosts(self):
        """The benign hosts whose role is to contact many others."""
        return {*self.resolvers.tolist(), self.nat, self.scanner, self.backup, self.monitor}

    def generate_flows(self, day=0, load_factor=1.0):
        """Return one day's benign flows in time order, with rates scaled by `load_factor`."""
        log = _FlowLog(np.random.default_rng([self.seed, 1, day]), START + day * DAY)
        present = np.flatnonzero(log.rng.random(len(self.workstations)) < 0.95)
        self._add_internal_flows(log, present, load_factor)
        self._add_browsing_flows(log, present, load_factor)
        self._add_infrastructure_flows(log, present, load_factor)
        return log.to_table()

    def _add_internal_flows(self, log, present, load_factor):
        rng, hosts, department = log.rng, self.workstations, self.department

        def sample_sources(mean):
            return np.repeat(present, rng.poisson(mean * load_factor, len(present)))

        log.add_flows(hosts[present], self.resolvers[present % 3], "udp/53")
        log.add_flows(
            hosts[sources := sample_sources(0.3)], self.resolvers[(sources + 1) % 3], "udp/53"
        )
        for service in ("tcp/88", "tcp/389", "tcp/445", "udp/123"):
            log.add_flows(
                hosts[sources := sample_sources(1.2)],
                rng.choice(self.domain_controllers, len(sources)),
                service,
            )
        log.add_flows(hosts[present], self.mail, "tcp/993")
        log.add_flows(
            hosts[sources := sample_sources(2)], self.file_servers[department[sources]], "tcp/445"
        )
        log.add_flows(
            hosts[sources := sample_sources(0.15)],
            rng.choice(self.file_servers, len(sources)),
            "tcp/445",
        )
        log.add_flows(
            hosts[sources := sample_sources(0.5)],
            self.printers[department[sources]],
            "tcp/9100",
            unanswered=0.05,
        )
        sources = sample_sources(2.5)
        app_indices = self.department_apps[department[sources], rng.integers(4, size=len(sources))]
        log.add_flows(hosts[sources], self.apps[app_indices], "tcp/443")
        sources = sample_sources(2)
        log.add_flows(
            hosts[sources],
            rng.choice(self.apps, len(sources), p=compute_zipf_probabilities(len(self.apps))),
            "tcp/443",
        )
        log.add_flows(
            hosts[sources := sample_sources(0.1)],
            self.retired_servers[sources % 6],
            "tcp/445",
            unanswered=1,
        )
        for service, mean in (("tcp/445", 0.8), ("tcp/7680", 1.5)):
            sources = sample_sources(mean)
            host_index = (sources + rng.integers(-12, 13, len(sources))) % DEPARTMENT_SIZE
            peers = np.minimum(department[sources] * DEPARTMENT_SIZE + host_index, len(hosts) - 1)
            log.add_flows(hosts[sources], hosts[peers], service, unanswered=0.08)
        log.add_flows(
            hosts[sources := sample_sources(0.05)],
            rng.choice(hosts, len(sources)),
            "udp/3478",
            unanswered=0.1,
        )
        log.add_flows(hosts[sample_sources(0.3)], "224.0.0.251", "udp/5353", unanswered=1)
        log.add_flows(hosts[sample_sources(0.2)], "239.255.255.250", "udp/1900", unanswered=1)
        sources = sample_sources(0.2)
        log.add_flows(
            hosts[sources],
            np.char.add(self.subnets[department[sources]], "255"),
            "udp/137",
            unanswered=1,
        )
        sources = np.repeat(self.helpdesk, rng.poisson(4, len(self.helpdesk)))
        log.add_flows(sources, rng.choice(hosts, len(sources)), "tcp/3389", unanswered=0.1)

    def _add_browsing_flows(self, log, present, load_factor):
        rng, hosts, popularity = (
            log.rng,
            self.workstations,
            compute_zipf_probabilities(len(self.sites)),
        )

        def sample_sources(mean):
            return np.repeat(present, rng.poisson(mean * load_factor * self.activity[present]))

        for service, mean in (("tcp/443", 25), ("tcp/80", 3), ("udp/443", 4)):
            sites = rng.choice(self.sites, len(sources := sample_sources(mean)), p=popularity)
            log.add_flows(hosts[sources], sites, service, unanswered=0.02)
        sources = sample_sources(6)
        department_sites = self.department_sites[
            self.department[sources], rng.integers(60, size=len(sources))
        ]
        log.add_flows(hosts[sources], self.sites[department_sites], "tcp/443", unanswered=0.02)
        sources = sample_sources(5)
        favorite_sites = self.favorite_sites[sources, rng.integers(8, size=len(sources))]
        log.add_flows(hosts[sources], self.sites[favorite_sites], "tcp/443", unanswered=0.02)
        guest_sites = rng.choice(self.sites, int(2 * len(hosts) * load_factor), p=popularity)
        log.add_flows(self.nat, guest_sites, "tcp/443", unanswered=0.02)

    def _add_infrastructure_flows(self, log, present, load_factor):
        rng, hosts, external_hosts = log.rng, self.workstations, self.external_hosts

        def sample_external_hosts(count):
            return rng.choice(
                external_hosts,
                int(count * load_factor),
                p=compute_zipf_probabilities(len(external_hosts), 0.8),
            )

        for resolver in self.resolvers:
            log.add_flows(resolver, sample_external_hosts(len(hosts)), "udp/53", unanswered=0.04)
        for controller in self.domain_controllers:
            log.add_flows(controller, self.domain_controllers, "tcp/135")
        log.add_flows(self.apps, self.apps[np.arange(len(self.apps)) % 5], "tcp/1433")
        log.add_flows(self.servers, self.resolvers[0], "udp/53")
        log.add_flows(sample_external_hosts(len(hosts) // 8), self.mail, "tcp/25")
        log.add_flows(self.mail, sample_external_hosts(len(hosts) // 20), "tcp/25", unanswered=0.03)
        log.add_flows(sample_external_hosts(len(hosts)), self.web, "tcp/443")
        log.add_flows(
            self.backup, np.append(self.servers, self.backup_clients), "tcp/10000", unanswered=0.04
        )
        monitored = np.concatenate([self.servers, self.printers, hosts[::4]])
        log.add_flows(self.monitor, monitored, "icmp", unanswered=0.03)
        log.add_flows(self.monitor, np.append(self.servers, self.printers), "udp/161")
        # The scanner covers a random quarter of the subnets each day.
        subnets = rng.choice(self.subnets, max(len(self.subnets) // 4, 1), replace=False)
        scanned = np.char.add(subnets[:, None], np.arange(1, 255).astype(str)).ravel()
        is_online = np.isin(scanned, hosts[present])
        for service, refused in (("tcp/22", 0.9), ("tcp/445", 0.1), ("tcp/3389", 0.6)):
            log.add_flows(self.scanner, scanned, service, unanswered=~is_online, refused=refused)

    def _start_attack(self, day, count, seed, hour):
        rng = np.random.default_rng([self.seed, 2, day, seed])
        bots = rng.choice(self.workstations, count, replace=False)
        return bots, _FlowLog(rng, START + day * DAY, hours=(hour, hour + 3))

    def generate_worm(
        self,
        day=0,
        bot_count=15,
        target_count=60,
        outcome="answered",
        service="tcp/445",
        seed=0,
        hour=14,
    ):
        """Return the bots and their flows. `outcome` is "dead", "refused" or "answered"."""
        bots, log = self._start_attack(day, bot_count, seed, hour)
        population = generate_addresses("10.9", 60_000) if outcome == "dead" else self.workstations
        for bot in bots:
            targets = log.rng.choice(population, target_count, replace=False)
            log.add_flows(
                bot, targets, service, unanswered=outcome == "dead", refused=outcome == "refused"
            )
        return bots, log.to_table()

    def generate_overlay(
        self, day=0, bot_count=100, peer_count=8, service="tcp/443", seed=0, hour=14
    ):
        bots, log = self._start_attack(day, bot_count, seed, hour)
        for bot in bots:
            log.add_flows(
                bot, log.rng.choice(bots[bots != bot], peer_count // 2, replace=False), service
            )
        return bots, log.to_table()

    def generate_shared(
        self, day=0, bot_count=30, server_count=3, service="tcp/443", seed=0, hour=14
    ):
        bots, log = self._start_attack(day, bot_count, seed, hour)
        for server in range(server_count):
            log.add_flows(bots, f"203.0.113.{10 + 37 * server % 240}", service)
        return bots, log.to_table()


class _FlowLog:
    def __init__(self, rng, day_start, hours=(7, 19)):
        self.rng, self.parts = rng, []
        self.time_range = [day_start + hour * HOUR for hour in hours]

    def add_flows(self, sources, targets, service, unanswered=0.0, refused=0.0):
        """Add flows. `unanswered` and `refused` are the probabilities of S0 and REJ."""
        sources, targets = np.broadcast_arrays(sources, targets)
        proto, _, port = service.partition("/")
        count, uniforms = len(sources), self.rng.random((2, len(sources)))
        columns = {
            "time": self.rng.uniform(*self.time_range, count).round(3),
            "src": sources,
            "dst": targets,
            "proto": np.full(count, proto),
            "dst_port": np.full(count, int(port or 0)),
            "state": np.where(
                uniforms[0] < unanswered, "S0", np.where(uniforms[1] < refused, "REJ", "SF")
            ),
        }
        self.parts.append(pa.table(columns).filter(sources != targets))

    def to_table(self):
        return pa.concat_tables(self.parts).sort_by("time")


def as_graph(flows):
    """Return the graph that `read` would give for `flows`, without writing a file."""
    from botsieve.graph import from_contacts
    from botsieve.graph.contacts import Contacts

    endpoints = pa.concat_arrays([*flows["src"].chunks, *flows["dst"].chunks]).dictionary_encode()
    names = pc.binary_join_element_wise(flows["proto"], flows["dst_port"].cast(pa.string()), "/")
    services = pc.replace_substring(names, "icmp/0", "icmp").combine_chunks().dictionary_encode()
    contacts = Contacts.from_rows(
        *endpoints.indices.to_numpy().reshape(2, -1),
        service=services.indices.to_numpy(),
        services=services.dictionary.to_pylist(),
        first=(flows["time"].to_numpy() * 1e6).round(),
        outcome=pc.equal(flows["state"], "SF").to_numpy(),
    )
    return from_contacts(contacts, endpoints.dictionary.to_numpy(zero_copy_only=False))


def _sample_client_ports(flows):
    ports = np.random.default_rng(0).integers(49_152, 65_536, len(flows))
    return np.where(pc.equal(flows["proto"], "icmp").to_numpy(), 0, ports)


def to_zeek_columns(flows):
    names = {"time": "ts", "src": "id.orig_h", "dst": "id.resp_h", "dst_port": "id.resp_p"}
    table = flows.rename_columns(names | {"state": "conn_state"})
    return table.add_column(2, "id.orig_p", [_sample_client_ports(flows)])


def _write_rows(table, path, header, separator):
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=separator, quoting_style="none"
    )
    with pa.output_stream(path) as file:
        file.write(header.encode())
        pyarrow.csv.write_csv(table, file, options)


def write_zeek(flows, path):
    table = to_zeek_columns(flows)
    fields = "\t".join(["#fields", *table.column_names])
    _write_rows(table, path, f"#separator \\x09\n#unset_field\t-\n#path\tconn\n{fields}\n", "\t")


def write_parquet(flows, path):
    pyarrow.parquet.write_table(to_zeek_columns(flows), path)


def write_vpc(flows, path):
    """Write a row for each direction. REJ is a REJECT row, and S0 a row without a reply."""
    state, start = flows["state"].to_numpy(), flows["time"].to_numpy().astype(np.int64)
    endpoints = [(flows["src"], _sample_client_ports(flows)), (flows["dst"], flows["dst_port"])]
    protocol = np.vectorize(PROTOCOLS.get)(flows["proto"].to_numpy())

    def build_rows(sender, receiver):
        columns = {
            "version": 2,
            "account-id": "111122223333",
            "interface-id": "eni-0a1b2c3d",
            "srcaddr": sender[0],
            "dstaddr": receiver[0],
            "srcport": sender[1],
            "dstport": receiver[1],
            "protocol": protocol,
            "packets": np.where(state == "SF", 9, 1),
            "bytes": np.where(state == "SF", 2100, 60),
            "start": start,
            "end": start + 30,
            "action": np.where(state == "REJ", "REJECT", "ACCEPT"),
            "log-status": "OK",
        }
        return pa.table(
            {k: pa.repeat(v, len(flows)) if np.isscalar(v) else v for k, v in columns.items()}
        )

    table = pa.concat_tables(
        [build_rows(*endpoints), build_rows(*endpoints[::-1]).filter(state == "SF")]
    )
    shuffled = table.take(np.random.default_rng(0).permutation(len(table))).sort_by("start")
    _write_rows(shuffled, path, " ".join(table.column_names) + "\n", " ")
