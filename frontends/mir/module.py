"""What the LLVM IR at the top of a file says about each function's registers."""

import re
from functools import cached_property

from minspill.frontends.mir import riscv
from minspill.frontends.mir.syntax import MirFunction, number
from minspill.ir.errors import InputError

FRAME_POINTER = "x8"
BASE_POINTER = "x9"

_DEFINITION = re.compile(r'^[ \t]*define ([^@\n]*)@("[^"\n]*"|[\w.$-]+)(\(.*)', re.M)
_OTHER_CONVENTION = re.compile(r'\b(?!fastcc|ccc|coldcc)(\w+cc|cc ?\d+|riscv_vls_cc)\b|"interrupt"')


class Module:
    def __init__(self, text: str) -> None:
        self.text = text
        self.triple = _found(r'target triple\s*=\s*"([^"]*)"', text)
        self.abi = _found(r'!"target-abi", !"(\w+)"', text)

    @cached_property
    def _attributes(self) -> dict[str, str]:
        """Each function's calling convention and attributes, as text."""
        groups = dict(re.findall(r"attributes (#\d+) = (.*)", self.text))
        return {
            _unescaped(name): before + " ".join(groups.get(word, word) for word in _tail(after))
            for before, name, after in _DEFINITION.findall(self.text)
        }

    def subtarget(self, function: MirFunction) -> riscv.Subtarget:
        """Raises `InputError` for what is not modelled."""
        architecture = (self.triple or "riscv64").partition("-")[0]
        if architecture not in ("riscv32", "riscv64"):
            cause = f"the architecture {architecture} is not modelled; only RISC-V is"
            raise InputError(function.location, cause)
        attributes = self._attributes.get(function.name, "")
        if convention := _OTHER_CONVENTION.search(attributes):
            cause = f"the calling convention {convention[0]} is not modelled"
            raise InputError(function.location, cause)
        features = _features(attributes)
        abi = self._abi(function, features)
        reserved = {name.removeprefix("reserve-") for name in features if "reserve-" in name}
        reserved.update(riscv.UPPER_HALF if "e" in features else ())
        bits = int(architecture[-2:])
        reserved.update(_frame_registers(function, attributes, bits // 8 if abi == "e" else 16))
        return riscv.Subtarget(bits, abi, frozenset(reserved))

    def _abi(self, function: MirFunction, features: set[str]) -> str:
        if self.abi:
            return self.abi[-1] if self.abi[-1] in riscv.SAVED else ""
        if (called := riscv.mask_abi(_found(r"\b(csr_ilp32\w+)", function.text))) is not None:
            return called
        return "e" if "e" in features else "d" if "d" in features or not features else ""


def _found(pattern: str, text: str) -> str:
    match = re.search(pattern, text)
    return match[1] if match else ""


def _unescaped(name: str) -> str:
    raw = re.sub(rb"\\([0-9A-F]{2})", lambda m: bytes([int(m[1], 16)]), name.strip('"').encode())
    return raw.decode(errors="replace")


def _tail(signature: str) -> list[str]:
    """The words after a definition's parameters."""
    depth = 0
    for bracket in re.finditer(r"[()]", signature):
        depth += 1 if bracket[0] == "(" else -1
        if not depth:
            return signature[bracket.end() :].split()
    return []


def _features(attributes: str) -> set[str]:
    listed = _found(r'"target-features"="([^"]*)"', attributes).split(",")
    last_word = {feature[1:]: feature[:1] for feature in listed}
    return {name for name, sign in last_word.items() if sign == "+"}


def _frame_registers(function: MirFunction, attributes: str, alignment: int) -> list[str]:
    """The frame and base pointers, where LLVM will keep them."""
    frame, objects = function.frame_info, function.records("stack")
    most = max([number(frame, "maxAlignment"), *(number(each, "alignment") for each in objects)])
    realigned = '"no-realign-stack"' not in attributes and (
        most > alignment or re.search(r'"stackrealign"|alignstack', attributes) is not None
    )
    resized = any(each.get("type") == "variable-sized" for each in objects)
    policy = _found(r'"frame-pointer"="([\w-]+)"', attributes)
    kept = policy == "all" or (policy.startswith("non-leaf") and frame.get("hasCalls") == "true")
    if realigned and resized:
        return [FRAME_POINTER, BASE_POINTER]
    taken = frame.get("isFrameAddressTaken") == "true"
    return [FRAME_POINTER] if kept or realigned or resized or taken else []
