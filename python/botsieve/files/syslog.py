"""Split the syslog prefix from a line, and complete a timestamp that has no year."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

_MONTHS = "JanFebMarAprMayJunJulAugSepOctNovDec"
_TOKEN = r'(?!\[)[^\s={"]{1,255}+'
_TIME_OF_DAY = r"\d\d:\d\d:\d\d(?:\.\d++)?"
_PREFIX = re.compile(
    # Over TCP, the length of a message may precede its priority.
    r"(?:(?:\d{1,6} )?<\d{1,3}>)?(?:"
    # RFC 5424: version, time, host, application, process, message id and structured data.
    r"1 (?:(?P<rfc5424>\d{4}-\S++)|-) (?:\S++ ){4}(?:-|(?:\[(?:\\.|[^]\\])*+\])++) ?\ufeff?"
    # RFC 3164, as sent or as rsyslog and journalctl write it.
    r"|(?:(?P<iso>\d{4}-\d\d-\d\dT[\d:.,]++(?:Z|[-+][\d:]++)?)"
    rf"|(?P<bsd>[A-Z][a-z]{{2}} +\d\d? (?:\d{{4}} )?{_TIME_OF_DAY})"
    # The format of C's ctime, as `dmesg -T` and OpenWrt's logread write it.
    rf"|\[?[A-Z][a-z]{{2}} (?P<day>[A-Z][a-z]{{2}} +\d\d?) (?P<time>{_TIME_OF_DAY})"
    r" (?P<year>\d{4})\]?)[ \t]+"
    # The host and the tag are optional.
    rf"(?:(?:{_TOKEN} +)?(?P<tag>{_TOKEN})(?<=:) +|{_TOKEN}[ \t]+)?"
    r")?",
    re.ASCII,
)
# A local time may be ahead of a file's modification time, which is in UTC.
_MAX_CLOCK_SKEW = timedelta(days=2)
# The longest gap between two leap years.
_MAX_YEARS_BACK = 8


class SyslogLine(NamedTuple):
    timestamp: str | None
    tag: str
    """The program's name. If the line has none, it may be the first word of the message."""
    message: str


def split_prefix(line: str) -> SyslogLine:
    """Split `line` at the end of its syslog prefix, which may be empty."""
    prefix = _PREFIX.match(line)
    assert prefix is not None
    timestamp = prefix["rfc5424"] or prefix["iso"] or prefix["bsd"]
    if prefix["day"]:
        timestamp = " ".join(prefix.group("day", "year", "time"))
    return SyslogLine(timestamp, prefix["tag"] or "", line[prefix.end() :])


def add_year(timestamp: str, modified: datetime) -> str:
    """Add a year to a `timestamp` such as "Dec 21 09:48:26". Return any other unchanged."""
    parts = timestamp.split()
    if len(parts) != 3:
        return timestamp
    month, day, time = parts
    return f"{month} {day} {_infer_year(month, int(day), modified)} {time}"


@lru_cache(1024)
def _infer_year(month: str, day: int, modified: datetime) -> int:
    """Return the latest year in which the date is not after `modified`."""
    latest = modified + _MAX_CLOCK_SKEW
    for year in range(latest.year, latest.year - _MAX_YEARS_BACK - 1, -1):
        with suppress(ValueError):
            if datetime(year, _MONTHS.index(month) // 3 + 1, day, tzinfo=UTC) <= latest:
                return year
    return modified.year
