import bz2
import gzip

import pyarrow as pa
import pytest
from helpers import get_edge_set, make_edge_set
from hypothesis import given
from hypothesis import strategies as st

import botsieve as bs

NUMBERS, NAMES = make_edge_set((1, 2), (2, 3)), make_edge_set(("a", "b"), ("b", "c"))
HOSTS = make_edge_set(("10.0.0.1", "10.0.0.2"))
VPC = "2 111122223333 eni-0a1 {} {} 5100 443 6 3 180 1772355600 1772355660 ACCEPT OK\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 2\n2 3", NUMBERS),
        ("  1 \t 2  \n\n2\t3\n", NUMBERS),
        ("1, 2\r2 ,3\r", NUMBERS),
        ("1;2;0,5\n2;3;1,5\n", NUMBERS),
        ("1 2 0,5\n2 3 1,5\n", NUMBERS),
        ("1 2 {}\n2 3 {'a': 1, 'b': 2}\n", NUMBERS),
        ("% two\n#edges\n1 2 # first\n#3 4\n2 3\n", NUMBERS),
        ("Edge list\n\nalpha beta\n1 2\n2 3\n", NUMBERS),
        ("Exported links for March\n1,2\n2,3\n", NUMBERS),
        ("sep=;\nLinks;;\n;;\nWeight;FROM;To\n9;1;2\n;;\n9;2;3\n", NUMBERS),
        ("# weight,source,target\n9,1,2\n9,2,3\n", NUMBERS),
        (",0,1\n0,1,2\n1,2,3\n", NUMBERS),
        (",x,y,\n,1,2,\n,2,3\n", NUMBERS),
        ('"u","v","w"\n"1","2",0\n"2","3",0\n', NUMBERS),
        ("\ufeffsrc,dst\n1,2\n\ufeffsrc,dst\n2,3\n", NUMBERS),
        ("Links from A to B\n1,2\n2,3\n", NUMBERS),
        ("a,b\nb,c\n", NAMES),
        ("who,whom\na,b\nb,c\n", NAMES),
        ("a|b|1\nb|c|2\n", NAMES),
        ('src,note,dst\na,"two\n""lines""",b\nb,,c\n', NAMES),
        (
            "Lee, Ann;Ng, Bo\nNg, Bo;Oz, Cy\n",
            make_edge_set(("Lee, Ann", "Ng, Bo"), ("Ng, Bo", "Oz, Cy")),
        ),
        (
            "New York,San Jose\nSan Jose,El Paso\n",
            make_edge_set(("New York", "San Jose"), ("San Jose", "El Paso")),
        ),
        ("src,dst\n007,7\nNA,null\n", make_edge_set(("007", "7"), ("NA", "null"))),
        ("src,dst\n-0,0\n+1,1\n", make_edge_set(("-0", "0"), ("+1", "1"))),
        ("\ufeffsrc,dst\r\nh#1,x\r\nh#2,x\r\n", make_edge_set(("h#1", "x"), ("h#2", "x"))),
        ("9007199254740993 -9223372036854775808\n", make_edge_set((2**53 + 1, -(2**63)))),
        ("18446744073709551615 1\n", make_edge_set((2**64 - 1, 1))),
        ("18446744073709551616 1\n", make_edge_set((str(2**64), "1"))),
        (
            "#separator \\x09\n#fields\tts\tid.orig_h\tid.resp_h\n1\t10.0.0.1\t10.0.0.2\n#close",
            HOSTS,
        ),
        ("ts,sa,da\n1,10.0.0.1,10.0.0.2\nSummary\nflows,bytes,packets,avg_bps\n1,2,3,4\n", HOSTS),
        ("ts;sa;da\r\n1;10.0.0.1;10.0.0.2\r\nSummary;;\r\nflows;bytes;avg_bps\r\n1;2;3", HOSTS),
        (VPC.format("-", "-") + VPC.format("10.0.0.1", "10.0.0.2"), HOSTS),
        ("Source Port,Source IP,Destination IP,Destination Port\n1,10.0.0.1,10.0.0.2,2\n", HOSTS),
    ],
)
def test_dialect_detection(write_file, text, expected):
    assert get_edge_set(bs.read(write_file(text))) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no edges"),
        ("# nothing\n\n", "has no edges"),
        ("src,dst\n", "has no edges"),
        ("1 1\n", "has no edges"),
        ("who,whom\n", "has no edges.*header=False"),
        ("src,dst\n1.23457E+17,5\n", "spreadsheet has rounded"),
        ("1\n2\n", "line 1 has one field"),
        ("1,2\n3\n4,5\n", "line 2 .* 1 field where"),
        ("src,dst,bytes\n1,2\n2,3\n", "line 1 .* 3 fields where"),
        ("3\n1,2\n4,5\n", "line 1 .* 1 field where"),
        ("1 2\n3 4\n\n5 6 7\n", "line 4 .* 3 fields where"),
        ("src,dst,bytes\r\n1,2,3\r\n4,5\r\n", "line 3 .* 2 fields where"),
        ('src,dst\n"a\nb",c\n"d,e\n', "line 4 .* never closed"),
        ('src,dst\n"a"b,c\n', "line 2 .* after a closing quote"),
        ("src,dst\nbob,alice\n#python,alice\n", "line 3 .* comments="),
        ("#python,alice\nbob,alice\nalice,cy\n", "line 1 .* comments="),
        ("src,dst\n#python,alice\n", "line 2 .* comments="),
        ("x,y,z\n1,2,3\n", "0: 'x', 1: 'y', 2: 'z'; choose them with source="),
        ("x,y,z\na,b,c\nb,c,a\n", "choose them with source="),
        ("src,dst,from,to\n1,2,3,4\n", "choose them with source="),
        ("10.0.0.1,80,10.0.0.2,443\n", "choose them with source="),
        ("1772355600,5,6\n1772355601,6,7\n", "choose them with source="),
        ("a,b;c\nb,c;a\n", "separator="),
        ("src,dst\n1,2.0\n2,3.0\n", "float ids such as 2.0"),
        ("src,dst\na,b\né,c\n".encode("latin-1"), "line 3 .* encoding="),
        ("é,dst\na,b\n".encode("latin-1"), "line 1 .* encoding="),
        ("src,dst\na,b\n".encode("utf-16"), "encoding="),
    ],
)
def test_errors_name_the_file_and_the_cause(write_file, text, message):
    with pytest.raises(bs.InputError, match=rf"edges\.csv: .*{message}"):
        bs.read(write_file(text))


