"""Seeded simulator of a hospital's Zeek conn log, with optional labelled attacks.

A day runs from local midnight to local midnight at UTC+10, and day 0 is a Monday. Each traffic
source has one random stream per day, so days can be generated in any order and `attacks` never
changes a benign row. All addresses are synthetic: never contact them.
"""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import IPv4Address

import numpy as np
import polars as pl

INTERNAL_NETWORK = "172.16.0.0/12"
ATTACKS = (
    "beacon", "shared_c2", "lateral_movement", "worm", "vertical_scan", "slow_scan",
    "password_spray", "ddos", "spam", "dns_tunnel", "mining", "exfiltration", "p2p_overlay",
)  # fmt: skip
BENIGN_SOURCES = (
    "browsing", "guest_wifi", "directory", "clinical", "printing", "dhcp", "discovery", "devices",
    "scheduled_jobs", "patching", "rollout", "autoscaling", "monitor", "vulnerability_scan",
    "help_desk", "backup", "uploads", "video_calls", "peer_updates", "pollers", "mail", "inbound",
    "file_sharing",
)  # fmt: skip

HOUR, DAY = 3600, 86400
START_TIME = 1803823200  # 2027-03-01T00:00+10:00
# Days of the benign events, modulo CYCLE_DAYS.
CYCLE_DAYS = 28
PATCH_DAY, OUTAGE_DAY, GAP_DAY, LOSS_DAY, HOLIDAY, MONTHLY_DAY = 9, 10, 14, 18, 21, 23
ROLLOUT_DAY = 11  # Occurs once.
STATES = ("SF", "S0", "REJ", "RSTO", "S1", "SH")
SF, S0, REJ, RSTO, S1, SH = range(len(STATES))


def build_range(first: str, count: int = 1) -> np.ndarray:
    """Return `count` consecutive IPv4 addresses as integers, starting at `first`."""
    return int(IPv4Address(first)) + np.arange(count)


def format_addresses(addresses) -> list[str]:
    """Return the distinct integer `addresses` in ascending order, in dotted notation."""
    return [
        f"{a >> 24}.{a >> 16 & 255}.{a >> 8 & 255}.{a & 255}" for a in np.unique(addresses).tolist()
    ]


def draw_public(rng, count: int) -> np.ndarray:
    """Draw `count` addresses outside the private, multicast and reserved ranges."""
    first_octets = rng.choice(np.r_[13:100, 101:127, 128:169, 173:192, 204:223], count)
    return first_octets << 24 | rng.integers(0, 65536, count) << 8 | rng.integers(1, 255, count)


def draw_times(rng, start_hour: float, end_hour: float, count: int) -> np.ndarray:
    """Draw `count` uniform times, in seconds since local midnight."""
    return rng.uniform(start_hour * HOUR, end_hour * HOUR, count)


def draw_timer(rng, host_count: int, period: float, jitter: float = 0.01):
    """Return (host index, time) for a day of calls at intervals of `period` * (1 ± `jitter`)."""
    shape = (host_count, int(DAY / period * 1.2) + 2)
    times = np.cumsum(period * rng.uniform(1 - jitter, 1 + jitter, shape), axis=1)
    times -= rng.uniform(0, period, (host_count, 1))
    in_day = (times >= 0) & (times < DAY)
    return np.nonzero(in_day)[0], times[in_day]


WARD_POOL, OFFICE_POOL = build_range("172.18.8.10", 1000), build_range("172.18.20.10", 490)
LAPTOP_POOL, GUEST_POOL = build_range("172.19.4.10", 300), build_range("172.29.0.10", 700)
DEVICES, PRINTERS = build_range("172.22.2.20", 70), build_range("172.22.10.30", 26)
SERVERS, PUBLIC_SERVERS = build_range("172.17.40.11", 36), build_range("172.17.250.4", 4)
RESOLVERS, CONTROLLERS, FILE_SERVERS, RECORD_SERVERS = np.split(SERVERS[:10], [2, 4, 7])
DHCP, PRINT, PACS, HL7, DATABASE, UPDATE, MONITOR, SCANNER, BACKUP, MAIL, TELEMETRY = SERVERS[10:21]
WARD_COUNT, OFFICE_COUNT, LAPTOP_COUNT, CLIENT_COUNT = 170, 120, 110, 400
HELP_DESK, FILE_SHARER = np.array([170, 171, 172]), 173  # Client indices.


@dataclass(frozen=True)
class Day:
    """One day's log and its labels. `causes` is aligned with the rows of `frame`."""

    frame: pl.DataFrame
    causes: pl.Series
    infected: dict[str, list[str]]
    c2_targets: dict[str, list[str]]
    expected_scanners: list[str]
    policy_violators: list[str]


