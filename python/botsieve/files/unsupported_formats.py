"""Recognize unsupported formats, so that errors can say how to convert them."""

import re
from dataclasses import dataclass
from pathlib import Path

from botsieve._support.errors import InputError


@dataclass(frozen=True)
class UnsupportedFormat:
    description: str
    advice: str
    extensions: str
    """Space-separated file extensions."""
    signature: bytes = rb"(?!)"
    """A regular expression for the first bytes."""
    is_binary: bool = True

    def make_error(self) -> InputError:
        return InputError(f"is {self.description}; {self.advice}")


_TO_TABLE = "convert it to CSV or Parquet"
_TO_GRAPHML = "convert it to GraphML or an edge list"
_UNPACK = "extract it and pass the files"
_NOT_EDGES = "pass a table of edges"
_XML_PROLOG = rb"\s*(<\?.*?\?>\s*|<!--.*?-->\s*)*+"

WORKBOOK = UnsupportedFormat(
    "a spreadsheet workbook (Excel or OpenDocument)",
    "save the sheet as CSV",
    ".xlsx .xlsm .xlsb .xls .ods .fods .numbers",
    rb"\xd0\xcf\x11\xe0|PK\x03\x04.{26}mimetypeapplication/vnd\.oasis",
)

UNSUPPORTED_FORMATS = (
    UnsupportedFormat(
        "a packet capture",
        "make a flow log with `zeek -r FILE`, and read its conn.log",
        ".pcap .pcapng .cap",
        rb"\xd4\xc3\xb2\xa1|\xa1\xb2\xc3\xd4|\x4d\x3c\xb2\xa1|\xa1\xb2\x3c\x4d|snoop\0"
        rb"|\x0a\x0d\x0d\x0a.{4}(\x4d\x3c\x2b\x1a|\x1a\x2b\x3c\x4d)",
    ),
    UnsupportedFormat(
        "an nfcapd file of binary NetFlow records",
        "convert it with `TZ=UTC nfdump -r FILE -o csv`",
        ".nfcapd",
        rb"\x0c\xa5[\x01\x02]\0|\xa5\x0c\0[\x01\x02]",
    ),
    UnsupportedFormat(
        "a binary SiLK file", "convert it with `rwcut FILE`", ".rw .rwf .silk", rb"\xde\xad\xbe\xef"
    ),
    UnsupportedFormat(
        "a binary Argus file", "convert it with `ra -n -u -Zb -c , -r FILE`", ".argus .biargus"
    ),
    UnsupportedFormat("a binary IPFIX file", _TO_TABLE, ".ipfix .yaf"),
    UnsupportedFormat(
        "a Windows event log", "export its connections as CSV", ".evtx", rb"ElfFile\0"
    ),
    WORKBOOK,
    UnsupportedFormat("a tar archive", _UNPACK, ".tar .tgz .tbz2 .txz", rb".{257}ustar(\0|  \0)"),
    UnsupportedFormat("a 7-Zip archive", _UNPACK, ".7z", rb"7z\xbc\xaf\x27\x1c"),
    UnsupportedFormat("a RAR archive", _UNPACK, ".rar", rb"Rar!\x1a\x07"),
    UnsupportedFormat(
        "compressed with compress, lzip, lzma, lzop, Brotli or Snappy",
        "decompress it first",
        ".z .lz .lzma .lzo .br .sz .snappy .zlib .deflate",
        rb"\x1f\x9d|LZIP\x01|\x5d\0\0..\xff{8}|\x89LZO|\xff\x06\0\0sNaPpY|\x82SNAPPY",
    ),
    UnsupportedFormat(
        "an SQLite database",
        "export the table with `sqlite3 -csv -header FILE 'select * from TABLE'`",
        ".sqlite .sqlite3",
        rb"SQLite format 3\0",
    ),
    UnsupportedFormat(
        "a DuckDB database",
        "pass a query's result to as_graph, or copy it to Parquet",
        ".duckdb",
        rb".{8}DUCK.\0{7}",
    ),
    UnsupportedFormat("a database", "export the table as CSV", ".db .mdb .accdb .dbf"),
    UnsupportedFormat(
        "an ORC file",
        "pass pyarrow.orc.read_table(FILE) to as_graph, or " + _TO_TABLE,
        ".orc",
        rb"ORC[^\0]{0,64}[\0-\x08]",
    ),
    UnsupportedFormat("an Avro file", _TO_TABLE, ".avro", rb"Obj\x01"),
    UnsupportedFormat(
        "a NumPy array (.npy or .npz)",
        "load it with numpy.load or scipy.sparse.load_npz, and pass that to as_graph",
        ".npy .npz",
        rb"\x93NUMPY|PK\x03\x04.{26}\w+\.npy",
    ),
    UnsupportedFormat("an HDF5 file", _TO_TABLE, ".h5 .hdf .hdf5", rb"\x89HDF"),
    UnsupportedFormat(
        "a MATLAB file",
        "load it with scipy.io.loadmat, and pass the matrix to as_graph",
        ".mat",
        rb"MATLAB \d\.\d MAT-file",
    ),
    UnsupportedFormat(
        "a Python pickle",
        "if you trust it, load it and pass the object to as_graph",
        ".pkl .pickle .gpickle",
        rb"\x80[\x02-\x05]",
    ),
    UnsupportedFormat(
        "an R, Stata, SPSS or SAS data file",
        _TO_TABLE,
        ".rds .rda .rdata .dta .sav .sas7bdat",
        rb"RDX[23]\n|X\n\0\0\0[\x02\x03]|<stata_dta>",
    ),
    UnsupportedFormat("a graph-tool file", _TO_GRAPHML, ".gt", rb"\xe2\x9b\xbe gt"),
    UnsupportedFormat(
        "an image", _NOT_EDGES, ".png .jpg .jpeg .gif .svg", rb"\x89PNG|\xff\xd8\xff|GIF8[79]a"
    ),
    UnsupportedFormat("a document", _NOT_EDGES, ".doc .docx .odt .pptx"),
    UnsupportedFormat("a PDF document", _NOT_EDGES, ".pdf", rb"%PDF-\d\.\d", is_binary=False),
    UnsupportedFormat(
        "a web page (HTML)",
        "if it came from a download, fetch the raw file",
        ".html .htm",
        _XML_PROLOG + rb"(?i:<!doctype html|<html[\s>])",
        is_binary=False,
    ),
    UnsupportedFormat(
        "a Git LFS pointer",
        "fetch the file itself with `git lfs pull`",
        "",
        rb"version https://git-lfs\.",
        is_binary=False,
    ),
    UnsupportedFormat(
        "a GEXF graph",
        "pass networkx.read_gexf(FILE) to as_graph, or " + _TO_GRAPHML,
        ".gexf",
        _XML_PROLOG + rb"<gexf[\s>]",
        is_binary=False,
    ),
    UnsupportedFormat(
        "a Graphviz (DOT) graph",
        "convert it with `gv2gml FILE`",
        ".dot .gv",
        rb'\s*(//[^\n]*\n\s*|/\*.*?\*/\s*)*+(strict\s+)?(di)?graph(\s+(\w+|"[^"]*"))?\s*\{',
        is_binary=False,
    ),
    UnsupportedFormat(
        "a DIMACS graph",
        "keep its edges with `awk '/^[ae] / {print $2, $3}' FILE`",
        ".dimacs .gr .col .clq",
        rb"(c([ \r][^\n]*)?\n\s*)*+p (edge|col|sp|max) +\d+ +\d+\s",
        is_binary=False,
    ),
    UnsupportedFormat(
        "a UCINET, GDF, LEDA, Tulip or graph6 graph",
        _TO_GRAPHML,
        ".dl .gdf .gw .leda .tlp .g6 .s6",
        rb'(?i:dl[\s,]+n\s*=|nodedef>)|LEDA\.GRAPH|\(tlp "|>>(graph|sparse)6<<',
        is_binary=False,
    ),
    UnsupportedFormat(
        "an unsupported text format",
        _TO_TABLE,
        ".xml .yaml .yml .toml .sql .md .tex .adjlist .lgl .tgf .sif",
        is_binary=False,
    ),
)

# These bytes occur in no text except UTF-16 and UTF-32.
_CONTROL_BYTES = re.compile(rb"[\0-\x08]")


def find_unsupported_format(extension: str) -> UnsupportedFormat | None:
    return next(
        (entry for entry in UNSUPPORTED_FORMATS if extension in entry.extensions.split()), None
    )


def check_signature(leading_bytes: bytes) -> None:
    """Raise `InputError` if `leading_bytes` match the signature of an unsupported format."""
    is_binary = bool(_CONTROL_BYTES.search(leading_bytes))
    text = leading_bytes.removeprefix(b"\xef\xbb\xbf")
    for entry in UNSUPPORTED_FORMATS:
        if (is_binary or not entry.is_binary) and re.match(entry.signature, text, re.DOTALL):
            raise entry.make_error()


def check_binary_extension(name: str, leading_bytes: bytes) -> None:
    """Raise `InputError` if a binary file's `name` has an unsupported extension.

    This covers the formats without a signature. Text is read regardless of its name.
    """
    unsupported = find_unsupported_format(Path(name).suffix.lower())
    if unsupported and unsupported.is_binary and _CONTROL_BYTES.search(leading_bytes):
        raise unsupported.make_error()
