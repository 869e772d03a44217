"""The allocations of a MIGraphX module, each live until the last use of it or of any alias."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from minspill.frontends.buffers.listing import Instruction, Module, Program, undefined
from minspill.frontends.buffers.shapes import wanted_alignment
from minspill.ir.errors import InputError
from minspill.ir.packing.problem import Buffer

_ALLOCATORS = {"allocate", "hip::allocate", "cpu::allocate"}
_SCRATCH = {"hip::hip_allocate_memory", "cpu::preallocate", "@param"}
_CONTROL_FLOW = {"if", "loop", "gpu::loop", "select_module", "run_on_target"}
_WIDEST_ALIGNMENT = 32  # four elements of eight bytes
_LOWERED = ("gpu::", "hip::", "cpu::", "dnnl::")
_VIEWS = {
    *("load", "identity", "as_shape", "reshape_lazy", "squeeze", "unsqueeze", "transpose", "slice"),
    *("step", "scalar", "broadcast", "multibroadcast", "broadcast_for_dot", "get_tuple_elem"),
    *("capture", "hip::fill", "hip::sync_stream"),
}
_INTO_SECOND = {"fill", "random_uniform", "hip::copy", "hip::copy_to_gpu", "hip::copy_from_gpu"}


class Allocations(NamedTuple):
    buffers: list[Buffer]
    alignment: int  # the one that MIGraphX uses for them all
    listed: tuple[int, ...] | None  # MIGraphX's own offsets, if it has coloured the module
    unused: int  # bytes of the declared scratch memory above every load


def storage_modules(program: Program) -> list[Module]:
    """The main module and the branches and loop bodies. The rest are the insides of kernels."""
    names = {next(iter(program))}
    for module in program.values():
        for instruction in module.instructions.values():
            if _operator(instruction) in _CONTROL_FLOW:
                names.update(instruction.modules)
    return [module for module in program.values() if module.name in names]


def is_lowered(program: Program) -> bool:
    """Whether operators write into explicit allocations, rather than make their own results."""
    return any(
        instruction.operator.startswith(_LOWERED) or instruction.operator == "load"
        for module in program.values()
        for instruction in module.instructions.values()
    )


def find_allocations(program: Program, module: Module) -> Allocations:
    lowered = is_lowered(program)
    outer = _outer_names(program, module)
    owners: dict[str, set[str]] = {}  # the allocations that each value may be a view of
    first: dict[str, int] = {}
    last: dict[str, int] = {}
    for time, instruction in enumerate(module.instructions.values()):
        if instruction.operator == "gpu::set_stream":
            cause = "gpu::set_stream: lifetimes across several streams are not modelled"
            raise InputError(instruction.location, cause)
        for operand in instruction.operands:
            if operand not in owners and operand not in outer:
                raise undefined(operand, instruction)
        used = [*instruction.operands, *_captured(program, instruction)]
        for operand in used:
            last.update(dict.fromkeys(owners.get(operand, ()), time))
        aliased = _aliased(instruction, used, lowered)
        if _allocates(instruction, module) or not (lowered or aliased or _is_given(instruction)):
            owners[instruction.name] = {instruction.name}
            first[instruction.name] = last[instruction.name] = time
        else:
            owners[instruction.name] = {o for name in aliased for o in owners.get(name, ())}
    found = [module.instructions[name] for name in first]
    buffers = [
        Buffer(i.name, first[i.name], last[i.name] + 1, _size(i), location=i.location)
        for i in found
    ]
    return Allocations(buffers, *_alignment_and_offsets(found), _unused(module, found))


def _operator(instruction: Instruction) -> str:
    return instruction.operator.removeprefix("ref::")


def _is_given(instruction: Instruction) -> bool:
    """Parameters, literals and markers have no storage in scratch memory."""
    return _operator(instruction).startswith(("@", "check_context", "undefined"))


def _allocates(instruction: Instruction, module: Module) -> bool:
    if instruction.operator == "load" and instruction.operands:
        source = module.instructions.get(instruction.operands[0])
        return source is not None and source.operator in _SCRATCH and not _is_output(source)
    return _operator(instruction) in _ALLOCATORS


def _is_output(instruction: Instruction) -> bool:
    return instruction.operator == "@param" and "output" in instruction.attributes


def _aliased(instruction: Instruction, used: list[str], lowered: bool) -> list[str]:
    """The values whose storage the result may share."""
    operator, operands = _operator(instruction), list(instruction.operands)
    if operator in _VIEWS or (lowered and operator in ("reshape", "flatten")):
        return operands[:1]
    if operator in _INTO_SECOND:
        return operands[1:2]
    if operator == "select_module":
        return operands[-1:]
    if operator in _CONTROL_FLOW:
        return used if lowered else []  # a branch may return anything that it can see
    if not operator.startswith(_LOWERED):
        return []
    output = instruction.number("output_arg")
    if output is not None and not -len(operands) <= output < len(operands):
        raise InputError(instruction.location, f"there is no operand for output_arg={output}")
    return operands[-1:] if output is None else [operands[output]]


def _submodules(program: Program, instruction: Instruction) -> Iterator[Module]:
    """Those that it runs, at any depth."""
    pending, seen = [instruction], set()
    while pending:
        caller = pending.pop()
        for name in caller.modules:
            if name not in program and _operator(caller) in _CONTROL_FLOW:
                cause = f"the module {name} is not printed, so its uses are unknown"
                raise InputError(caller.location, cause)
            if name in program and name not in seen:
                seen.add(name)
                pending += program[name].instructions.values()
                yield program[name]


def _captured(program: Program, instruction: Instruction) -> Iterator[str]:
    for module in _submodules(program, instruction):
        for inner in module.instructions.values():
            yield from (name for name in inner.operands if name not in module.instructions)


def _outer_names(program: Program, module: Module) -> set[str]:
    if module.name == next(iter(program)):
        return set()
    others = (other for other in storage_modules(program) if other is not module)
    return {name for other in others for name in other.instructions}


def _size(instruction: Instruction) -> int:
    if instruction.operator != "load":
        return sum(tensor.bytes for tensor in instruction.tensors)
    offset, end = instruction.number("offset"), instruction.number("end")
    if offset is None or end is None:
        raise InputError(instruction.location, "a load needs an offset and an end")
    return end - offset


def _unused(module: Module, found: list[Instruction]) -> int:
    """Colouring rounds the scratch size up by less than its alignment, and leaves no more."""
    loads = [instruction for instruction in found if instruction.operator == "load"]
    arenas = {load.operands[0] for load in loads}
    if len(arenas) != 1:
        return 0
    unused = _size(module.instructions[arenas.pop()]) - max(i.number("end") or 0 for i in loads)
    return unused if unused >= _WIDEST_ALIGNMENT else 0


def _alignment_and_offsets(found: list[Instruction]) -> tuple[int, tuple[int, ...] | None]:
    alignment = max((wanted_alignment(instruction.tensors) for instruction in found), default=1)
    if not found or any(instruction.operator != "load" for instruction in found):
        return alignment, None
    offsets = tuple(instruction.number("offset") or 0 for instruction in found)
    return math.gcd(alignment, *offsets), offsets  # older releases aligned less