class Hospital:
    """A hospital of 400 clients in which `attacks` run every day from `attack_start_day`."""

    def __init__(self, seed: int = 0, attacks: Iterable[str] = (), attack_start_day: int = 15):
        self.seed, self.attacks, self.attack_start_day = seed, set(attacks), attack_start_day
        if unknown := self.attacks - set(ATTACKS):
            raise ValueError(f"attacks has names that are not in ATTACKS: {sorted(unknown)}")
        rng = self.create_rng("layout")
        pools = (WARD_POOL, WARD_COUNT), (OFFICE_POOL, OFFICE_COUNT)
        self.desktops = np.concatenate([rng.choice(*pool, replace=False) for pool in pools])
        self.activity = rng.lognormal(0, 0.6, CLIENT_COUNT)
        self.sites = draw_public(rng, 9000)
        self.cdn_prefixes = draw_public(rng, 45) & ~255
        self.site_resources = rng.zipf(1.25, (len(self.sites), 6)) % 700
        # Attacks use disjoint sets of clients, which do not depend on `attacks`.
        wards = iter(rng.permutation(WARD_COUNT))
        counts = dict.fromkeys(ATTACKS, 1) | {"shared_c2": 7, "worm": 72, "ddos": 11, "spam": 2}
        counts |= {"mining": 2, "p2p_overlay": 14}
        self.victims = {name: np.fromiter(wards, int, counts[name]) for name in ATTACKS}
        for name, index in zip(
            ("lateral_movement", "exfiltration"), rng.permutation(100), strict=False
        ):
            self.victims[name] = np.array([180 + index])
        self.victims["beacon"] = rng.integers(len(self.desktops), CLIENT_COUNT, 1)

    def create_rng(self, *keys: object) -> np.random.Generator:
        """Return a new random stream that depends only on `seed` and `keys`."""
        return np.random.default_rng([self.seed, *(zlib.crc32(str(k).encode()) for k in keys)])

    def get_addresses(self, day: int) -> np.ndarray:
        """Return each client's address. A fifth of the laptop leases change every day."""
        leases = self.create_rng("leases").permutation(LAPTOP_POOL)
        for earlier_day in range(day):
            rng = self.create_rng("leases", earlier_day)
            expired = np.flatnonzero(rng.random(len(leases)) < 0.2)
            leases[expired] = rng.permutation(leases[expired])
        return np.r_[self.desktops, leases[:LAPTOP_COUNT]]

    def generate_day(self, day: int) -> Day:
        """Return the log and labels of the zero-based `day`."""
        if day < 0:
            raise ValueError(f"day must be at least 0, got {day}")
        traffic = _Traffic(self, day)
        attacks = [name for name in ATTACKS if name in self.attacks and traffic.attack_age >= 0]
        infected, c2_targets = {}, {}
        for name in BENIGN_SOURCES:
            getattr(traffic, f"add_{name}")(*traffic.select_source(name))
        for name in attacks:
            victims = self.victims[name]
            if name == "worm":
                victims = victims[: int(2 * 1.8 ** min(traffic.attack_age, 10))]
            hosts = traffic.clients[victims]
            targets = getattr(traffic, f"add_{name}")(*traffic.select_source(name), hosts)
            infected[name] = format_addresses(hosts)
            c2_targets[name] = [] if targets is None else format_addresses(targets)
        frame = traffic.build_frame()
        scanners = format_addresses(np.r_[MONITOR, SCANNER, BACKUP, traffic.clients[HELP_DESK]])
        violators = format_addresses(traffic.clients[FILE_SHARER])
        return Day(frame.drop("cause"), frame["cause"], infected, c2_targets, scanners, violators)


