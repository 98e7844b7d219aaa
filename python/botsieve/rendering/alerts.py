"""Renders findings as Elastic Common Schema (ECS) events, one per host and line."""

import hashlib
import ipaddress
import json
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from botsieve._core import __version__
from botsieve._support.text import escape_text
from botsieve.results.finding import Finding
from botsieve.results.report import ReportData

from .json_report import format_timestamp, serialize_finding
from .messages import KIND_DESCRIPTIONS, format_title
from .techniques import describe_threat

_ECS_VERSION = "8.11.0"
_SERVICE_PATTERN = re.compile(r"(?:(?P<transport>tcp|udp|sctp|icmp)(?:/|$))?(?P<port>[0-9]{1,5})?")
_MAX_PORT = 65535
_SEVERITIES = (21, 47, 73, 99)
"""The only values that Elastic's rule for external alerts maps: low, medium, high and critical."""
_MAX_LISTED_LABELS = 100
"""Without a limit, the output would be quadratic in the size of a finding."""


def render_alerts(report: ReportData) -> str:
    now = datetime.now(UTC).replace(microsecond=0)
    events = (event for finding in report.findings for event in _build_events(finding, now))
    return "".join(json.dumps(_drop_empty_fields(x), allow_nan=False) + "\n" for x in events)


def _build_events(finding: Finding, now: datetime) -> Iterator[dict[str, Any]]:
    """Yield an event for each member of `finding`."""
    links, rows_by_member = finding.links, defaultdict(list)
    for row, source in enumerate(links.source.tolist()):
        rows_by_member[source].append(row)
    transport, port = _parse_service(finding.service)
    details = serialize_finding(finding)
    for key in ("members", "targets"):
        details[key] = details[key][:_MAX_LISTED_LABELS]
    shared_targets = set(finding.targets.tolist())
    for member in finding.members.tolist():
        rows = rows_by_member[member]
        start, end = _get_time_range(None if links.first is None else links.first[rows])
        targets = [x for x in links.target[rows].tolist() if x in shared_targets]
        member_addresses, member_names = _partition_labels([member])
        target_addresses, target_names = _partition_labels(
            [*dict.fromkeys(targets or details["targets"])][:_MAX_LISTED_LABELS]
        )
        digest = hashlib.blake2b(str(member).encode(errors="surrogatepass"), digest_size=8)
        yield {
            "@timestamp": format_timestamp(start or finding.since or now),
            "message": f"{format_title(finding)} by {escape_text(member)}: {finding.reason}",
            "ecs": {"version": _ECS_VERSION},
            "event": {
                # The end time keeps a SIEM from dropping later runs of one finding as duplicates.
                "id": f"{finding.id}-{digest.hexdigest()}"
                + (f"-{end:%Y%m%dT%H%M%S}" if end else ""),
                "kind": "alert",
                "category": ["intrusion_detection", "network"],
                "type": ["info"],
                "module": "botsieve",
                "dataset": "botsieve.finding",
                "reason": finding.reason,
                "risk_score": float(finding.severity),
                "severity": _SEVERITIES[bisect_left(_SEVERITIES[:-1], finding.severity)],
                "start": format_timestamp(finding.since),
                "end": format_timestamp(end),
                # Elastic's rule looks back two minutes by this time, and else by @timestamp.
                "ingested": format_timestamp(now),
            },
            "observer": {"product": "botsieve", "type": "ids", "version": __version__},
            "rule": {"name": finding.kind, "description": KIND_DESCRIPTIONS[finding.kind].behavior},
            "threat": describe_threat(finding),
            "source": {"ip": _unwrap_singleton(member_addresses)},
            "destination": {"ip": _unwrap_singleton(target_addresses), "port": port},
            "network": {"transport": transport, "direction": finding.direction},
            "related": {
                "ip": [*dict.fromkeys(member_addresses + target_addresses)],
                "hosts": [*dict.fromkeys(member_names + target_names)],
            },
            "botsieve": details | {"host": str(member)},
        }


def _get_time_range(
    times: NDArray[np.datetime64] | None,
) -> tuple[datetime | None, datetime | None]:
    if times is None or not len(times := times[~np.isnat(times)]):
        return None, None
    return times.min().item().replace(tzinfo=UTC), times.max().item().replace(tzinfo=UTC)


def _partition_labels(labels: Iterable[Any]) -> tuple[list[str], list[str]]:
    """Split `labels` into IP addresses and names, since Elasticsearch rejects a name as an `ip`."""
    addresses, names = [], []
    for label in map(str, labels):
        try:
            addresses.append(str(ipaddress.ip_address(label)).partition("%")[0])
        except ValueError:
            names.append(label)
    return addresses, names


def _unwrap_singleton(addresses: list[str]) -> str | list[str]:
    return addresses[0] if len(addresses) == 1 else addresses


def _parse_service(service: str | None) -> tuple[str | None, int | None]:
    if not (match := _SERVICE_PATTERN.fullmatch(service or "")):
        return None, None
    is_port = match["port"] and match["transport"] != "icmp" and int(match["port"]) <= _MAX_PORT
    return match["transport"], int(match["port"]) if is_port else None


def _drop_empty_fields(fields: dict[str, Any]) -> dict[str, Any]:
    """Recursively remove the `fields` that have no value, as ECS requires."""
    pruned = {
        key: _drop_empty_fields(value) if isinstance(value, dict) else value
        for key, value in fields.items()
    }
    return {key: value for key, value in pruned.items() if value not in (None, [], {})}
