"""What must be known of RISC-V's opcodes beyond what their operands show."""

import re
from functools import cache

from minspill.frontends.mir.statement import Statement

UNDEFINED = "IMPLICIT_DEF"
JUMP = "PseudoBR"


class _Opcodes:
    """A set of opcodes, given as patterns."""

    def __init__(self, patterns: str) -> None:
        self._match = cache(re.compile("|".join(patterns.split())).fullmatch)

    def __contains__(self, opcode: str) -> bool:
        return self._match(opcode) is not None


_ARITHMETIC = """
    (ADD|SLL|SRL|SRA|ROR)I?W? (SUB|MUL|ROL|CLZ|CTZ|CPOP)W? (DIV|REM)U?W? MULH(S?U)? SLTI?U?
    (AND|OR|XOR)[IN]? XNOR LUI (MIN|MAX)U? SH[123]ADD(_UW)? (ADD|SLLI)_UW B(SET|CLR|INV|EXT)I?
    SEXT_[BH] (ZEXT_H|REV8)_RV(32|64) ORC_B CZERO_(EQZ|NEZ) PACK[HW]? CLMUL[HR]?
    FMV_[HWDX]_[HWDX] FLI_[HSD] PseudoMov(Imm|Addr) COPY IMPLICIT_DEF
"""
_LOADS = "L[BHW]U? LD FL[HWD]"

# Their result depends on their operands alone.
PURE = _Opcodes(_ARITHMETIC + " FCVT_D_WU?")
LOADS = _Opcodes(_LOADS)
# No operand is tied, and each takes any register of its file. MIR does not show either fact.
UNCONSTRAINED = _Opcodes(
    f"""{_ARITHMETIC} {_LOADS} S[BHWD] FS[HWD] B(EQ|NE|LTU?|GEU?) AUIPC PseudoAddTPRel
    F(ADD|SUB|MUL|DIV|SQRT|MIN|MAX|N?MADD|N?MSUB|SGNJ[NX]?|EQ|LT|LE|CLASS)_[HSD]
    FCVT_([HSD]|[WL]U?)_([HSD]|[WL]U?) (AMO[A-Z]+|LR|SC)_[BHWD](_AQ)?(_?RL)?"""
)
INDIRECT_JUMPS = _Opcodes(r"PseudoBRIND\w*")
# Control never reaches the next block by falling through one.
BARRIERS = _Opcodes(r"PseudoBR PseudoBRIND\w* PseudoRET PseudoTAIL\w* PseudoJump [MS]RET")
# They are no code, and need no register.
MARKERS = _Opcodes(
    r"DBG_\w+ \w+_LABEL CFI_INSTRUCTION ADJCALLSTACK\w+ LIFETIME_\w+ PSEUDO_PROBE MEMBARRIER"
)
UNMODELLED = _Opcodes(
    r"""INLINEASM_BR STACKMAP PATCHPOINT STATEPOINT FAULTING_OP REG_SEQUENCE
    \w+_SUBREG SUBREG_TO_REG G_\w+"""
)


def is_terminator(statement: Statement) -> bool:
    return statement.opcode in BARRIERS or any(
        isinstance(operand, str) and operand.startswith("%bb.") for operand in statement.operands
    )


def call_mask(statement: Statement) -> str | None:
    for operand in statement.operands:
        if isinstance(operand, str) and operand.startswith(("csr_", "CustomRegMask")):
            return operand
    return None


def length(statement: Statement) -> int:
    """How many instructions a recomputable statement becomes."""
    return {UNDEFINED: 0, "PseudoMovAddr": 2, "PseudoMovImm": 2}.get(statement.opcode, 1)