class _Traffic:
    """Row builder for one day.

    Each source's `add_*` method takes `rng`, which differs by day, and `fixed`, which is the same
    on every day. An attack also takes its `hosts`, and returns its C2 addresses if it has any.
    """

    def __init__(self, hospital: Hospital, day: int):
        self.hospital, self.day, self.weekday = hospital, day, day % 7
        self.cycle_day, self.attack_age = day % CYCLE_DAYS, day - hospital.attack_start_day
        self.is_workday = self.weekday < 5 and self.cycle_day != HOLIDAY
        self.clients = hospital.get_addresses(day)
        self.batches: list[dict] = []
        rng = hospital.create_rng("shifts", day)
        self.is_ward = np.arange(CLIENT_COUNT) < WARD_COUNT
        attendance = np.where(self.is_ward, 0.97, 0.88 if self.is_workday else 0.1)
        self.is_present = rng.random(CLIENT_COUNT) < attendance
        self.is_present[[victims[0] for victims in hospital.victims.values()]] = True
        self.arrival = rng.normal(8.2, 0.7, CLIENT_COUNT) * HOUR
        self.present = np.flatnonzero(self.is_present)

    def select_source(self, name: str):
        """Label the next rows as `name`, and return its (daily, fixed) random streams."""
        self.cause, self.rng = name, self.hospital.create_rng(name, self.day)
        return self.rng, self.hospital.create_rng(name)

    def draw_sessions(self, rate: float):
        """Return (client index, time) for about `rate` user actions per present client."""
        counts = self.rng.poisson(rate * self.hospital.activity * self.is_present)
        index = np.repeat(np.arange(CLIENT_COUNT), counts)
        shift_start = self.rng.choice([7, 15, 23], len(index), p=[0.5, 0.33, 0.17]) * HOUR
        start = np.where(self.is_ward[index], shift_start, self.arrival[index])
        return index, (start + draw_times(self.rng, 0, 8.5, len(index))) % DAY

    def draw_states(self, count: int, answered: float, refused: float = 0.0) -> np.ndarray:
        """Draw `count` states with the given probabilities; the remainder is S0."""
        return self.rng.choice([SF, REJ, S0], count, p=[answered, refused, 1 - answered - refused])

    def emit(self, times, source, target, port, sent=900, received=4000, duration=0.6, *,
             udp=False, state=SF, spread=0.6, source_port=None):  # fmt: skip
        """Add a row per time. Sizes and `duration` are lognormal medians with sigma `spread`."""
        rng, count = self.rng, len(times)
        state = np.broadcast_to(state, count).copy()
        # The sensor misses some replies, and many more on the afternoon of LOSS_DAY.
        loss = np.where((self.cycle_day == LOSS_DAY) & (times > 13 * HOUR), 0.12, 0.003)
        state[(state == SF) & (rng.random(count) < loss)] = S0 if udp else SH
        if not udp:
            state[(state == SF) & (rng.random(count) < 0.07)] = RSTO
        no_payload = np.isin(state, (S0, REJ)) & (not udp)
        no_reply = np.isin(state, (S0, REJ, SH))
        scale = rng.lognormal(0, spread, count)
        sent = np.where(no_payload, 0, sent * scale).astype(np.int64)
        received = received * scale * rng.lognormal(0, spread, count)
        received = np.where(no_reply, 0, received).astype(np.int64)
        duration = np.minimum(duration * rng.lognormal(0, spread, count), DAY)
        overhead = 1 if udp else 4 + (sent + received) // 5000
        if source_port is None:
            source_port = rng.integers(49152, 65536, count)
        columns = {
            "ts": times, "id.orig_h": source, "id.orig_p": source_port,
            "id.resp_h": target, "id.resp_p": port, "proto": int(udp),
            "duration": np.where(no_payload, np.where(state == REJ, 0.001, 3.0), duration),
            "orig_bytes": sent, "resp_bytes": received, "conn_state": state,
            "orig_pkts": np.where(no_payload, 1 + (state == S0), sent // 1400 + overhead),
            "resp_pkts": np.where(no_reply, state == REJ, received // 1400 + overhead),
            "cause": (BENIGN_SOURCES + ATTACKS).index(self.cause),
            "uid": rng.integers(2**60, 2**63, count),
        }  # fmt: skip
        self.batches.append({name: np.broadcast_to(v, count) for name, v in columns.items()})

    def emit_timer(self, hosts, target, port, period, *sizes, jitter=0.01, **options):
        """Add a day of periodic calls from each of `hosts` to `target`."""
        hosts = np.atleast_1d(hosts)
        index, times = draw_timer(self.rng, len(hosts), period, jitter)
        self.emit(times, hosts[index], target, port, *sizes, **{"spread": 0.04} | options)

    def emit_probes(self, times, source, targets, port, open_rate=0.1):
        """Add TCP probes. Unused addresses are silent, and `open_rate` of the others answer."""
        live = np.r_[self.clients[self.present], SERVERS, DEVICES, PRINTERS]
        is_open = (targets * 7919 + np.asarray(port) * 104729) % 1009 < open_rate * 1009
        state = np.where(np.isin(targets, live), np.where(is_open, SF, REJ), S0)
        self.emit(times, source, targets, port, 180, 260, 0.1, state=state)

    def emit_pages(self, times, sources, quic_blocked):
        """Add page loads: DNS, the site, then its third-party resources on rotating CDN hosts."""
        rng, hospital, count = self.rng, self.hospital, len(times)
        sites = (len(hospital.sites) ** rng.random(count) ** 1.5).astype(int)
        sites[rng.random(count) < 0.025] = 3000 + self.day * 37 % 6000  # Today's shared link.
        self.emit(times - 0.05, sources, RESOLVERS[sources % 2], 53, 42, 130, 0.01, udp=True)
        ports, state = np.where(sites % 13 == 5, 80, 443), np.where(sites % 97 == 96, S0, SF)
        self.emit(
            times, sources, hospital.sites[sites], ports, 2100, 45000, 8, state=state, spread=1.1
        )
        page, column = np.nonzero(rng.random((count, 6)) < 0.45)
        resources = hospital.site_resources[sites[page], column]
        rotation = (self.day + resources) // (2 + resources % 5) * 17
        offsets = (resources * 31 + rotation + rng.integers(0, 3, len(page))) % 253 + 1
        targets = hospital.cdn_prefixes[resources % 45] + offsets
        times, sources = times[page] + rng.exponential(0.7, len(page)), sources[page]
        quic, blocked = resources % 4 == 1, np.broadcast_to(quic_blocked, count)[page]
        state = np.where(blocked[quic], S0, SF)
        self.emit(
            times[quic], sources[quic], targets[quic], 443, 3700, 30000, 4, udp=True, state=state
        )
        tcp = ~quic | blocked
        self.emit(times[tcp] + 0.3, sources[tcp], targets[tcp], 443, 1500, 18000, 12, spread=1.1)

    def build_frame(self) -> pl.DataFrame:
        """Return the day's rows in time order, with a `cause` column."""
        columns = {
            name: np.concatenate([b[name] for b in self.batches]) for name in self.batches[0]
        }
        for name in ("id.orig_h", "id.resp_h"):
            addresses, index = np.unique(columns[name], return_inverse=True)
            columns[name] = pl.Series(format_addresses(addresses)).gather(index)
        labels = {"proto": ("tcp", "udp"), "conn_state": STATES, "cause": BENIGN_SOURCES + ATTACKS}
        columns |= {
            name: pl.Series(values).gather(columns[name]) for name, values in labels.items()
        }
        ts = pl.col("ts")
        in_gap = ts.is_between(10.5 * HOUR, 12.75 * HOUR) & (self.cycle_day == GAP_DAY)
        frame = (
            pl.DataFrame(columns).filter(ts >= 0, ts < DAY, ~in_gap).sort("ts", maintain_order=True)
        )
        return frame.select(
            (ts + START_TIME + self.day * DAY).round(6),
            pl.format("C{}", "uid").alias("uid"),
            pl.exclude("ts", "uid"),
        )

    def add_browsing(self, rng, fixed):
        index, times = self.draw_sessions(19)
        self.emit_pages(times, self.clients[index], quic_blocked=self.is_ward[index])
        # The resolvers forward their cache misses.
        times = rng.choice(times, 4500) + rng.random(4500)
        forwarders = rng.choice(draw_public(fixed, 3), 4500)
        self.emit(times, rng.choice(RESOLVERS, 4500), forwarders, 53, 48, 170, 0.04, udp=True)

    def add_guest_wifi(self, rng, fixed):
        guests, arrival = rng.choice(GUEST_POOL, 120), draw_times(rng, 8, 20, 120)
        index = rng.integers(0, 120, 1100)
        self.emit_pages(arrival[index] + draw_times(rng, 0, 2, 1100), guests[index], False)
        self.emit(arrival, DHCP, guests, 68, 600, 0, udp=True, state=S0, source_port=67, spread=0)
        push_servers = draw_public(fixed, 1) // 256 * 256 + rng.integers(1, 60, 120)
        self.emit(arrival + 4, guests, push_servers, rng.choice([5223, 5228], 120), duration=4000)
        self.emit(arrival[:5] + 90, guests[:5], draw_public(rng, 5), 4500, 4e6, 3e7, 3000, udp=True)

    def add_directory(self, rng, fixed):
        index, times = self.draw_sessions(4)
        hosts = self.clients[index]
        for delay, port in enumerate((88, 389, 445, 49671)):
            self.emit(times + delay * 0.4, hosts, CONTROLLERS[index % 2], port, 2200, 3100)
        self.emit_timer(
            self.clients[:WARD_COUNT], CONTROLLERS[0], 123, 8192, 68, 68, 0.002, udp=True
        )

    def add_clinical(self, rng, fixed):
        index, times = self.draw_sessions(9)
        self.emit(
            times, self.clients[index], FILE_SERVERS[index % 3], 445, 3e4, 2e5, 90, spread=1.4
        )
        index, times = self.draw_sessions(3)
        self.emit(times, self.clients[index], PACS, 11112, 9000, 2e7, 20, spread=1.0)
        index, times = self.draw_sessions(22)
        hosts, servers = self.clients[index], rng.choice(RECORD_SERVERS, len(index))
        down = (self.cycle_day == OUTAGE_DAY) & (times > 9 * HOUR) & (times < 11.5 * HOUR)
        self.emit(times, hosts, servers, 2598, 4e4, 5e5, 200, state=np.where(down, S0, SF))
        for delay in (5, 15, 35, 75, 155, 315):
            servers = rng.choice(RECORD_SERVERS, down.sum())
            self.emit(times[down] + delay, hosts[down], servers, 2598, state=S0)
        self.emit_timer(RECORD_SERVERS, DATABASE, 1972, 150, 6000, 9e4, jitter=0.8, spread=0.8)

    def add_printing(self, rng, fixed):
        index, times = self.draw_sessions(2.5)
        self.emit(times, self.clients[index], PRINT, 445, 3e5, 5000, 4, spread=1.0)
        self.emit(times + 5, PRINT, PRINTERS[index % 26], 9100, 4e5, 60, 6, spread=1.0)
        index, times = draw_timer(rng, 26, 1800)
        state = np.where(index < 3, S0, SF)
        self.emit(times, PRINT, PRINTERS[index], 161, 78, 90, 0.01, udp=True, state=state, spread=0)

    def add_dhcp(self, rng, fixed):
        hosts, times = self.clients[self.present], self.arrival[self.present] - 60
        options = {"udp": True, "state": S0, "spread": 0}
        self.emit(times, 0, 2**32 - 1, 67, 600, source_port=68, **options)
        self.emit(times + 0.02, DHCP, hosts, 68, 620, source_port=67, **options)
        self.emit(
            times + 4 * HOUR, hosts, DHCP, 67, 300, 310, 0.01, udp=True, source_port=68, spread=0
        )

    def add_discovery(self, rng, fixed):
        options = {"udp": True, "state": S0}
        index, times = self.draw_sessions(3)
        hosts, ports = self.clients[index], rng.integers(49152, 65536, len(index))
        broadcasts = hosts | np.where(hosts >> 9 == OFFICE_POOL[0] >> 9, 511, 1023)
        self.emit(times, hosts, broadcasts, 137, 150, source_port=137, **options)
        self.emit(
            times + 1, hosts, build_range("224.0.0.251"), 5353, 90, source_port=5353, **options
        )
        self.emit(
            times + 2,
            hosts,
            build_range("239.255.255.250"),
            1900,
            700,
            source_port=ports,
            **options,
        )
        # Two displays in the ward subnet answer its SSDP searches by unicast.
        ward = self.is_ward[index]
        for display in WARD_POOL[-1] + np.array([3, 4]):
            self.emit(
                times[ward] + 2.3,
                display,
                hosts[ward],
                ports[ward],
                340,
                source_port=1900,
                **options,
            )

    def add_devices(self, rng, fixed):
        self.emit_timer(DEVICES[:44], TELEMETRY, 24105, 900, 2400, 180, udp=True)
        self.emit_timer(DEVICES[44:58], HL7, 2575, 1200, 1700, 120, jitter=0.9, spread=0.4)
        self.emit_timer(DEVICES[58:64], PACS, 104, 2400, 9e7, 4000, 60, jitter=0.9, spread=0.9)
        self.emit_timer(DEVICES[64:], draw_public(fixed, 1), 8883, 1500, 640, 410)
        # Three devices still call a decommissioned time server.
        self.emit_timer(DEVICES[:3], SERVERS[-1] + 40, 123, 1024, 48, udp=True, state=S0)

    def add_scheduled_jobs(self, rng, fixed):
        registry, payroll, insurer = draw_public(fixed, 3)
        if self.weekday == 4:
            self.emit(draw_times(rng, 18, 18.2, 6), HL7, registry, 22, 6e7, 3e4, 80)
        if self.weekday == 1:  # The update server takes a software inventory.
            self.emit_probes(
                draw_times(rng, 12, 12.6, 290), UPDATE, self.hospital.desktops, 5985, 0.95
            )
        if self.cycle_day == MONTHLY_DAY:
            self.emit(
                draw_times(rng, 9, 16, 160),
                rng.choice(self.clients[280:289], 160),
                payroll,
                443,
                4e4,
            )
            self.emit(draw_times(rng, 20, 20.5, 12), DATABASE, insurer, 990, 4e7, 9000, 70)

    def add_patching(self, rng, fixed):
        index, times = self.draw_sessions(1.5)
        self.emit(times, self.clients[index], UPDATE, 8531, 6000, 3e4)
        if self.cycle_day in (PATCH_DAY, PATCH_DAY + 1):
            index, times = self.draw_sessions(9 if self.cycle_day == PATCH_DAY else 2)
            mirrors = rng.choice(draw_public(fixed, 3) & ~255, len(index)) + rng.integers(
                1, 9, len(index)
            )
            self.emit(times, self.clients[index], mirrors, 80, 9000, 6e7, 70)

    def add_rollout(self, rng, fixed):
        """Install a cloud agent on 45 more clients each day from ROLLOUT_DAY, up to 270."""
        count = np.clip((self.day - ROLLOUT_DAY + 1) * 45, 0, 270)
        installed = np.intersect1d(fixed.permutation(CLIENT_COUNT)[:count], self.present)
        index, times = draw_timer(rng, len(installed), 2700, 0.1)
        client = installed[index]
        awake = self.is_ward[client] | (abs(times - self.arrival[client] - 4 * HOUR) < 4 * HOUR)
        targets = rng.choice(draw_public(fixed, 4), awake.sum())
        self.emit(times[awake], self.clients[client[awake]], targets, 443, 1900, 5200, spread=0.2)

    def add_autoscaling(self, rng, fixed):
        instances = rng.choice(
            build_range("172.26.16.4", 1000), 18 if self.is_workday else 6, replace=False
        )
        index = rng.integers(0, len(instances), 900)
        times = draw_times(rng, 0, 18, len(instances))[index] + draw_times(rng, 0, 6, 900)
        self.emit(times, PUBLIC_SERVERS[0], instances[index], 8443)
        self.emit(times + 0.1, instances[index], DATABASE, 1972)
        self.emit(times[:300] + 1, instances[index[:300]], draw_public(fixed, 1), 4317, 2e4, 300)

    def add_monitor(self, rng, fixed):
        for targets, port, udp in (
            (SERVERS[SERVERS != MONITOR], 10050, False),
            (DEVICES, 161, True),
        ):
            index, times = draw_timer(rng, len(targets), 1500, 0.001)
            state = self.draw_states(len(targets), 0.94)[index]
            self.emit(
                times,
                MONITOR,
                targets[index],
                port,
                90,
                220,
                0.02,
                udp=udp,
                state=state,
                spread=0.03,
            )

    def add_vulnerability_scan(self, rng, fixed):
        if self.weekday == 5:
            targets = np.repeat(
                np.r_[WARD_POOL, OFFICE_POOL, SERVERS[SERVERS != SCANNER], PRINTERS], 8
            )
            ports = np.resize([22, 80, 135, 443, 445, 3389, 5900, 8080], len(targets))
            self.emit_probes(
                np.sort(draw_times(rng, 1, 4, len(targets))), SCANNER, targets, ports, 0.25
            )

    def add_help_desk(self, rng, fixed):
        count = 48 if self.is_workday else 7
        sources, targets = (
            rng.choice(self.clients[HELP_DESK], count),
            rng.choice(self.clients[:WARD_COUNT], count),
        )
        times, state = draw_times(rng, 7, 18, count), self.draw_states(count, 0.85)
        self.emit(
            times,
            sources,
            targets,
            rng.choice([3389, 2701, 445], count),
            3e5,
            6e6,
            500,
            state=state,
        )

    def add_backup(self, rng, fixed):
        self.emit(draw_times(rng, 0.5, 2, 18), BACKUP, SERVERS[:18], 6162, 4e4, 2e9, 900)
        count = 160 if self.weekday == 6 else 30
        storage = draw_public(fixed, 1) // 256 * 256 + rng.integers(1, 40, count)
        self.emit(draw_times(rng, 2, 5, count), BACKUP, storage, 443, 7e8, 2e5, 400)

    def add_uploads(self, rng, fixed):
        index, times = self.draw_sessions(0.25)
        services = np.r_[draw_public(fixed, 3).repeat(12), self.hospital.sites[20:26]]
        self.emit(
            times,
            self.clients[index],
            rng.choice(services, len(index)),
            443,
            6e6,
            2e4,
            40,
            spread=1.6,
        )

    def add_video_calls(self, rng, fixed):
        index, times = self.draw_sessions(0.4)
        hosts, count = self.clients[index], len(index)
        relays = rng.choice(draw_public(fixed, 4) & ~255, count) + rng.integers(1, 255, count)
        self.emit(times, hosts, relays, 3478, 200, 240, udp=True)
        self.emit(times + 2, hosts, relays, 8801, 9e7, 1.2e8, 1400, udp=True)
        # A third of the calls try a direct path to a colleague or a patient.
        hosts, times = hosts[::3], times[::3]
        peers = np.where(
            rng.random(len(hosts)) < 0.5, rng.permutation(hosts), draw_public(rng, len(hosts))
        )
        state, ports = self.draw_states(len(hosts), 0.6), rng.integers(50000, 50060, len(hosts))
        peers = np.where(peers == hosts, relays[::3], peers)
        self.emit(
            times + 1,
            hosts,
            peers,
            ports,
            np.where(state == SF, 4e7, 600),
            4e7,
            700,
            udp=True,
            state=state,
        )

    def add_peer_updates(self, rng, fixed):
        index, times = self.draw_sessions(7 if self.cycle_day == PATCH_DAY else 0.8)
        bounds = np.array([0, WARD_COUNT, WARD_COUNT + OFFICE_COUNT, CLIENT_COUNT])
        subnet = np.searchsorted(bounds, index, side="right") - 1
        first, size = bounds[subnet], np.diff(bounds)[subnet]
        peers = first + (index - first + rng.integers(1, size)) % size
        state = np.where(self.is_present[peers], self.draw_states(len(index), 0.8, 0.1), S0)
        self.emit(
            times,
            self.clients[index],
            self.clients[peers],
            7680,
            900,
            4e6,
            30,
            state=state,
            spread=1.3,
        )

    def add_pollers(self, rng, fixed):
        """Add 26 rare pollers and 6 keepalives, of which 6 are installed after the first week."""
        hosts = fixed.choice(
            np.r_[self.hospital.desktops, SERVERS[21:], DEVICES], 32, replace=False
        )
        install_days = {0: 8, 1: 12, 2: 17, 3: 24, 4: 31, 31: 20}
        for index, (host, target) in enumerate(zip(hosts, draw_public(fixed, 32), strict=True)):
            period, port = (
                fixed.choice([120, 300, 600, 900, 3600]),
                fixed.choice([443, 443, 443, 80, 5938]),
            )
            sizes = fixed.integers(300, 2500), fixed.integers(300, 7000)
            if self.day < install_days.get(index, 0):
                continue
            if index < 26:
                self.emit_timer(host, target, port, period, *sizes, jitter=0.02 * (index % 8))
            else:
                self.emit_timer(host, target, port, 6 * HOUR, 6e4, 7e4, 5.8 * HOUR, state=S1)

    def add_mail(self, rng, fixed):
        exchangers = draw_public(fixed, 900)[(900 ** rng.random(1200)).astype(int)]
        times, state = rng.normal(13, 4, 1200) * HOUR, self.draw_states(700, 0.95, 0.02)
        self.emit(times[:700], MAIL, exchangers[:700], 25, 6e4, 700, 2, state=state, spread=1.2)
        self.emit(times[700:], exchangers[700:], PUBLIC_SERVERS[1], 25, 6e4, 700, 2, spread=1.2)

    def add_inbound(self, rng, fixed):
        patients = rng.choice(draw_public(rng, 600), 2500)
        self.emit(
            rng.normal(14, 4, 2500) * HOUR,
            patients,
            PUBLIC_SERVERS[0],
            443,
            2500,
            8e4,
            9,
            spread=1.0,
        )
        scanners = np.r_[draw_public(fixed, 60), draw_public(rng, 900)]
        index = (960 ** rng.random(6000)).astype(int)
        common_ports = np.array([22, 23, 80, 443, 445, 1433, 3389, 5060, 8080])
        ports = np.where(index % 3 == 1, rng.integers(1, 65536, 6000), common_ports[index // 3 % 9])
        targets, state = (
            rng.choice(PUBLIC_SERVERS, 6000),
            np.where(ports == 443, SF, self.draw_states(6000, 0, 0.2)),
        )
        self.emit(
            draw_times(rng, 0, 24, 6000), scanners[index], targets, ports, 250, 2000, state=state
        )

    def add_file_sharing(self, rng, fixed):
        if self.weekday in (0, 2, 3) and self.is_workday:
            peers, state = draw_public(rng, 800), self.draw_states(800, 0.4)
            self.emit(
                draw_times(rng, 11, 17, 800),
                self.clients[FILE_SHARER],
                peers,
                rng.integers(1025, 65536, 800),
                np.where(state == SF, 9000, 100),
                2e5,
                20,
                udp=True,
                state=state,
                spread=1.4,
                source_port=51413,
            )

    def add_beacon(self, rng, fixed, hosts):
        """Call every 170 s ± 30% from a laptop, only while it is on site."""
        target, (_, times) = draw_public(fixed, 1), draw_timer(rng, 1, 170, 0.3)
        arrival = self.arrival[self.hospital.victims["beacon"][0]]
        times = times[
            (times > arrival) & (times < arrival + 9 * HOUR) & (rng.random(len(times)) > 0.05)
        ]
        self.emit(times, hosts, target, 443, 1130, 1620, 0.4, spread=0.05)
        return target

    def add_shared_c2(self, rng, fixed, hosts):
        targets, (index, times) = draw_public(fixed, 2), draw_timer(rng, len(hosts), 780, 0.2)
        self.emit(times, hosts[index], rng.choice(targets, len(times)), 2083, 720, 380, spread=0.08)
        return targets

    def add_lateral_movement(self, rng, fixed, hosts):
        candidates = fixed.permutation(np.r_[self.clients[:WARD_COUNT], SERVERS[21:]])
        targets, times = np.roll(candidates, -7 * self.attack_age)[:7], draw_times(rng, 19, 23.5, 7)
        for delay, port, sent in ((0, 445, 4e5), (6, 135, 900), (40, 3389, 2e5)):
            self.emit(
                times + delay,
                hosts,
                targets,
                port,
                sent,
                6e4,
                30,
                state=self.draw_states(7, 0.8, 0.1),
            )

    def add_worm(self, rng, fixed, hosts):
        sources = hosts.repeat(140)
        times = draw_times(rng, 0, 21, len(hosts)).repeat(140) + draw_times(rng, 0, 3, len(sources))
        targets = rng.choice(
            np.r_[WARD_POOL, OFFICE_POOL, build_range("172.22.2.1", 510)], len(sources)
        )
        self.emit_probes(times, sources, targets, 445, 0.3)

    def add_vertical_scan(self, rng, fixed, hosts):
        ports = np.tile(fixed.choice(np.arange(1, 12000), 700, replace=False), 2)
        self.emit_probes(
            draw_times(rng, 21.3, 21.5, 1400), hosts, np.repeat([PACS, DATABASE], 700), ports, 0.01
        )

    def add_slow_scan(self, rng, fixed, hosts):
        candidates = fixed.permutation(
            np.r_[build_range("172.17.40.1", 254), build_range("172.22.2.1", 510)]
        )
        self.emit_probes(
            draw_times(rng, 0, 24, 28), hosts, np.roll(candidates, -28 * self.attack_age)[:28], 22
        )

    def add_password_spray(self, rng, fixed, hosts):
        times = np.add.outer(np.array([2, 9, 16]) * HOUR, np.arange(620) * 2.5).ravel()
        self.emit(
            times + rng.random(len(times)), hosts, CONTROLLERS[1], 88, 310, 190, 0.02, spread=0.03
        )

    def add_ddos(self, rng, fixed, hosts):
        times = draw_times(rng, 3, 22, 1) + draw_times(rng, 0, 0.3, 8000)
        self.emit(
            times,
            rng.choice(hosts, 8000),
            draw_public(rng, 1),
            443,
            420,
            200,
            state=self.draw_states(8000, 0.25, 0.1),
            spread=0.05,
        )

    def add_spam(self, rng, fixed, hosts):
        exchangers, state = (
            rng.choice(draw_public(rng, 450), 1100),
            self.draw_states(1100, 0.5, 0.2),
        )
        self.emit(
            draw_times(rng, 5, 15, 1100),
            rng.choice(hosts, 1100),
            exchangers,
            25,
            7000,
            520,
            3,
            state=state,
            spread=0.2,
        )

    def add_dns_tunnel(self, rng, fixed, hosts):
        """Tunnel through the host's usual resolver, so no C2 address is in the log."""
        self.emit_timer(
            hosts, RESOLVERS[hosts % 2], 53, 14, 215, 330, 0.2, jitter=0.7, udp=True, spread=0.1
        )

    def add_mining(self, rng, fixed, hosts):
        pool = draw_public(fixed, 1)
        self.emit_timer(hosts, pool, 14433, 5 * HOUR, 2.4e5, 6e5, 4.8 * HOUR, jitter=0.03)
        return pool

    def add_exfiltration(self, rng, fixed, hosts):
        target = draw_public(fixed, 1)
        self.emit(
            draw_times(rng, 0.2, 1, 9), hosts, FILE_SERVERS[0], 445, 2e6, 3e8, 200, spread=0.2
        )
        self.emit(draw_times(rng, 1, 4, 22), hosts, target, 443, 1.1e8, 6e4, 300, spread=0.2)
        return target

    def add_p2p_overlay(self, rng, fixed, hosts):
        peers, (index, times) = draw_public(fixed, 40), draw_timer(rng, len(hosts), 420, 0.4)
        neighbors = hosts[(index + rng.choice([1, 2, 5, 9], len(index))) % len(hosts)]
        targets = np.where(rng.random(len(index)) < 0.7, neighbors, rng.choice(peers, len(index)))
        state = np.where(np.isin(targets, peers[:16]), S0, SF)
        self.emit(
            times, hosts[index], targets, 21810, 160, 420, 0.1, udp=True, state=state, spread=0.3
        )
        return peers
