"""From the body of an atom to what each word reads and writes, by the MIPS I encoding alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from minspill.frontends.atoms.expressions import (
    FIELDS,
    REGISTER_FIELDS,
    Encoding,
    Evaluator,
    Label,
    Named,
    Unknown,
    Value,
    is_symbol,
    leaves,
    number,
)
from minspill.frontends.atoms.program import Flow, Operand, Storage, Word
from minspill.frontends.atoms.registers import RETURN_ADDRESS, ZERO, register_of
from minspill.frontends.atoms.tokens import Origin, Token, names, split
from minspill.ir.errors import InputError, Location

RS, RT, RD = REGISTER_FIELDS
IMMEDIATE = "enc_imm"
LINK = "link"  # stands for RA where a field would


class Form(NamedTuple):
    reads: tuple[str, ...] = ()
    write: str | None = None
    flow: Flow = Flow.NEXT
    delayed: bool = False


LWL, LWR = 0x22, 0x26
_SPECIAL = {
    **dict.fromkeys((0, 2, 3), Form((RT,), RD)),
    **dict.fromkeys((4, 6, 7, *range(0x20, 0x28), 0x2A, 0x2B), Form((RS, RT), RD)),
    8: Form((RS,), flow=Flow.LEAVE),
    9: Form((RS,), RD, Flow.CALL),
    0x0C: Form(flow=Flow.TRAP),
    0x0D: Form(),
    **dict.fromkeys((0x10, 0x12), Form(write=RD)),
    **dict.fromkeys((0x11, 0x13), Form((RS,))),
    **dict.fromkeys(range(0x18, 0x1C), Form((RS, RT))),
}
_AGAINST_ZERO = {
    **dict.fromkeys((0, 1), Form((RS,), flow=Flow.BRANCH)),
    **dict.fromkeys((0x10, 0x11), Form((RS,), LINK, Flow.CALL)),
}
_COPROCESSOR = {
    **dict.fromkeys((0, 2), Form(write=RT, delayed=True)),
    **dict.fromkeys((4, 6), Form((RT,))),
    8: Form(flow=Flow.BRANCH),
    **dict.fromkeys(range(0x10, 0x20), Form()),
}
_PRIMARY = {
    2: Form(flow=Flow.LEAVE),
    3: Form(write=LINK, flow=Flow.CALL),
    **dict.fromkeys((4, 5), Form((RS, RT), flow=Flow.BRANCH)),
    **dict.fromkeys((6, 7), Form((RS,), flow=Flow.BRANCH)),
    **dict.fromkeys(range(8, 0x0F), Form((RS,), RT)),
    0x0F: Form(write=RT),
    **dict.fromkeys((0x20, 0x21, 0x23, 0x24, 0x25), Form((RS,), RT, delayed=True)),
    **dict.fromkeys((LWL, LWR), Form((RS, RT), RT, delayed=True)),
    **dict.fromkeys((0x28, 0x29, 0x2A, 0x2B, 0x2E), Form((RS, RT))),
    **dict.fromkeys((0x32, 0x3A), Form((RS,))),
}
_SELECTED_BY = {
    0: ("enc_fc", _SPECIAL),
    1: (RT, _AGAINST_ZERO),
    0x10: (RS, _COPROCESSOR),
    0x12: (RS, _COPROCESSOR),
}


class _Unreadable(Exception):
    pass


class _Spelled(NamedTuple):
    """One word of a body."""

    tokens: Sequence[Token]
    location: Location
    origin: Origin | None
    value: Value


def _field(encoding: Encoding, name: str) -> Value:
    given = encoding.fields.get(name)
    shift, mask = FIELDS[name]
    bits = encoding.bits >> shift & mask
    if given is None or (number(given) not in (None, bits) and 0 <= (number(given) or 0) <= mask):
        return bits  # a constant was OR-ed in
    return given


def _constant(encoding: Encoding, name: str) -> int:
    value = number(_field(encoding, name))
    if value is None:
        raise _Unreadable(f"the field {name} is not a constant")
    return value


def _form(encoding: Encoding) -> Form:
    opcode = _constant(encoding, "enc_op")
    form = _PRIMARY.get(opcode)
    if opcode in _SELECTED_BY:
        selector, table = _SELECTED_BY[opcode]
        form = table.get(_constant(encoding, selector))
    if form is None:
        raise _Unreadable(f"{encoding.bits & 0xFFFFFFFF:#010x} is not an R3000 instruction")
    return form


def _operand(encoding: Encoding, name: str) -> Operand:
    if name == LINK:
        return Operand(Storage.FIXED, RETURN_ADDRESS, RETURN_ADDRESS)
    value = _field(encoding, name)
    if isinstance(value, Operand):
        return value
    code = number(value)
    if code is None:
        culprit = isinstance(value, Unknown) and value.culprit
        raise _Unreadable(f"`{culprit}` names no register" if culprit else "a register is computed")
    if not (register := register_of(code)):
        raise _Unreadable(f"there is no register {code}")
    return Operand(Storage.FIXED, register, value.name if isinstance(value, Named) else register)


def _encoding(value: Value) -> Encoding:
    if isinstance(value, Encoding):
        return value
    if (bits := number(value)) is not None:
        return Encoding(bits, {})
    culprit = isinstance(value, Unknown) and value.culprit
    raise _Unreadable(f"`{culprit}` is not defined" if culprit else "it is not made of enc_ fields")


def _completes(first: Value, second: Value) -> bool:
    """Whether an lwl and an lwr load all of one register between them."""
    if not isinstance(first, Encoding) or not isinstance(second, Encoding):
        return False
    offsets = {
        number(_field(it, "enc_op")): number(_field(it, IMMEDIATE)) for it in (first, second)
    }
    low = offsets.get(LWR)
    same = all(_field(first, name) == _field(second, name) for name in (RS, RT))
    return same and low is not None and offsets.get(LWL) == low + 3


@dataclass
class Body:
    """An atom's words, decoded where `evaluate` says what the names in them mean."""

    evaluate: Evaluator
    open_words: bool = False  # a bare parameter stands for a word that some caller will supply

    def decode(self, tokens: Sequence[Token]) -> tuple[tuple[Word, ...], tuple[int, ...]]:
        """The words, and the positions of the labels whose offsets serve as data."""
        self.labels: dict[str, int] = {}
        self.spelled: list[_Spelled] = []
        for part in split(tokens):
            self._gather(part)
        words = tuple(self._word(index) for index in range(len(self.spelled)))
        as_data = {
            self.labels[leaf.name]
            for word, spelled in zip(words, self.spelled, strict=True)
            for leaf in leaves(spelled.value)
            if isinstance(leaf, Label) and word.target is None and leaf.name in self.labels
        }
        return words, tuple(sorted(as_data))

    def _gather(self, part: Sequence[Token]) -> None:
        tokens: list[Token] = []
        origin, index = None, 0
        while index < len(part):
            token = part[index]
            if token.value == "atom_label":
                [label], index = names(part, index, 1)
                if label in self.labels:
                    raise InputError(token.location, f"the label `{label}` is defined twice")
                self.labels[label] = len(self.spelled) + bool(tokens)
                continue
            if token.origin:
                origin = token.origin
            else:
                tokens.append(token)
            index += 1
        if tokens:
            self.spelled.append(_Spelled(tokens, tokens[0].location, origin, self.evaluate(tokens)))

    def _word(self, index: int) -> Word:
        tokens, location, origin, value = self.spelled[index]
        word = Word(location, origin)
        if self.open_words and isinstance(value, Operand) and value.storage is Storage.SLOT:
            return word
        try:
            return self._instruction(word, index, _encoding(value))
        except _Unreadable as cause:
            fault = f"cannot read this word{word.via}: {cause}"
            if any(self.evaluate.symbols_in(tokens)):
                raise InputError(location, fault) from None
            return Word(location, origin, flow=Flow.UNKNOWN, fault=fault)

    def _instruction(self, word: Word, index: int, encoding: Encoding) -> Word:
        for name, value in encoding.fields.items():
            if name not in REGISTER_FIELDS and is_symbol(value):
                raise _Unreadable(f"`{value.name}` is used, but not as a register")
        form, opcode = _form(encoding), _constant(encoding, "enc_op")
        reads = [_operand(encoding, name) for name in form.reads]
        write = _operand(encoding, form.write) if form.write else None
        flow, target = form.flow, None
        if flow is Flow.BRANCH or isinstance(_field(encoding, IMMEDIATE), Label):
            target = None if flow is Flow.NEXT else self._target(encoding, index)
        if target is not None and flow is Flow.CALL:
            raise _Unreadable("a call to a label is not modelled")
        if target is not None and (opcode == 2 or (opcode == 4 and reads[0].cell == reads[1].cell)):
            flow = Flow.JUMP
        following = self.spelled[index + 1 : index + 2]
        if opcode in (LWL, LWR) and following and _completes(encoding, following[0].value):
            del reads[1]
        return replace(
            word,
            reads=tuple(operand for operand in reads if operand.cell != ZERO),
            write=write if write and write.cell != ZERO else None,
            delayed=form.delayed,
            partial=opcode in (LWL, LWR),
            flow=flow,
            target=target,
        )

    def _target(self, encoding: Encoding, index: int) -> int:
        offset = _field(encoding, IMMEDIATE)
        if isinstance(offset, Label):
            if offset.name not in self.labels:
                raise _Unreadable(f"this atom has no label `{offset.name}`")
            return self.labels[offset.name]
        if (words := number(offset)) is None:
            raise _Unreadable("the branch goes to neither a label nor a constant offset")
        target = index + 1 + ((words & 0xFFFF) ^ 0x8000) - 0x8000
        if not 0 <= target <= len(self.spelled):
            raise _Unreadable("the branch leaves the atom")
        return target
