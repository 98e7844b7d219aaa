"""Compressed files, unsupported formats, and output extensions."""

import bz2
import gzip
import io
import lzma
import pickle
import sqlite3
import struct
import subprocess
import sys
import tarfile
import zipfile
from contextlib import closing

import networkx as nx
import numpy as np
import pyarrow as pa
import pyarrow.orc
import pytest
import scipy.io
import scipy.sparse
from helpers import get_edge_set, make_edge_set

import botsieve as bs
from botsieve.files.formats import check_extension, select_output_format
from botsieve.files.streams import open_stream

TEXT = b"src,dst\n1,2\n2,3\n"
PATH = make_edge_set((1, 2), (2, 3))
LONG = b"".join(
    b"%d,%d\n" % tuple(row) for row in np.random.default_rng(0).integers(999, size=(9000, 2))
)


def make_zip(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def compress_pzstd(data):
    frame = pa.compress(data, "zstd", asbytes=True)
    return struct.pack("<III", 0x184D2A50, 4, len(frame)) + frame


COMPRESS = {
    "gzip": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
    "pzstd": compress_pzstd,
    "lz4": lambda data: pa.compress(data, "lz4", asbytes=True),
    "zip": lambda data: make_zip({"d/": "", "d/a.csv": data, "__MACOSX/d/._a.csv": "\0"}),
}
CONCATENABLE = [name for name in COMPRESS if name != "zip"]


def read_bytes(path):
    with open_stream(str(path), "utf-8") as stream:
        return stream.read_to_end()


@pytest.mark.parametrize("name", COMPRESS)
def test_compression_is_detected_by_signature(write_file, name):
    assert get_edge_set(bs.read(write_file(COMPRESS[name](TEXT), "a"))) == PATH
    assert read_bytes(write_file(gzip.compress(COMPRESS[name](LONG)))) == LONG
    assert read_bytes(write_file(COMPRESS[name](gzip.compress(LONG)))) == LONG


@pytest.mark.parametrize("name", CONCATENABLE)
def test_concatenated_archives_are_read_completely(write_file, name):
    assert read_bytes(write_file(COMPRESS[name](TEXT) + COMPRESS[name](LONG))) == TEXT + LONG


@pytest.mark.parametrize("name", ["gzip", "xz"])
@pytest.mark.parametrize("zeros", [4, 200_000])
def test_padding_is_skipped(write_file, name, zeros):
    assert read_bytes(write_file((COMPRESS[name](TEXT) + bytes(zeros)) * 2)) == TEXT * 2


@pytest.mark.parametrize("name", COMPRESS)
@pytest.mark.parametrize("length", [14, 5000, -3])
def test_truncated_archive_is_an_error(write_file, name, length):
    with pytest.raises(bs.InputError, match=r"edges\.csv: is truncated or corrupt"):
        bs.read(write_file(COMPRESS[name](LONG)[:length]))


@pytest.mark.parametrize("name", CONCATENABLE)
def test_corrupt_second_archive_is_an_error(write_file, name):
    data = COMPRESS[name](TEXT)
    with pytest.raises(bs.InputError, match="is truncated or corrupt"):
        bs.read(write_file(data + b"?" + data[1:]))


@pytest.mark.parametrize("name", COMPRESS)
def test_pipe_with_one_byte_reads(monkeypatch, name):
    class SlowPipe(io.BytesIO):
        def readinto(self, buffer):
            return super().readinto(memoryview(buffer)[:1])

        def seekable(self):
            return False

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(SlowPipe(COMPRESS[name](TEXT))))
    assert read_bytes("-") == TEXT


def test_an_encoding_applies_inside_the_archive(write_file):
    path = write_file(lzma.compress("src,dst\né,b\n".encode("utf-16")))
    assert get_edge_set(bs.read(path, encoding="utf-16")) == make_edge_set("éb")


