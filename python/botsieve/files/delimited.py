"""Read delimited text: run the Rust parser, and handle the rows at which it stops."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from botsieve import _core
from botsieve.graph import Source

from .arrays import from_buffers
from .columns import find_column_indices
from .edge_table import EdgeTable
from .options import ReadOptions
from .reduction import Reduction
from .sections import Section, StopReason, format_stop_reason, make_row_error, read_section_header
from .sniffing import classify_cell, has_endpoint_names, strip_comment_prefix
from .streams import Stream

# After a stop, the parser's window restarts at this size and doubles, because any work past the
# next stop is discarded.
_INITIAL_WINDOW_BYTES = 1 << 16
_MAX_LINE_BYTES = 1 << 16
_TRUNCATED_ADDRESS = re.compile(
    r"\d{1,3}(\.\d{1,3}){0,2}\.?|\[?[0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4})*:?|"
)


def read_delimited(
    path: str, stream: Stream, options: ReadOptions, reduction: Reduction
) -> EdgeTable:
    """Add the rows of `stream` to `reduction`. Each header redefines the columns."""
    table = EdgeTable(Source(path, "text"), is_text=True, verbatim_ids=False)
    parser = _SectionParser(table, stream, options, reduction)
    while section := read_section_header(stream, parser.options, parser.line):
        is_later_section = table.plan is not None
        if table.plan is None:
            table.apply_plan(section.plan, section.description)
            table.origin = replace(table.origin, first_row=section.first_row)
            table.ambiguous_first_row = section.ambiguous_first_row
            table.header_error = section.header_error
        elif section.plan.names != table.plan.names:
            table.has_later_header = True
        if is_later_section and (
            not section.lines or (section.plan.is_guess and table.has_later_header)
        ):
            raise make_row_error(
                parser.line, "looks like a header, but no table follows it", stream
            )
        table.directed |= section.plan.directed
        table.add_ignored_lines(section.ignored_lines)
        parser.line += section.lines
        if not parser.parse(section):
            return table
        parser.options = replace(options, header=None)
    return table


def _casefold_names(names: Sequence[str]) -> list[str]:
    return [name.casefold() for name in names if name]


class _SectionParser:
    def __init__(
        self, table: EdgeTable, stream: Stream, options: ReadOptions, reduction: Reduction
    ) -> None:
        self.table, self.stream, self.options, self.reduction = table, stream, options, reduction
        self.line, self.window = 1, 1 << 62

    def parse(self, section: Section) -> bool:
        """Parse the rows of `section`. Return True at a new header, and False at the end."""
        stream, has_addresses = self.stream, self._has_addresses(section)
        has_partial_line = False
        while len(stream.pending) or not stream.at_end:
            block = stream.pending[: self.window]
            is_final_block = stream.at_end and len(block) == len(stream.pending)
            # An unterminated last line is parsed separately, since it may be incomplete.
            if (
                is_final_block
                and has_partial_line
                and has_addresses
                and self._has_truncated_address(section)
            ):
                self._skip_last_line()
            elif (
                parsed := self._parse_block(section, block, is_final_block and has_partial_line)
            ).stop_reason is not None:
                reason = parsed.stop_reason
                self.window, has_partial_line = _INITIAL_WINDOW_BYTES, False
                if not stream.at_end and len(stream.pending) < _MAX_LINE_BYTES:
                    stream.read_more()
                if self._skip_repeated_header(section) or self._skip_non_data(section, reason):
                    continue
                if self._is_truncated_row(section, parsed):
                    self._skip_last_line()
                elif reason in (StopReason.HEADER, StopReason.FIELD_COUNT) and self._is_header(
                    section
                ):
                    return True
                elif reason is StopReason.HEADER:
                    section = self._accept_text_rows(section)
                else:
                    problem = format_stop_reason(reason, parsed.field_count, section.dialect.width)
                    raise make_row_error(self.line, problem, stream)
            elif is_final_block:
                has_partial_line = True
            elif len(block) == self.window:
                self.window *= 2
            else:
                stream.read_more(f", at line {self.line}")
        return False

    def _parse_block(
        self, section: Section, block: NDArray[np.uint8], is_last: bool
    ) -> _core.ingest.ParseResult:
        plan, dialect = section.plan, section.dialect
        if plan.is_plain:
            parsed = _core.ingest.parse_text(block, dialect, is_last)
            chunks = parsed.columns
            if parsed.stop_reason is StopReason.ENCODING:
                # Encoding is validated after parsing, so `chunks` includes the invalid row.
                chunks = _core.ingest.parse_text(block[: parsed.stop], dialect, True).columns
            columns = [from_buffers(*buffers) for buffers in chunks]
            self.reduction.add_edges(self.table, columns[0::2], columns[1::2])
        else:
            reducer = self.reduction.reducer
            parsed = reducer.add_text(block, dialect, is_last, plan.indices_by_role, plan.rules)
            self.table.is_reduced |= parsed.lines > parsed.ignored_lines
        self.stream.consume(parsed.stop)
        self.reduction.advance(parsed.stop)
        self.line += parsed.lines
        self.table.add_counts(parsed)
        return parsed

    def _peek_bytes(self) -> bytes:
        return self.stream.pending[:_MAX_LINE_BYTES].tobytes()

    def _peek_rows(self, section: Section, count: int) -> list[list[str]]:
        dialect = section.dialect
        rows = _core.ingest.parse_first_rows(
            self._peek_bytes(), dialect.separator, count, dialect.has_quotes
        )
        decoded = [
            [cell.decode(errors="replace").lstrip("\ufeff") for cell in cells] for *_, cells in rows
        ]
        return decoded + [[""]] * (count - len(decoded))

    def _is_at_last_line(self) -> bool:
        is_short = self.stream.at_end and len(self.stream.pending) < _MAX_LINE_BYTES
        return is_short and self.table.has_edges and not re.search(rb"[\r\n]", self._peek_bytes())

    def _has_addresses(self, section: Section) -> bool:
        rows, last = self._peek_rows(section, 20), max(section.plan.endpoint_indices)
        has_address = any(
            classify_cell(cell) == "address" for row in rows for cell in row[last : last + 1]
        )
        return has_address and not section.plan.rules.verbatim_ids

    def _has_truncated_address(self, section: Section) -> bool:
        """Return whether the file ends in the middle of an address."""
        [cells] = self._peek_rows(section, 1)
        is_last = (
            len(cells) == max(section.plan.endpoint_indices) + 1
            and classify_cell(cells[-1]) != "address"
        )
        return is_last and self._is_at_last_line() and bool(_TRUNCATED_ADDRESS.fullmatch(cells[-1]))

    def _is_truncated_row(self, section: Section, parsed: _core.ingest.ParseResult) -> bool:
        """Return whether the parser stopped at a last row that is still being written."""
        match parsed.stop_reason:
            case StopReason.FIELD_COUNT:
                return parsed.field_count < section.dialect.width and self._is_at_last_line()
            case StopReason.UNTERMINATED | StopReason.TIME | StopReason.ENCODING:
                return self._is_at_last_line()
        return False

    def _skip_last_line(self) -> None:
        self.table.counts["truncated"] += 1
        self.stream.consume(len(self.stream.pending))

    def _skip_lines(self, lines: int) -> bool:
        self.stream.consume(sum(map(len, self._peek_bytes().splitlines(True)[:lines])))
        self.table.add_ignored_lines(lines)
        self.line += lines
        return lines > 0

    def _skip_repeated_header(self, section: Section) -> bool:
        """Skip the next row if it repeats the header, and return whether it did."""
        [cells], names = self._peek_rows(section, 1), section.plan.names
        is_same = _casefold_names(cells) == _casefold_names(names)
        return self._skip_lines(
            int(is_same and len(cells) >= len(names) and not self._has_comment_prefix())
        )

    def _has_comment_prefix(self) -> bool:
        return self._peek_bytes().lstrip(b" \t").startswith((b"#", b"%"))

    def _skip_non_data(self, section: Section, reason: StopReason) -> bool:
        """Skip a footer, a horizontal rule or a comment, and return whether one was skipped."""
        lines, layout = self._peek_bytes().splitlines()[:3], section.plan.layout
        if footer := layout and layout.footer and re.match(layout.footer, b"\n".join(lines)):
            return self._skip_lines(1 + footer[0].count(b"\n"))
        is_comment = (
            reason is StopReason.HEADER
            and self._has_comment_prefix()
            and not self._is_header(section)
        )
        is_rule = b"---" in lines[0].replace(b"=", b"-") and not lines[0].strip(b"-=+|: \t,;")
        return self._skip_lines(int(is_comment or is_rule))

    def _is_header(self, section: Section) -> bool:
        cells, next_cells = self._peek_rows(section, 2)
        if self._has_comment_prefix():
            if not section.dialect.has_quotes:
                return bool(re.match(rb"#(separator |fields)", self._peek_bytes()))
            cells = strip_comment_prefix(cells)
            return len(cells) == len(next_cells) and has_endpoint_names(cells, self.options)
        header_names = section.dialect.header
        return has_endpoint_names(cells, self.options) or bool(
            header_names and all(find_column_indices(cells, name) for name in header_names)
        )

    def _accept_text_rows(self, section: Section) -> Section:
        """Disable stops at rows without digits: hosts can have names, and stops are slow."""
        dialect = section.dialect
        if not dialect.stops_at_text_rows:
            raise make_row_error(
                self.line, "has the column names, but no table follows it", self.stream
            )
        return replace(section, dialect=replace(dialect, stops_at_text_rows=False))
