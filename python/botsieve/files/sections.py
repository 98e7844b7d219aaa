"""Detect the layout of one section of delimited text, from a header to the next header."""

import re
from dataclasses import dataclass, replace

from botsieve import _core
from botsieve._support.errors import InputError
from botsieve._support.text import escape_text, format_count
from botsieve.graph.addresses import LabelKind, classify_labels
from botsieve.graph.labels import to_object_array

from .columns import make_ambiguous_columns_error
from .options import ReadOptions, format_option
from .plans import ColumnPlan, enable_inline_ports, plan_columns
from .reduction import INVALID_TIME_MESSAGE
from .schema_inference import (
    check_is_edge_list,
    infer_endpoint_columns,
    infer_header,
    infer_time_column,
)
from .sniffing import SEPARATOR_NAMES, TextSample, classify_cell, find_implicit_header, sniff_table
from .streams import NOT_UTF8_MESSAGE, Stream

StopReason = _core.ingest.StopReason

_STOP_MESSAGES = {
    StopReason.UNTERMINATED: "opens a quote that is never closed",
    StopReason.TEXT_AFTER_QUOTE: "has text after a closing quote",
    StopReason.ENCODING: NOT_UTF8_MESSAGE,
    StopReason.TIME: INVALID_TIME_MESSAGE,
    StopReason.AMBIGUOUS_COMMENT: (
        "could be a comment or an edge; pass comments=True or False (--comments or --no-comments)"
    ),
}
_SAMPLE_BYTES = 1 << 20
_MIN_NUMERIC_FRACTION = 0.7
# `write` emits an unquoted header followed by quoted ids.
_OWN_FORMAT_PREFIX = re.compile(rb'source([,\t |])target\n"[^\n]*"\1"')


@dataclass(frozen=True)
class Dialect:
    """How the parser splits rows. The Rust `Dialect` documents the fields."""

    separator: str
    columns: tuple[int, int]
    width: int
    comments: bool | None
    header: tuple[str, str] | None
    stops_at_text_rows: bool
    has_quotes: bool = True


@dataclass(frozen=True)
class Section:
    plan: ColumnPlan
    dialect: Dialect
    first_row: str
    """Whether the first row is a header or data, and the reason."""
    lines: int
    """The number of lines before the first data row, which have been consumed."""
    ignored_lines: int
    ambiguous_first_row: tuple[str, str] | None = None
    header_error: InputError | None = None

    @property
    def description(self) -> str:
        separator = self.dialect.separator
        return f"text separated by {SEPARATOR_NAMES.get(separator, repr(separator))}"


def read_section_header(stream: Stream, options: ReadOptions, line: int) -> Section | None:
    """Consume `stream` from `line` up to its first data row. Return None if it has no rows."""
    if not stream.at_end and len(stream.pending) < _SAMPLE_BYTES // 2:
        stream.read_more()
    if section := _parse_zeek_directives(stream, options):
        return section
    sample = _read_sample(stream, options)
    if sample is None:
        return None
    first = sample.rows[0]
    check_is_edge_list(sample, options, stream.pending[:4096].tobytes())
    _check_width(sample, stream, line)
    names = (
        None if sample.has_known_names or options.header else find_implicit_header(sample, options)
    )
    is_header, reason = (
        (False, "data (column names from a comment or the log format)")
        if names
        else infer_header(sample, options)
    )
    names = first.cells[: sample.width] if is_header else names
    sample = replace(sample, width=len(names)) if names else sample
    plan = _plan_section(sample, names, stream, options)
    data = sample.rows[bool(is_header) :]
    cells = to_object_array(
        row.cells[index]
        for row in data
        for index in plan.endpoint_indices
        if index < len(row.cells)
    )
    has_ports = 2 * (classify_labels(cells) == LabelKind.ADDRESS_WITH_PORT).sum() > len(cells) / 2
    if has_ports and not plan.rules.verbatim_ids:
        plan = enable_inline_ports(plan, options)
    if is_header is None and not plan.is_plain:
        is_header, reason = False, "data (no known column names)"

    # The sample may include a few missing values, or a second header.
    numeric_count = sum(classify_cell(cell) in ("integer", "address", "") for cell in cells)
    has_numeric_ids = bool(plan.layout) or numeric_count > _MIN_NUMERIC_FRACTION * len(cells)
    comments = True if options.comments is None and has_numeric_ids else options.comments
    if comments is None and not names:
        _check_comment_rows(sample, stream, line)
    # A header such as 0,1 is also a plausible edge, so only match repeats of a textual header.
    header = plan.columns if names and set(map(classify_cell, plan.columns)) == {"name"} else None
    dialect = Dialect(
        sample.separator, plan.endpoint_indices, sample.width, comments, header, has_numeric_ids
    )
    stream.consume(first.start)
    lines = first.line - 1 + (0 if is_header is False else _skip_row(stream, sample))
    section = Section(plan, dialect, reason, lines, sample.ignored_lines)
    if is_header is None:
        problem = (
            make_ambiguous_columns_error(first.cells)
            if sample.width > 2 and options.source is None
            else None
        )
        endpoints = first.cells[plan.endpoint_indices[0]], first.cells[plan.endpoint_indices[1]]
        return replace(section, ambiguous_first_row=endpoints, header_error=problem)
    return section


