import csv
import io

import pytest

import minspill
from minspill.ir.errors import InputError
from minspill.ir.packing.problem import Buffer, Gap
from tests.support import shared_path

CLEAN = "id,lower,upper,size\na,0,3,4096\nb,2,5,100\n"
BUFFERS = (Buffer("a", 0, 3, 4096), Buffer("b", 2, 5, 100))


def solved(path, **settings):
    return minspill.solve(path, settings=settings)[0]


def rewritten(path, **settings):
    output = path.with_name("output.csv")
    minspill.solve(path, output=output, settings=settings)
    return output


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n,,,,,\n\n"),
        CLEAN.replace("4096", '"4,096"'),
        CLEAN.replace("100", "100.0"),
        CLEAN.replace("a,", "# the first\na,"),
        "sep=;\nBuffers of layer 3\n\n" + CLEAN.replace(",", ";").replace("4096", "4.096"),
        '"Size","ID",Note,Upper,LOWER\n4096,a,"x, y",3,0\n100,b,,5,2',
        "buffer_id,begin,end,size\na,0,2,4096\nb,2,4,100\n",
        "buffer,start,upper,size,hint,gaps\na,0,3,4096,-1,\nb,2,5,100,7,\n",
    ],
)
def test_forms_of_one_table(saved, text):
    assert solved(saved(text)).problem.buffers == BUFFERS


def test_an_inclusive_end_extends_gaps_too(saved):
    path = saved("id,start,end,size,gaps,alignment,offset\na,0,9,8,5-6@2:4 1-2,4,12\n")
    gaps = (Gap(1, 3), Gap(5, 7, (2, 4)))
    assert solved(path).problem.buffers == (Buffer("a", 0, 10, 8, 4, gaps, 12),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "a header needs"),
        ("id,lower,size\na,0,1\n", ":1: error: a header needs .* missing: upper"),
        ("id,lower,start,upper,size\n", ":1: error: two columns give the lower"),
        (CLEAN + "c,0,1\n", ":4: error: this row has no size"),
        ('id,lower,upper,size,note\na,0,1,4,"5 inch\nb,0,1,4,x\n', ":2: error: .*must close it"),
        (CLEAN + "c,0,1,4,096\n", ":4: error: 5 fields"),
        (CLEAN + "c,0,1,1.04858E+06\n", ":4: error: the size '1.04858E.06' is not"),
        (CLEAN + "c,0,1,1.000\n", "not a plain whole number"),
        (CLEAN + "c,0,1,-4\n", ":4: error: buffer c: its size -4 is negative"),
        (CLEAN + "c,5,1,4\n", "before it begins"),
        (CLEAN + "a,0,1,4\n", ":4: error: a second buffer is named a"),
        (CLEAN + f"c,0,1,{2**61}\n", "more than 2\\^60"),
        ("id,lower,upper,size,gaps\na,0,9,4,3-May\n", "format the column as text"),
        ("id,lower,upper,size,gaps\na,0,9,4,3-12\n", "not within"),
        ("id,lower,upper,size,gaps\na,0,9,4,3-6 5-7\n", "overlaps the one before"),
        ("id,lower,upper,size,gaps\na,0,9,4,3-6@2:5\n", "the window 2:5"),
        ("id,lower,upper,size,offset\na,0,9,4,-1\n", "offset -1 is negative"),
        ("id,lower,upper,size,offset,alignment\na,0,9,4,2,4\n", "no multiple"),
    ],
)
def test_bad_tables(saved, text, message):
    with pytest.raises(InputError, match=message):
        solved(saved(text))


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"evict": True}, "needs --capacity"), ({"alignment": 0}, "from 1"), ({"capacity": -1}, "0")],
)
def test_bad_options(saved, settings, message):
    with pytest.raises(InputError, match=message):
        solved(saved(CLEAN), **settings)


def test_the_output_is_an_input_with_every_offset_fixed(saved):
    path = saved("ID;lower;end;size;note\n=1+1;0;2;8;x, y\nb;2;4;4;\n")
    output = rewritten(path)
    assert (
        output.read_text() == 'id,lower,end,size,note,offset\n\'=1+1,0,2,8,"x, y",0\nb,2,4,4,,8\n'
    )
    assert {b.name: b.offset for b in solved(output).problem.buffers} == solved(path).assignment


def test_an_evicted_buffer_has_an_empty_offset(saved):
    output = rewritten(saved(CLEAN), capacity=4100, evict=True)
    assert [row["offset"] for row in csv.DictReader(io.StringIO(output.read_text()))] == ["0", ""]


def test_a_stated_alignment_does_not_pad_but_the_default_does(saved):
    rows = "id,lower,upper,size,alignment\na,0,1,10,{0}\nb,0,1,10,{0}\n"
    assert solved(saved(rows.format(16))).cost == 26
    assert solved(saved(rows.format("")), alignment=16).cost == 32
    assert solved(saved(rows.format("")), alignment=16, capacity=26).cost == 26


@pytest.mark.parametrize(("alignment", "least"), [(16, 1824), (4, 1600)])
def test_the_gap_on_rnn_dom_is_all_alignment(alignment, least):
    path = shared_path("targets/buffers/public/migraphx_rnn_dom.csv")
    result = minspill.compare(path, settings={"alignment": alignment})[0]
    assert (result.status, result.cost) == ("optimal", least)
    assert {each.name: each.cost for each in result.baselines}["memory-coloring"] == least


def test_memory_coloring_matches_an_independent_reimplementation():
    with shared_path("targets/buffers/baselines.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    assert rows
    for row in rows:
        path = shared_path(f"targets/buffers/public/minimalloc/{row['instance']}.1048576.csv")
        result = minspill.compare(path, time_limit=0)[0]
        assert result.lower_bound == int(row["max_load"])
        assert result.baselines[0].cost == int(row["memory_coloring_height"])


def test_a_row_of_totals_is_no_buffer(saved):
    rows = "id,lower,upper,size\na,0,2,3\nb,1,3,4\n"
    with pytest.raises(InputError, match=r"input.csv:4: error: Total is the sum"):
        solved(saved(rows + "Total,1,5,7\n"))
    assert solved(saved(rows + "sum,1,5,4\n")).cost == 11