def test_origin_counts_every_row(write_file):
    origin = bs.read(write_file("Title\n# note\nsrc,dst\na,b\nb,a\na,b\nc,c\nc,\n# end\n")).origin
    assert (origin.rows, origin.merged, origin.loops, origin.skipped) == (5, 2, 1, 1)
    assert (origin.sources[0].columns, origin.sources[0].ignored_lines) == (("src", "dst"), 3)
    flows = bs.read(write_file("srcaddr dstaddr\n192.0.2.1 -\n192.0.2.2 -\n192.0.2.1 192.0.2.2\n"))
    assert (flows.m, flows.origin.skipped) == (1, 2)


def test_options_override_detection(write_file):
    assert bs.read(write_file("a,b\nc,d\n")).m == 1
    assert bs.read(write_file("a,b\nc,d\n"), header=False).m == 2
    assert get_edge_set(bs.read(write_file("0,1\n1,2\n2,3\n"), header=True)) == NUMBERS
    assert bs.read(write_file("0,1\n1,2\n0,1\n"), header=True).m == 2
    assert get_edge_set(bs.read(write_file("1:2\n2:3\n"), separator=":")) == NUMBERS
    assert (
        get_edge_set(bs.read(write_file("Links\nx,y,z\n1,0,2\n2,0,3\n"), source="X", target="z"))
        == NUMBERS
    )
    assert get_edge_set(bs.read(write_file("0,1,2\n0,2,3\n"), source=1, target=2)) == NUMBERS
    path = write_file("src,dst\n#a,b\nb,c\n")
    assert [bs.read(path, comments=comments).m for comments in (True, False)] == [1, 2]
    for encoding in ("utf-16", "cp1252"):
        assert get_edge_set(
            bs.read(write_file("src,dst\né,b\n".encode(encoding)), encoding=encoding)
        ) == make_edge_set("éb")