def test_zip_with_missing_bytes_is_an_error(write_file):
    data = make_zip({"a.csv": LONG})
    with pytest.raises(bs.InputError, match="is truncated or corrupt"):
        bs.read(write_file(data[:100] + data[200:]))


def test_an_internal_error_is_not_reported_as_bad_input(write_file, monkeypatch):
    def raise_defect(*_):
        raise ValueError("defect")

    monkeypatch.setattr("botsieve.files.readers.detect_format", raise_defect)
    with pytest.raises(ValueError, match=r"^defect$") as caught:
        bs.read(write_file(TEXT))
    assert not isinstance(caught.value, bs.InputError)


def test_the_detected_format_is_logged(write_file, caplog):
    with caplog.at_level("DEBUG", "botsieve.files"):
        bs.read(write_file(TEXT))
    assert "format='text separated by commas'" in caplog.text
    assert "read 2 rows" in caplog.text


def test_compression_depth_is_limited(write_file):
    with pytest.raises(bs.InputError, match="compressed more than 3 times"):
        bs.read(write_file(gzip.compress(gzip.compress(gzip.compress(gzip.compress(TEXT))))))


@pytest.mark.parametrize(
    ("extension", "decompress"),
    [
        ("gz", gzip.decompress),
        ("bz2", bz2.decompress),
        ("xz", lzma.decompress),
        ("zst", lambda data: pa.input_stream(pa.py_buffer(data), "zstd").read()),
        ("lz4", lambda data: pa.input_stream(pa.py_buffer(data), "lz4").read()),
        ("zip", lambda data: zipfile.ZipFile(io.BytesIO(data)).read("g.csv")),
    ],
)
def test_extension_selects_compression(tmp_path, extension, decompress):
    bs.write([(1, 2), (2, 3)], path := tmp_path / f"g.csv.{extension}")
    assert decompress(path.read_bytes()) == b"source,target\n1,2\n2,3\n"
    for format_extension in ("parquet", "arrow", "graph", "mtx", "jsonl"):
        bs.write([(1, 2), (2, 3)], path := tmp_path / f"g.{format_extension}.{extension}")
        assert get_edge_set(bs.read(path)) == PATH


