"""List the files to read in a directory tree, and record what could not be listed."""

import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

# If a directory has files with these names, its other files are not connection logs.
_CONNECTION_LOG_PATTERNS = (
    r"(.*[._-])?conn(?![_-](long|red|bulk|summary))([._-].*)?"
    r"\.(log|json|tsv|ndjson|jsonl|parquet)([.-].*)?",
    r"eve([._-][^a-z]*)?\.json([.-].*)?",
)
# The other standard logs of Zeek and Suricata, which repeat their connections or have none.
_SENSOR_LOG_NAMES = (
    "analyzer broker capture_loss cluster config conn_bulk conn_long conn_red dce_rpc dhcp dnp3 "
    "dns dpd fast files ftp http intel irc kerberos known_certs known_hosts known_services ldap "
    "ldap_search loaded_scripts modbus mysql notice ntlm ntp ocsp packet_filter pe postgresql quic "
    "radius rdp reporter rfb sip smb_files smb_mapping smtp snmp socks software ssh ssl stats "
    "stderr stdout suricata telemetry traceroute tunnel websocket weird x509"
)
_SENSOR_LOG_PATTERN = rf"(json_streaming_)?({'|'.join(_SENSOR_LOG_NAMES.split())})([._-]\d.*|\..*)"
NON_DATA_NAME = re.compile(
    r"(readme|license|conn-summary|manifest|sha\d*sums|md5sums|aws-programmatic-access).*"
    r"|aws-logs-write-test|lost\+found|.*\.(md|crc|sha\d*|md5|tmp|lock)",
    re.IGNORECASE,
)
"""Documentation, checksum, marker and temporary files that are stored beside data."""
# `watch` creates this file in its state directory, and never removes it.
_STATE_MARKER = "state.lock"


@dataclass
class Omissions:
    """The entries of directories that are not read, although they may hold connections."""

    unreadable: dict[str, str] = field(default_factory=dict)
    """The reason, for each directory that cannot be listed and each dangling link."""
    unselected: list[str] = field(default_factory=list)
    """Files with unknown names, in a directory tree that has connection logs."""


def select_files(directory: Path, omissions: Omissions) -> list[str]:
    """Return the connection logs below `directory`, or all its data files if there are none."""
    files = sorted(_walk_directory(directory, omissions))
    logs = [
        file
        for file in files
        if any(re.fullmatch(pattern, file.name) for pattern in _CONNECTION_LOG_PATTERNS)
    ]
    if logs:
        omissions.unselected += [
            str(file)
            for file in sorted(set(files) - set(logs))
            if not re.fullmatch(_SENSOR_LOG_PATTERN, file.name)
        ]
    # A link such as conn.log -> conn.2027-01-02.log must not count the rows twice.
    by_real_path = {file.resolve(): str(file) for file in logs or files}
    return list(by_real_path.values())


def _walk_directory(root: Path, omissions: Omissions) -> Iterator[Path]:
    """Yield the data files below `root`. Follow links, and visit each directory once."""
    visited, stack = {root.resolve()}, [root]
    while stack:
        directory = stack.pop()
        try:
            entries = sorted(directory.iterdir())
        except OSError as error:
            if directory is root:
                raise
            omissions.unreadable[str(directory)] = str(error.strerror)
            continue
        if directory is not root and directory / _STATE_MARKER in entries:
            continue
        for entry in entries:
            if entry.name[0] in "._" or NON_DATA_NAME.fullmatch(entry.name):
                continue
            try:
                mode = entry.stat().st_mode
            except OSError as error:
                if not re.fullmatch(_SENSOR_LOG_PATTERN, entry.name):
                    omissions.unreadable[str(entry)] = str(error.strerror)
                continue
            if stat.S_ISREG(mode):
                yield entry
            elif stat.S_ISDIR(mode) and (real_path := entry.resolve()) not in visited:
                visited.add(real_path)
                stack.append(entry)
