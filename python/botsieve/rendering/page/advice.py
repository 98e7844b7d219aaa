"""Triage steps for each kind of finding."""

from botsieve._support.text import escape_text
from botsieve.results.finding import Finding, Kind

from ..messages import has_services

_FLOW_LOG_STEPS: dict[Kind, tuple[str, ...]] = {
    "sweep": (
        "Identify the process that ran the scan, and what executed just before its onset.",
        "Inspect the hosts that answered: a worm may have infected them.",
        "Rule out a vulnerability scanner, a monitor, or peer-to-peer software with stale peers.",
    ),
    "scatter": (
        "Check whether the host's role explains connections to unrelated hosts.",
        "Look for lateral movement on the hosts that answered: logins, file copies, new services.",
        "Rule out a backup server, a monitor, a resolver or a NAT.",
    ),
    "overlay": (
        "Look for a process that listens and connects on every member, and on no other host.",
        "Identify the first infected host, and review its inbound traffic just before the onset.",
        "Rule out a cluster, or benign peer-to-peer software such as updaters or VoIP.",
    ),
    "shared": (
        "Identify who operates the suspected C2 servers, and when your logs first show them.",
        "Look for beaconing, and identify the process that opens the connections.",
        "Rule out an application or an update service that only these hosts run.",
    ),
    "beacon": (
        "Identify the process that opens the connections, and when it was installed.",
        "Find the target's name in your DNS or TLS logs, and check who operates it.",
        "Rule out newly installed software that polls its vendor, or a VPN or tunnel.",
    ),
    "volume": (
        "Identify the process and the account behind the traffic.",
        "Check the target's logs for failed logins or long DNS names, or what data was sent.",
        "Rule out a backup, a migration, a load test or a client that retries in a loop.",
    ),
}
_GENERIC_STEPS: dict[Kind, tuple[str, ...]] = {
    "sweep": (
        "Read what the suspects sent to the targets that never replied.",
        "Rule out an announcement, a newsletter or a crawler.",
    ),
    "scatter": (
        "Sample a suspect's contacts, and check whether a benign interest explains them.",
        "Check when the suspect appeared, and how fast it made its links.",
        "Rule out a role that links to anyone, such as a moderator, a help desk or a crawler.",
    ),
    "overlay": (
        "Check whether the members appeared together, or made these links in one burst.",
        "Rule out a real group whose members come from everywhere, such as a committee.",
    ),
    "shared": (
        "Check who benefits from the common targets, and when the members first linked to them.",
        "Rule out a promotion or an event that attracted unrelated users to the same targets.",
    ),
}


def get_triage_steps(finding: Finding) -> tuple[str, ...]:
    steps = _FLOW_LOG_STEPS if has_services(finding) else _FLOW_LOG_STEPS | _GENERIC_STEPS
    return steps[finding.kind]


def format_allowlist_entry(finding: Finding) -> str:
    """Return a narrow allowlist entry for the highest-scoring member of `finding`."""
    # Allowing a beacon's whole service, such as tcp/443, would hide the host's next controller.
    has_one_target = len(finding.targets) == 1 and has_services(finding)
    target = ["->", finding.targets[0]] if has_one_target else []
    parts = [finding.members[0], *target, *filter(None, [finding.service])]
    return " ".join(map(escape_text, parts))