@pytest.mark.parametrize(
    "name", ["g.xlsx", "g.XLS", "g.tar.gz", "g.csv.br", "g.gz.gz", "g.npy", "g.gexf", "g.xml"]
)
def test_unsupported_output_extension_is_rejected(tmp_path, name):
    with pytest.raises(
        bs.InputError, match=r"extension \.\w+ is not supported.*use \.csv, \.parquet"
    ):
        bs.write([(1, 2)], tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_other_outputs_can_limit_their_formats():
    assert select_output_format("s.parquet.gz", ["text", "parquet"]) == "parquet"
    assert select_output_format("/dev/stdout", ["text", "parquet"]) == "text"
    with pytest.raises(bs.InputError, match=r"\.gml is not supported.*; use \.csv, \.parquet$"):
        select_output_format("s.gml", ["text", "parquet"])
    for name in ("null.json", "null", "null.v2"):
        check_extension(name, ".json")
    for name in ("null.json.gz", "null.csv", "null.npz"):
        with pytest.raises(bs.InputError, match=r"; use \.json$"):
            check_extension(name, ".json")


def write_tar(path):
    with tarfile.open(path, "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))


def write_sqlite(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("create table links (src, dst)")


def make_writer(save, *data):
    def write(path):
        with path.open("wb") as file:
            save(file, *data)

    return write


OFFICE = {"[Content_Types].xml": "", "xl/workbook.xml": ""}
UNSUPPORTED = [
    ("packet capture.*zeek -r", struct.pack("<IHH", 0xA1B2C3D4, 2, 4)),
    ("packet capture", gzip.compress(struct.pack(">IHH", 0xA1B23C4D, 2, 4))),
    ("packet capture", struct.pack("<III", 0x0A0D0D0A, 28, 0x1A2B3C4D)),
    ("nfcapd.*nfdump -r", struct.pack("<HH", 0xA50C, 2)),
    ("workbook.*as CSV", make_zip(OFFICE)),
    ("workbook", make_zip({"mimetype": "", "content.xml": ""})),
    ("workbook", bytes.fromhex("d0cf11e0a1b11ae10000")),
    (r"zip archive of 2 files \(a.csv, b.csv\); unzip", make_zip({"a.csv": TEXT, "b.csv": TEXT})),
    ("zip archive of 0 files", make_zip({})),
    ("tar archive", write_tar),
    ("SQLite", write_sqlite),
    ("Avro", b"Obj\x01\x04\x14avro.codec"),
    ("ORC", lambda path: pyarrow.orc.write_table(pa.table({"a": [1], "b": [2]}), path)),
    ("NumPy", make_writer(np.save, np.eye(2))),
    ("NumPy", make_writer(scipy.sparse.save_npz, scipy.sparse.eye_array(2, format="csr"))),
    ("MATLAB", make_writer(scipy.io.savemat, {"a": np.eye(2)})),
    ("pickle", pickle.dumps([(1, 2)])),
    ("lzma", lzma.compress(TEXT, lzma.FORMAT_ALONE)),
    ("GEXF", lambda path: nx.write_gexf(nx.path_graph(3), path)),
    ("DOT", b"// made by hand\ndigraph G {\na -> b\n}\n"),
    ("DIMACS", b"c a path\nc\np edge 3 2\ne 1 2\ne 2 3\n"),
    ("web page", b"\n<!DOCTYPE html>\n<html lang=en>\n"),
    ("Git LFS", b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"),
]


@pytest.mark.parametrize(
    ("description", "content"), UNSUPPORTED, ids=[description for description, _ in UNSUPPORTED]
)
def test_error_names_the_unsupported_format(tmp_path, description, content):
    path = tmp_path / "download"
    content(path) if callable(content) else path.write_bytes(content)
    for options in ({}, {"encoding": "latin-1"}, {"format": "text"}):
        with pytest.raises(bs.InputError, match=f"download: is .*{description}"):
            bs.read(path, **options)


def test_binary_format_without_signature_is_detected_by_extension(write_file):
    with pytest.raises(bs.InputError, match="Argus file; convert it with `ra"):
        bs.read(write_file(b"\x83\x10\x00\x20", "day.argus"))
    assert get_edge_set(bs.read(write_file(TEXT, "day.argus"))) == PATH


@pytest.mark.parametrize("first", ["ORC", "PK", "Obj", "GIF89a", "graph", "dl", "p", "BZh"])
def test_text_that_starts_like_a_signature_is_text(write_file, first):
    assert bs.read(write_file(f"{first} b\nb c\nc {first}\n"), header=False).m == 3


@pytest.mark.parametrize("mode", ["ab", "r+b"])
@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1"])
def test_write_to_stdout_preserves_earlier_output(write_file, mode, name):
    script = f"import botsieve; print('before'); botsieve.write([(1, 2)], '{name}'); print('after')"
    log = write_file("earlier\n", "log")
    with log.open(mode) as output:
        output.seek(0, io.SEEK_END)
        subprocess.run([sys.executable, "-c", script], stdout=output, check=True)
    assert log.read_text() == "earlier\nbefore\n1 2\nafter\n"


def test_extension_selects_study_table_format(tmp_path):
    result = bs.study(bs.Model(100, 2, mean_degree=8), bots=2, samples=19, rng=0)
    result.save(tmp_path / "t.tsv.xz")
    assert lzma.decompress((tmp_path / "t.tsv.xz").read_bytes()).startswith(b'"n"\t"d"')
    with pytest.raises(bs.InputError, match=r"\.xlsx is not supported"):
        result.save(tmp_path / "t.xlsx")


def test_zip_member_name_selects_the_format(write_file):
    assert (
        get_edge_set(bs.read(write_file(make_zip({"a.graph": "3 2\n2\n1 3\n2\n"}), "a.zip")))
        == PATH
    )
