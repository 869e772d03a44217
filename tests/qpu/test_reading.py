"""Logs as VC4C prints them and users keep them."""

import gzip
import re

import pytest

from minspill.frontends.qpu import setups
from minspill.ir.files import read_text
from tests.face.running import run
from tests.qpu.kernels import listing, store
from tests.qpu.support import CORPUS, EXAMPLES, allocate, corpus, lowered, read, saved

SAXPY = (EXAMPLES / "saxpy.log").read_text()
WHOLE = CORPUS / "saxpy.full.txt.gz"
PREFIX = "[D] Sat Jan  2 16:39:04 2027: "


def error(folder, text, *options):
    done = run("solve", saved(folder, text), *options)
    assert done.code == 2
    return done.err + done.out


def test_a_whole_log_gives_the_listing_before_allocation():
    whole, cut = read(WHOLE), read(EXAMPLES / "saxpy.log")
    assert whole.problems[0].name == "saxpy"
    assert whole.syntax.size == cut.syntax.size == 65 + 4 * 3


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("[D]", "\x1b[39;49m[D]"),
        lambda text: re.sub(r"(?m)^.{30}", "\t", text),
        lambda text: text.replace("\n", " \n"),
    ],
)
def test_other_savings_give_the_same_problem(tmp_path, change):
    assert read(saved(tmp_path, change(SAXPY))).problems == read(EXAMPLES / "saxpy.log").problems


@pytest.mark.parametrize("name", ["kernel.log", "kernel.txt", "kernel.log.gz"])
def test_the_content_decides_the_target(tmp_path, name):
    data = SAXPY.encode()
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith("gz") else data)
    assert run("solve", tmp_path / name, "--json").results[0]["target"] == "qpu"


@pytest.mark.parametrize(
    "intruder",
    ["Basic block ----", "Running optimization passes for: other", "Running pass: SingleSteps"],
)
def test_interleaved_kernels_are_named_as_the_cause(tmp_path, intruder):
    lines = SAXPY.split("\n")
    lines.insert(20, PREFIX + intruder)
    message = error(tmp_path, "\n".join(lines))
    assert "kernel.log:21: error:" in message
    assert "for each source file" in message


@pytest.mark.parametrize(
    ("lines", "cause"),
    [(4, "no listing"), (20, "middle of a block"), (10, "before the kernel's end")],
)
def test_a_log_that_stops_early_is_refused(tmp_path, lines, cause):
    assert cause in error(tmp_path, "\n".join(SAXPY.split("\n")[:lines]))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("i32 %a = add i32 %id", "number of operands"),
        ("i32 %a = i32 99999999999", "cannot read the number"),
        ("i32 %a = i32 4 (48)", "no small immediate"),
        ("i32 %a = register tlb_z", "cannot be read"),
        ("i32 %a = i32 %id (sideways)", "unknown flag"),
        ("nop (register) (thrsw)", "thread switch"),
        ("br %nowhere", "no label"),
        ("br %id (dynamic)", "cannot tell where"),
        ("mutex_rel", "not held"),
        ("i32 %a = add i32 %id, i32 %in and i32 %b = xor i32 %id, i32 %in", "same ALU"),
        ("i32 %a = add i32 %id, i32 %in (zextByte0To32 )", "unpack"),
        ("i32 %a = add register elem_num, register vpr_wait", "read ports"),
    ],
)
def test_a_faulty_line_is_located(tmp_path, line, cause):
    text = listing(line)
    number = text.split("\n").index(PREFIX + line) + 1
    assert re.search(rf"kernel.log:{number}: error: .*{cause}", error(tmp_path, text))


def test_the_mutex_must_be_held_on_all_ways_into_a_block_or_none(tmp_path):
    body = "register - = i32 %id (setf )\nbr.ifallz %join\nmutex_acq\nlabel: %join\nmutex_rel"
    assert "only some of the ways" in error(tmp_path, listing(body))


@pytest.mark.parametrize(
    ("option", "value"), [("--qpus", 0), ("--qpus", 13), ("--vpm-rows", 65), ("--tiers", "disk")]
)
def test_options_out_of_range_are_refused(tmp_path, option, value):
    assert option in error(tmp_path, SAXPY, option, value)


def test_free_rows_are_never_guessed(tmp_path):
    without = SAXPY.partition("\n")[2]
    assert "--vpm-rows" in error(tmp_path, without)
    assert run("solve", saved(tmp_path, without), "--vpm-rows", 24).code == 0


@pytest.mark.parametrize(
    ("kernel", "settings", "slots"),
    [
        ("saxpy", {}, 62 // 12),
        ("saxpy", {"qpus": 1}, 62),
        ("saxpy", {"vpm_rows": 30, "qpus": 4}, 7),
        ("chacha_x16", {}, 48 // 12),  # its scratch grew after the usage line
        ("conv13x13_tone", {}, 30 // 12),  # it has a local array
    ],
)
def test_slots_are_the_free_rows_shared_among_the_qpus(kernel, settings, slots):
    assert read(corpus(kernel), **settings).problems[0].machine.tier_named["vpm"].slots == slots


def test_set_up_words_are_those_that_vc4c_encoded():
    pairs = re.findall(r"(0x\w{8}), 0x\w{8}, //ldi vp._setup, (.*)", read_text(WHOLE))
    assert len(pairs) >= 6
    assert [setups.encode(text) for _, text in pairs] == [int(word, 16) for word, _ in pairs]


@pytest.mark.parametrize(
    ("line", "loads"),
    [
        ("i32 %a = add i32 %id, i32 15", 0),
        ("i32 %a = add i32 %id, i32 16", 1),
        ("i32 %a = i32 1000 (ifz )", 0),
        ("i32 %a = add i32 1, i32 2", 1),
        ("i32 %a = add i32 100, i32 200", 2),
        ("i32 %a = add register qpu_num, i32 1", 1),
        ("i32 %a = add i32 %id, i32 1 (load_tmu0 )", 1),
        ("i32 %a = add i32 %id, i32 1 and i32 %b = mul24 i32 %id, i32 2", 1),
    ],
)
def test_literals_that_do_not_fit_are_loaded(tmp_path, line, loads):
    plain = lowered(tmp_path, "i32 %a = i32 %id (setf )\ni32 %a = i32 %id")
    assert lowered(tmp_path, f"i32 %a = i32 %id (setf )\n{line}").size == plain.size + loads


def test_rounded_floats_are_named_and_the_output_is_not_called_runnable(tmp_path):
    floats = ("0.000000", "1234.500000", "2.000000 (33)", "0.333333")
    body = "".join(f"f32 %id = fadd f32 %id, f32 {number}\n" for number in floats)
    log = saved(tmp_path, listing(body + store(["%id"])))
    first = next(n for n, line in enumerate(log.read_text().split("\n"), 1) if "fadd" in line)
    assert f"on lines {first}, {first + 3}:" in run("solve", log).err
    _, assembly = allocate(log, tmp_path)
    assert "NOT RUNNABLE" in assembly
    assert re.findall(r"#   log line (\d+)", assembly) == [str(first), str(first + 3)]
    assert re.search(rf"ldi \w+, 0x3eaaaa9f +# CHECK line {first + 3}", assembly)
