import gzip

import pytest

from minspill.frontends.graph.dimacs import read_col, write_col, write_colouring
from minspill.ir.errors import InputError
from minspill.ir.graph.graph import Colouring, ConflictGraph, Node
from minspill.ir.graph.prepare import prepare
from minspill.ir.options import Options

CLEAN = "c a path\np edge 3 2\nn 2 5\ne 1 2\ne 2 3\n"


def read(tmp_path, text, name="g.col"):
    data = text.encode()
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return read_col(tmp_path / name)


def test_nodes_weights_and_edge_lines(tmp_path):
    graph, warnings = read(tmp_path, CLEAN)
    assert graph.nodes == (Node("1"), Node("2", 5), Node("3"))
    assert graph.edges == (("1", "2"), ("2", "3"))
    assert graph.witnesses["2", "3"][0].location.line == 5
    assert not warnings


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(" ", "\t ").replace("\n", " \n\n "),
        CLEAN.upper(),
        CLEAN.rstrip(),
        CLEAN.replace("edge 3 2", "col 3 2 2"),
        CLEAN.replace("edge 3 2", "edges 3 4") + "e 2 1\ne 3 2\n",
        CLEAN.replace("edge 3 2", "edge 3 4"),
        CLEAN + "e 1 2\n% the end\n",
        CLEAN.replace("e 1 2", "e 01 02 # first"),
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text) == read(tmp_path, CLEAN, "g.col.gz")


def test_a_loop_and_uncounted_edges_give_warnings(tmp_path):
    graph, warnings = read(tmp_path, CLEAN + "e 3 3\ne 1 3\n")
    assert len(graph.edges) == 3
    assert [warning.location.line for warning in warnings] == [6, 2]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 0, "no line `p edge"),
        ("e 1 2\n", 1, "must come before"),
        ("p cnf 3 2\n", 1, "expected `p edge"),
        ("p edge 99999999 0\n", 1, "limit"),
        ("p edge 3 5\ne 1 2\n", 1, "cut short"),
        (CLEAN + "p edge 1 1\n", 6, "second"),
        (CLEAN + "e 0 1\n", 6, "nodes are 1 to 3"),
        (CLEAN + "e 1 4\n", 6, "nodes are 1 to 3"),
        (CLEAN + "e 1\n", 6, "e NODE NODE"),
        (CLEAN + "n 1 1.5\n", 6, "whole number"),
        (CLEAN + "n 1 -1\n", 6, "whole number"),
        (CLEAN + f"n 1 {'9' * 5000}\n", 6, "limit"),
        (CLEAN + "n 2 6\n", 6, "another weight"),
        (CLEAN + "1 2\n", 6, "starts with"),
    ],
)
def test_errors_name_their_line(tmp_path, text, line, cause):
    with pytest.raises(InputError, match=cause) as caught:
        read(tmp_path, text)
    assert caught.value.location.line == line


def test_what_is_written_reads_back(tmp_path):
    graph, _ = read(tmp_path, CLEAN)
    text = write_colouring(prepare(graph, Options(registers=1)), Colouring({"2": "r0"}))
    assert text.endswith("s col 1\nl 1 0\nl 2 1\nl 3 0\n")
    assert read(tmp_path, text) == (graph, ())


def test_names_stay_inside_comments(tmp_path):
    graph = ConflictGraph("g", (), (Node("a\ne 1 2"), Node("b")))
    assert read(tmp_path, write_col(graph))[0].edges == ()