@pytest.mark.parametrize(
    "compress", [gzip.compress, bz2.compress, lambda data: pa.compress(data, "zstd", asbytes=True)]
)
def test_concatenated_and_truncated_archives(write_file, compress):
    assert get_edge_set(bs.read(write_file(compress(b"1 2\n") + compress(b"2 3\n")))) == NUMBERS
    archive = compress("".join(f"{index} {index * 7}\n" for index in range(3000)).encode())
    for size in (len(archive) // 2, len(archive) - 2):
        with pytest.raises(bs.InputError, match=r"edges\.csv: is truncated"):
            bs.read(write_file(archive[:size]))


def test_several_files_are_one_graph(write_file):
    graph = bs.read(
        [
            write_file("src,dst\n1,2\n", "a"),
            write_file("to;from\nx;2\n", "b"),
            write_file("x y\nq r\n", "d"),
        ]
    )
    assert get_edge_set(graph) == make_edge_set("12", "2x", "xy", "qr")
    with_empty = bs.read([write_file("1,2\n"), write_file("", "empty")])
    assert [source.notes for source in with_empty.origin.sources] == [(), ("no data rows",)]


def test_late_string_id_converts_the_column(write_file):
    graph = bs.read(
        write_file(
            "".join(f"{index},{index + 1}\n" for index in range(1_000_000)) + "1000000,end\n"
        )
    )
    assert (graph.m, graph.neighbors("end").tolist()) == (1_000_001, ["1000000"])


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_rows_that_span_block_boundaries(write_file, newline):
    rows = "".join(
        f'{index},"{newline * (index % 3)}0,0{newline}{"x" * 90}",{index + 1}{newline}'
        for index in range(170_000)
    )
    assert bs.read(write_file(f"src,note,dst{newline}{rows}")).m == 170_000
    with pytest.raises(bs.InputError, match=f"line {rows.count(newline) + 2} "):
        bs.read(write_file(f"src,note,dst{newline}{rows}oops{newline}"))


def test_row_over_the_size_limit_is_rejected(write_file):
    with pytest.raises(bs.InputError, match=r"16 MiB.*line 4"):
        bs.read(write_file("1,2\n2,3\n3,4\n4," + "5" * (17 << 20)))


IDS = st.sampled_from(
    [
        st.integers(-5, 2**63 - 1),
        st.ip_addresses().map(str),
        st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=6).map(
            "v{}".format
        ),
    ]
)


@given(
    edges=IDS.flatmap(
        lambda ids: st.lists(st.tuples(ids, ids).filter(lambda e: e[0] != e[1]), min_size=1)
    ),
    separator=st.sampled_from([",", ";", "\t", " ", "   ", ", ", "|"]),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    header=st.sampled_from([("source", "target"), ("SRC_IP", "DST_IP"), ("From", "To")]),
    preamble=st.sampled_from(["", "\ufeff", "Links seen today\n\n", "# a, b; c\n% d\n"]),
    order=st.permutations([0, 1, 2]),
    extra=st.booleans(),
    quote_all=st.booleans(),
    compress=st.sampled_from([bytes, gzip.compress]),
)
def test_every_dialect_gives_the_same_graph(
    write_file, edges, separator, newline, header, preamble, order, extra, quote_all, compress
):
    def format_cell(value):
        is_plain = not quote_all and not set(str(value)) & set('",;|\t \r\n')
        return str(value) if is_plain else '"' + str(value).replace('"', '""') + '"'

    rows = [(*header, "bytes"), *((*edge, 1.5) for edge in edges)]
    text = "".join(
        separator.join(format_cell(row[index]) for index in order if extra or index < 2) + newline
        for row in rows
    )
    assert get_edge_set(bs.read(write_file(compress((preamble + text).encode())))) == make_edge_set(
        *edges
    )


def test_last_row_truncated_inside_a_character_is_skipped(write_file):
    graph = bs.read(write_file("src,dst\na,b\nb,c\nc,é".encode()[:-1]))
    assert get_edge_set(graph) == NAMES
    assert "1 truncated last row skipped" in graph.origin.sources[0].notes
