"""Rewrite dates such as 01/02/2027 as year-month-day, in exports whose order is known."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class DateOrder:
    header_pattern: bytes
    date_pattern: bytes
    replacement: bytes

    def rewrite_dates(self, block: bytes) -> bytes:
        return re.sub(self.date_pattern, self.replacement, block)


_DATE_ORDERS = (
    # The Azure portal, in the en-US locale.
    DateOrder(
        rb"(?i)Time\w* \[UTC\]",
        rb"(?<!\d)(\d\d?)/(\d\d?)/(\d{4}), ([\d:.]++)(?: |\xc2\xa0|\xe2\x80\xaf)([AP]M)",
        rb"\3-\1-\2 \4 \5",
    ),
    # CICFlowMeter.
    DateOrder(
        rb"(?i)Flow[ _]?Duration\b", rb"(?<![\d/])(\d\d?)/(0?\d|1[0-2])/(\d{4}) ", rb"\3-\2-\1 "
    ),
)


def find_date_order(header: bytes) -> DateOrder | None:
    """Return the date order of the export that has `header`, or None."""
    return next((order for order in _DATE_ORDERS if re.search(order.header_pattern, header)), None)
