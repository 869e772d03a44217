"""Small programs whose optimum can be derived. At 512 bits an f32 tile has 16 slices."""

import pytest

import minspill
from minspill.frontends.sme.tiles import machine
from tests.sme.random_programs import Tile
from tests.sme.support import (
    EXAMPLES,
    LINE,
    S,
    all_four_busy,
    kernel,
    load,
    product,
    saved,
    solved,
    store,
)
from tests.support import need_tool

VERTICAL = "layout<vertical>"


def extract(tile, layout=""):
    return f"arm_sme.extract_tile_slice {tile}[%n] {layout} : {LINE} from {S}\n"


def test_tiles_overlap_as_a_binary_tree():
    za = machine(512)
    counts = {"b": 1, "h": 2, "s": 4, "d": 8, "q": 16}
    for wide, few in counts.items():
        assert len(za.allowed(f"za.{wide}")) == few
        for narrow, many in counts.items():
            for one in range(few) if few <= many else ():
                for other in range(many):
                    overlaps = f"za{other}.{narrow}" in za.overlapping[f"za{one}.{wide}"]
                    assert overlaps == (other % few == one)


@pytest.mark.parametrize(
    ("element", "fitting"), [("i8", 1), ("f16", 2), ("f32", 4), ("f64", 8), ("i128", 16)]
)
def test_one_tile_too_many_goes_to_its_slot_and_back(tmp_path, element, fitting):
    def program(count):
        names = [f"%t{n}" for n in range(count)]
        return kernel("".join(each(name, element) for each in (load, store) for name in names))

    assert solved(tmp_path, program(fitting)).cost == 0
    assert solved(tmp_path, program(fitting + 1)).cost == 2 * 64 // fitting


@pytest.mark.parametrize(("svl", "cost"), [(128, 8), (512, 32), (2048, 128)])
def test_costs_follow_the_vector_length(tmp_path, svl, cost):
    text = kernel(product("%t") + all_four_busy() + store("%t"))
    assert solved(tmp_path, text, settings={"svl": svl}).cost == cost


def test_weights_price_slices_in_slots_too(tmp_path):
    text = kernel(product("%t") + all_four_busy() + extract("%t"))
    assert solved(tmp_path, text, weights=minspill.Weights(3, 5)).cost == 16 * 5 + 3


def test_a_tile_that_is_only_read_is_stored_once(tmp_path):
    read = f'"other.use"(%t) : ({S}) -> ()\n'
    again = all_four_busy().replace("%busy", "%again")
    text = kernel(product("%t") + all_four_busy() + read + again + read)
    assert solved(tmp_path, text).cost == 16 + 2 * 16


def test_a_zero_is_made_again(tmp_path):
    text = kernel(f"%t = arm_sme.zero : {S}\n" + all_four_busy() + store("%t"))
    assert solved(tmp_path, text).cost == 0
    assert solved(tmp_path, text, remat=False).cost == 32


def test_a_slice_is_written_and_read_in_the_slot(tmp_path):
    insert = f"%u = arm_sme.insert_tile_slice %vf32, %t[%n] : {LINE} into {S}\n"
    text = kernel(f"%t = arm_sme.get_tile : {S}\n" + insert + all_four_busy() + extract("%u"))
    assert solved(tmp_path, text).cost == 2


def test_a_slot_holds_columns_if_columns_are_used(tmp_path):
    text = kernel(product("%t") + all_four_busy() + extract("%t", VERTICAL))
    assert solved(tmp_path, text).cost == 16 + 1


def test_a_live_tile_that_is_consumed_is_copied(tmp_path):
    text = kernel(product("%t") + product("%u", "%t") + store("%u") + store("%t"))
    assert solved(tmp_path, text).cost == 32


def test_a_call_loses_every_tile(tmp_path):
    text = kernel(product("%t") + "func.call @other() : () -> ()\n" + store("%t"))
    assert solved(tmp_path, text + "func.func private @other()").cost == 32


def test_an_undefined_tile_does_not_compete_with_the_other_way(tmp_path):
    names = [f"%t{n}" for n in range(4)]
    branch = f"%x = arm_sme.get_tile : {S}\ncf.cond_br %flag, ^fresh(%x : {S}), ^old\n"
    fresh = f"^fresh(%y: {S}):\n{product('%z', '%y')}return\n^old:\n"
    text = kernel("".join(map(product, names)) + branch + fresh + "".join(map(store, names)))
    assert solved(tmp_path, text).cost == 0