def _plan_section(
    sample: TextSample, names: list[str] | None, stream: Stream, options: ReadOptions
) -> ColumnPlan:
    if names:
        is_own_format = (
            _OWN_FORMAT_PREFIX.match(stream.pending[:_SAMPLE_BYTES].tobytes()) is not None
        )
        return plan_columns(names, options, verbatim_ids=is_own_format)
    endpoints, names = infer_endpoint_columns(sample, options), list(map(str, range(sample.width)))
    # KONECT's first line declares the network type.
    declared = re.match(rb"% *(bip|asym|sym)\b", stream.pending[:20].tobytes())
    network_type = declared[1] if declared else b""
    if options.two_sided is None and network_type == b"bip":
        options = replace(options, two_sided=True)
    if options.directed is None and network_type in (b"asym", b"sym"):
        options = replace(options, directed=network_type == b"asym")
    if options.time is None and (index := infer_time_column(sample, endpoints)) is not None:
        names[index] = "time"
    return plan_columns(names, options, endpoints)


def _parse_zeek_directives(stream: Stream, options: ReadOptions) -> Section | None:
    """Parse a Zeek log's directives, which declare its separator and columns, or return None."""
    directives = re.match(
        rb"(?:#[a-z_]+[^\r\n]*(?:\r\n?|\n|\Z))+", stream.pending[:_SAMPLE_BYTES].tobytes()
    )
    if not directives or options.separator or options.header is not None:
        return None
    text = directives[0].decode(errors="replace")
    declared = re.search(r"#separator (?:\\x([0-7][0-9a-fA-F])|([ -~]))", text)
    separator = "\t" if not declared else declared[2] or chr(int(declared[1], 16))
    lines = text.splitlines()
    fields = [line.split(separator)[1:] for line in lines if line.startswith("#fields" + separator)]
    if not fields or separator in " \r\n" or (not declared and "id.orig_h" not in fields[-1]):
        return None
    names = [name.strip() for name in fields[-1]]
    while names and not names[-1]:
        names.pop()
    plan = plan_columns(names, options)
    plan = replace(plan, rules=replace(plan.rules, dash_is_empty=True))
    dialect = Dialect(
        separator, plan.endpoint_indices, len(names), True, plan.columns, False, False
    )
    stream.consume(directives.end())
    return Section(plan, dialect, "data (column names from #fields)", len(lines), len(lines))


def _check_width(sample: TextSample, stream: Stream, line: int) -> None:
    first = sample.rows[0]
    line += first.line - 1
    if sample.width < 2:
        hint = f"if the separator is not detected, pass {format_option('separator')}"
        raise InputError(f"line {line} has one field, and an edge needs two; {hint}")
    if not first.fits_width(sample.width):
        is_bad_quote = len(first.cells) == 1 and '"' in first.cells[0]
        reason = StopReason.TEXT_AFTER_QUOTE if is_bad_quote else StopReason.FIELD_COUNT
        raise make_row_error(
            line, format_stop_reason(reason, len(first.cells), sample.width), stream, first.start
        )


def _read_sample(stream: Stream, options: ReadOptions) -> TextSample | None:
    if b"\0" in stream.pending[:4096].tobytes():
        raise InputError(f"contains NUL bytes, so it {NOT_UTF8_MESSAGE}")
    is_complete = stream.at_end and len(stream.pending) <= _SAMPLE_BYTES
    sample = sniff_table(stream.pending[:_SAMPLE_BYTES].tobytes(), is_complete, options)
    if not is_complete and (sample is None or len(sample.rows) < 3):
        stream.read_more()
        sample = sniff_table(stream.pending.tobytes(), stream.at_end, options)
    while sample is None and not stream.at_end:
        stream.read_more()
        sample = sniff_table(stream.pending.tobytes(), stream.at_end, options)
    return sample


def _skip_row(stream: Stream, sample: TextSample) -> int:
    """Consume the first row of `sample`, and return its number of lines."""
    embedded_newlines = sum(len(re.findall("\r\n?|\n", cell)) for cell in sample.rows[0].cells)
    length = sample.rows[1].start - sample.rows[0].start if len(sample.rows) > 1 else None
    lines = stream.pending[:length].tobytes().splitlines(True)[: embedded_newlines + 1]
    try:
        b"".join(lines).decode()
    except UnicodeDecodeError:
        if not sample.has_known_names:
            raise InputError(f"line {sample.rows[0].line} {NOT_UTF8_MESSAGE}") from None
    stream.consume(sum(map(len, lines)))
    return embedded_newlines + 1


def _check_comment_rows(sample: TextSample, stream: Stream, line: int) -> None:
    """Raise `InputError` if a comment above the table could also be one of its rows."""
    for row in sample.comment_rows:
        if re.match(r"([#%])(?!\1)\S", row.cells[0]) and row.filled_width == sample.width:
            problem = _STOP_MESSAGES[StopReason.AMBIGUOUS_COMMENT]
            raise make_row_error(line + row.line - 1, problem, stream, row.start)


def format_stop_reason(reason: StopReason, field_count: int, width: int) -> str:
    """Describe `reason` for a row of `field_count` fields, in a table of `width` columns."""
    if reason is StopReason.FIELD_COUNT:
        return f"has {format_count(field_count, 'field')} where the other rows have {width}"
    return _STOP_MESSAGES[reason]


def make_row_error(line: int, problem: str, stream: Stream, start: int = 0) -> InputError:
    """Return an error that quotes the row at offset `start` of the pending bytes of `stream`."""
    text = b"".join(stream.pending[start : start + 400].tobytes().splitlines()[:1])
    return InputError(f"line {line} ({escape_text(text.decode(errors='replace'), 60)}) {problem}")
