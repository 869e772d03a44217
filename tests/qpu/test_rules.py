"""The hardware's rules, as the checker and the interpreter each enforce them."""

from dataclasses import replace

import pytest

from minspill.ir.errors import Rejected
from minspill.ir.options import Options
from minspill.ir.program.allocation import Allocation, Gap, Load, Slot, Store, Wait
from minspill.ir.program.checker import check
from minspill.ir.program.prepare import prepare
from tests.qpu.interpreter import Gpu
from tests.qpu.kernels import chain, listing
from tests.qpu.programs import Violation, from_assembly
from tests.qpu.support import allocate, outputs, read, saved

GAP = "nop (register)\n"
SETUP = "loadi vpm_setup(num: 1, size: 16 words, stride: 1 rows, address: h32(0))"


def straight(folder, lines):
    """`%a` and `%b` are parameters; `%c` is what the lines write."""
    body = f"i32 %a = register unif\ni32 %b = register unif\n{GAP}{lines}\n"
    end = "nop (end) (thrend )\nnop (end)\nnop (end)\nBlock end ----\n"
    log = saved(folder, f"VPM usage: 2 of 64 rows:\nBasic block ----\nlabel: %k\n{body}{end}")
    return prepare(read(log).problems[0], Options())


def placed(function, registers):
    homes = dict(zip(("%a", "%b", "%c", "%d"), registers.split(), strict=False))
    (block,) = function.blocks
    places = (
        tuple(homes.get(o.value, o.value[1:]) for o in i.operands) for i in block.instructions
    )
    return Allocation({block.name: tuple(places)})


@pytest.mark.parametrize(
    ("lines", "good", "bad"),
    [
        ("i32 %c = add i32 %a, i32 %b", "ra0 rb0 ra1", "ra0 ra2 ra1"),
        ("i32 %c = add i32 %a, i32 3", "ra0 rb0 rb1", "rb0 ra0 rb1"),
        ("i32 %c = add i32 %a, register elem_num", "rb0 ra0 ra1", "ra0 rb0 ra1"),
        ("i32 %c = add i32 %a, register qpu_num", "ra0 rb0 ra1", "rb0 ra0 ra1"),
        ("i32 %c = not i32 %a\nregister irq = i32 %c", "ra0 rb0 r0", "ra0 rb0 ra1"),
        ("i32 %c = i32 %a (zextByte1To32 )", "ra0 rb0 r0", "r1 rb0 r0"),
        ("i32 %c = i32 %a (replLSB )", "r0 rb0 ra0", "r0 rb0 r1"),
        ("i32 %c = i32 %a << 3 (full)", "r0 rb0 r1", "ra0 rb0 r1"),
        ("i32 %c = not i32 %a and i32 %d = v8min i32 %a, i32 %a", "r0 r1 ra0 rb0", "r0 r1 ra0 ra1"),
        ("register vpw_addr = i32 %a and i32 %c = v8min i32 %a, i32 %a", "r0 r1 ra0", "r0 r1 rb0"),
        ("i32 %c = not i32 %a (ifz ) and i32 %c = i32 %b (ifzc )", "r0 r1 r2", "r0 r1 ra0"),
    ],
)
def test_the_checker_knows_where_operands_may_be(tmp_path, lines, good, bad):
    function = straight(tmp_path, lines)
    check(function, placed(function, good))
    with pytest.raises(Rejected):
        check(function, placed(function, bad))


@pytest.mark.parametrize(
    "lines",
    [
        "i32 %c = not i32 %a\ni32 %d = i32 %c << 1 (full)",
        "register r5 = i32 %b\ni32 %d = i32 %a << r5 (full)",
    ],
)
def test_the_checker_makes_a_rotation_wait(tmp_path, lines):
    function = straight(tmp_path, lines)
    hasty = placed(function, "r0 r1 r2 r3")
    check(function, replace(hasty, edits={Gap("%k", 5): (Wait(),)}))
    with pytest.raises(Rejected):
        check(function, hasty)


@pytest.mark.parametrize(
    ("before", "after", "tier"),
    [
        ("register rep_all|r5 = i32 %b", "i32 %c = register rep", "lanes"),
        ("register rep_all|r5 = i32 %b", "i32 %c = register rep", "vpm"),
        (f"register vpw_setup = {SETUP}", "register vpm = i32 %b", "vpm"),
        (f"register vpr_setup = {SETUP}", "i32 %c = register vpm", "vpm"),
        ("register vpw_addr = i32 %b", "register - = register vpw_wait", "ram"),
        ("register vpr_addr = i32 %b", "register - = register vpr_wait", "ram"),
    ],
)
def test_the_checker_keeps_spill_code_out_of_the_kernels_sequences(tmp_path, before, after, tier):
    lines = f"mutex_acq\n{before}\n{after}\nmutex_rel\nregister irq = i32 %a"
    function = straight(tmp_path, lines)
    spill = (Store("%a", "r0", Slot(tier, 0)), Load("%a", Slot(tier, 0), "r0"))
    plain, end = placed(function, "r0 r1 r2"), function.size - 5
    check(function, replace(plain, edits={Gap("%k", end): spill}))
    with pytest.raises(Rejected):
        check(function, replace(plain, edits={Gap("%k", end - 1): spill}))


@pytest.mark.parametrize(
    ("code", "rule"),
    [
        ("add r0, ra0, ra1", "ports"),
        ("add r0, rb0, 1", "ports"),
        ("add r0, ra0, elem_num", "ports"),
        ("add r0, r0, 16", "small immediate"),
        ("mov ra0, r0; mov ra1, r0", "one side"),
        ("mov.unpack8ai r0, rb0", "unpack"),
        ("mov rb0.8ai, r0", "pack"),
        ("mov r0, ra0 >> 1", "rotate"),
        ("mov r0, r1\nmov r2, r0 >> 1", "too soon"),
        ("mov ra0, r0\nmov r0, ra0", "right after"),
        ("mov recip, r0\nnop\nmov r0, r4", "SFU"),
        ("mov -, mutex\nmov -, mutex", "twice"),
        ("ldi vw_setup, 0x1a00\nmov vpm, r0", "without the mutex"),
        ("mov -, mutex\nldi vr_setup, 0x101a00\nldi vr_setup, 0x101a00", "unread"),
        ("brr -, -, ra1, r:start", "odd"),
    ],
)
def test_the_interpreter_refuses_what_the_hardware_would_get_wrong(code, rule):
    with pytest.raises(Violation, match=rule):
        Gpu(from_assembly(f":start\n{code}\nnop; thrend\nnop\nnop"), [[]]).run()


def test_the_interpreter_sees_qpus_that_share_a_row(tmp_path):
    log = saved(tmp_path, listing(chain(12)))
    _, assembly = allocate(log, tmp_path, registers=12, settings={"tiers": "vpm"})
    assert outputs(log, assembly) == outputs(log)
    assert outputs(log, assembly.replace("r5, qpu_num", "r5, 0")) != outputs(log)
