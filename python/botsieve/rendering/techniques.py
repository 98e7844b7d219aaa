"""Maps a finding to the MITRE ATT&CK technique that its behavior most resembles."""

from typing import Any

from botsieve.results.finding import Finding

_TACTIC_NAMES = {
    "TA0006": "Credential Access",
    "TA0007": "Discovery",
    "TA0010": "Exfiltration",
    "TA0011": "Command and Control",
    "TA0040": "Impact",
    "TA0043": "Reconnaissance",
}
_TECHNIQUES = {
    "T1018": ("Remote System Discovery", "TA0007"),
    "T1046": ("Network Service Discovery", "TA0007"),
    "T1048": ("Exfiltration Over Alternative Protocol", "TA0010"),
    "T1071": ("Application Layer Protocol", "TA0011"),
    "T1090": ("Proxy", "TA0011"),
    "T1110": ("Brute Force", "TA0006"),
    "T1498": ("Network Denial of Service", "TA0040"),
    "T1595": ("Active Scanning", "TA0043"),
}
"""By id, the name and the tactic."""


def describe_threat(finding: Finding) -> dict[str, Any]:
    """Return the ECS `threat` fields of `finding`."""
    technique = select_technique(finding.kind, finding.direction, finding.metrics.get("pattern"))
    name, tactic = _TECHNIQUES[technique]
    return {
        "framework": "MITRE ATT&CK",
        "tactic": {"id": [tactic], "name": [_TACTIC_NAMES[tactic]]},
        "technique": {"id": [technique], "name": [name]},
    }


def select_technique(kind: str, direction: str | None, pattern: object) -> str:
    match kind, direction, pattern:
        case "sweep", "outbound" | "inbound", _:
            return "T1595"
        case "sweep", _, _:
            return "T1046"
        case "scatter", _, _:
            return "T1018"
        case "overlay", _, _:
            return "T1090"
        case "volume", _, "flood":
            return "T1498"
        case "volume", _, "upload":
            return "T1048"
        case "volume", "internal", _:
            return "T1110"
        case _:
            return "T1071"