def test_the_fewest_spilled_tiles_are_not_the_cheapest():
    need_tool("mlir-opt-22")
    (cheapest,) = minspill.solve(EXAMPLES / "block.mlir")
    (fewest,) = minspill.solve(EXAMPLES / "block.mlir", minimize="values")
    assert (cheapest.status, fewest.status) == ("optimal", "optimal")
    assert fewest.cost == len(fewest.spilled) <= len(cheapest.spilled)
    assert cheapest.cost <= (32 * 6 + 6) * 16  # three tiles in and out on each of 32 trips


def runs_of_product(tmp_path, before, after="}", **options):
    (result,) = minspill.solve(saved(tmp_path, kernel(before + product("%t") + after)), **options)
    blocks = result.problem.blocks
    return next(b.frequency for b in blocks if b.instructions) / blocks[0].frequency


def counted(start, end, step):
    constants = zip(("%start", "%end", "%step"), (start, end, step), strict=True)
    lines = [f"{name} = arith.constant {value} : index\n" for name, value in constants]
    return "".join(lines) + "scf.for %i = %start to %end step %step {\n"


@pytest.mark.parametrize(
    ("before", "runs"),
    [
        (counted(0, 100, 1), 100),
        (counted(3, 20, 4), 5),
        ("%e = arm_sme.streaming_vl <half>\nscf.for %i = %c0 to %e step %c1 {", 32),
        ("%e = vector.vscale\nscf.for %i = %c0 to %e step %c1 {", 4),
        ("%e = arith.addi %n, %c1 : index\nscf.for %i = %n to %e step %c1 {", 1),
        ("scf.for %i = %c0 to %n step %c1 {", 9),
        ("affine.for %i = 0 to 7 {", 7),
        (
            "%c8 = arith.constant 8 : index\n%r = arith.remui %n, %c8 : index\n"
            "%rare = arith.cmpi eq, %r, %c0 : index\nscf.if %rare {",
            1 / 8,
        ),
        ("cf.cond_br %flag weights([1, 3]), ^a, ^b\n^b: return\n^a: scf.execute_region {", 1 / 4),
    ],
)
def test_frequencies_follow_the_program(tmp_path, before, runs):
    after = "scf.yield }" if "execute_region" in before else "}"
    assert runs_of_product(tmp_path, before, after) == pytest.approx(runs)


def test_trip_counts_follow_the_vector_length(tmp_path):
    before = "%e = vector.vscale\nscf.for %i = %c0 to %e step %c1 {"
    assert runs_of_product(tmp_path, before, settings={"svl": 2048}) == 16


def test_a_loop_that_tests_last_is_counted(tmp_path):
    before = "%c6 = arith.constant 6 : index\ncf.br ^top(%c6 : index)\n^top(%i: index):\n"
    after = (
        "%j = arith.subi %i, %c1 : index\n%done = arith.cmpi eq, %c0, %j : index\n"
        "cf.cond_br %done, ^out, ^top(%j : index)\n^out:"
    )
    assert runs_of_product(tmp_path, before, after) == 6


def test_control_flow_without_tiles_is_left_out(tmp_path):
    idle = 'scf.for %i = %c0 to %n step %c1 { scf.if %flag { "other.op"() : () -> () } }\n'
    result = solved(tmp_path, kernel(product("%t") + idle + all_four_busy() + store("%t")))
    assert (len(result.problem.blocks), result.cost) == (2, 32)


def test_mixed_widths_are_packed(tmp_path):
    # Two f32 tiles leave room for an f16 tile only if their numbers differ by two.
    tiles = [Tile("%a", "f32"), Tile("%b", "f32"), Tile("%h", "f16")]
    result = solved(tmp_path, kernel("".join(op(*t) for op in (load, store) for t in tiles)))
    assert result.cost == 0
    assert {result.assignment[name] for name in ("%a", "%b")} in (
        {"za0.s", "za2.s"},
        {"za1.s", "za3.s"},
    )


def test_more_tiles_can_be_returned_than_za_holds(tmp_path):
    names, types = ", ".join(f"%t{n}" for n in range(5)), ", ".join([S] * 5)
    text = kernel("".join(product(f"%t{n}") for n in range(5)), f"-> ({types})")
    assert solved(tmp_path, text.replace("return", f"return {names} : {types}")).cost == 16


@pytest.mark.parametrize("method", ["staged", "direct"])
def test_tiles_that_change_places_both_go_through_memory(tmp_path, method):
    """On each of 3 trips. A tile and a slot cannot swap for less, as one must make way."""
    loop = f"""%c3 = arith.constant 3 : index
    %r:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%x = %a, %y = %b) -> ({S}, {S}) {{
      {product("%z", "%x")} scf.yield %y, %z : {S}, {S}
    }}\n"""
    text = kernel(product("%a") + product("%b") + loop + store("%r#0") + store("%r#1"))
    assert solved(tmp_path, text, method=method).cost == 3 * 2 * (16 + 16)
