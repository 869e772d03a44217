"""What ordinary statements do to tiles: calls lose them, and writes may change their sources."""

import re

from minspill.frontends.amx.flow import Flow
from minspill.frontends.amx.intrinsics import LOADS, STORE
from minspill.frontends.amx.syntax import Module, Statement, value_of
from minspill.ir.walks import reachable

Objects = frozenset[str]  # allocas, globals and parameters that a pointer may be based on
ANYTHING = "?"

# Intrinsics that x86-64 never turns into a call. Any other may become one, as memcpy and exp do.
_INLINE = re.compile(
    r"@llvm\.(?:x86\.(?!tilerelease|ldtilecfg)|dbg\.|lifetime\.|invariant\.|masked\.|vector\."
    r"|experimental\.noalias\.|mem(?:cpy|set)\.inline\.|[us](?:add|sub|mul)\."
    r"|(?:assume|expect|prefetch|[us]m(?:in|ax)|[us]cmp|abs|ctpop|ct[lt]z|bswap|bitreverse|fsh[lr]"
    r"|fabs|copysign|sqrt|fmuladd|m(?:in|ax)(?:num|imum)|is\.fpclass|fpto[us]i\.sat|ptrmask"
    r"|stacksave|stackrestore|objectsize|pseudoprobe|sideeffect|donothing|fake\.use)\b)"
)
_DIVISIONS = ("sdiv", "udiv", "srem", "urem")
_FLOATING = ("fadd", "fsub", "fmul", "fdiv", "fcmp", "fpext", "fptrunc")
_CONVERSIONS = ("fptosi", "fptoui", "sitofp", "uitofp")
_DERIVING = ("getelementptr", "bitcast", "addrspacecast", "freeze", "phi", "select")
_READ_ONLY = re.compile(r"\bmemory\((?:(?:inaccessiblemem: \w+|(?:\w+: )?(?:none|read))(?:, )?)+\)")


class Effects:
    def __init__(self, module: Module, flow: Flow) -> None:
        self.module = module
        self.flow = flow
        self.parameters = flow.definition.parameters
        self.bases: dict[str, Objects] = {}
        self.frozen = self._untouched_restricted_parameters()

    def is_call(self, statement: Statement) -> bool:
        """Whether the machine code for it may call out, and so lose the tile state."""
        if statement.call is None:
            return self._needs_library(statement)
        if statement.call.callee == "asm":
            return bool(re.search(r"tmm|tile|call", statement.rest, re.IGNORECASE))
        return not _INLINE.match(statement.call.callee)

    def written(self, statement: Statement) -> Objects:
        """What it may write. Synchronisation counts as writing anything: other threads may."""
        opcode, call = statement.opcode, statement.call
        is_ordered = opcode in ("load", "store") and statement.rest.startswith(("atomic", "volat"))
        if is_ordered or opcode in ("fence", "atomicrmw", "cmpxchg", "va_arg"):
            return frozenset({ANYTHING})
        if opcode == "store":
            return self.objects(statement.fields[1] if len(statement.fields) > 1 else ANYTHING)
        if call is None or statement.is_debug or self._only_reads(call.callee):
            return frozenset()
        if call.callee.startswith(("@llvm.memcpy", "@llvm.memmove", "@llvm.memset")):
            return self.objects(call.arguments[0] if call.arguments else ANYTHING)
        if call.callee.startswith(("@llvm.lifetime.", "@llvm.masked.store", f"@llvm.x86.{STORE}")):
            pointers = (each for each in call.arguments if re.match(r"ptr\b|\S+\*", each))
            return self.objects(next(pointers, ANYTHING))
        return frozenset({ANYTHING})

    def objects(self, typed_pointer: str) -> Objects:
        pointer = value_of(typed_pointer)
        if pointer not in self.bases:
            sources = reachable([pointer], self._derived_from)
            found = (self._object(each) for each in sources if not self._derived_from(each))
            self.bases[pointer] = frozenset(found)
        return self.bases[pointer]

    def may_change(self, written: Objects, read: Objects) -> bool:
        return any(self._may_overlap(one, other) for one in written for other in read)

    def _may_overlap(self, written: str, read: str) -> bool:
        if read in self.frozen or re.match(r'[^"]*\bconstant ', self.module.globals.get(read, "")):
            return False
        if written == read or ANYTHING in (written, read):
            return True
        if written.startswith("@") and read.startswith("@"):
            return False
        return not (self._is_private(written) or self._is_private(read))

    def _is_private(self, name: str) -> bool:
        """An alloca or a `restrict` parameter, which no other parameter or global points into."""
        if name in self.parameters:
            return "noalias" in self.parameters[name].split()
        return name.startswith("%")

    def _derived_from(self, pointer: str) -> list[str]:
        statement = self.flow.producer(pointer)
        if statement is None or statement.opcode not in _DERIVING:
            return []
        if statement.opcode == "phi":
            return list(statement.incoming.values())
        if statement.opcode == "select":
            return list(map(value_of, statement.fields[1:]))
        if statement.opcode == "getelementptr":
            return list(map(value_of, statement.fields[1:2]))
        return [value_of(statement.rest.partition(" to ")[0].partition(",")[0])]

    def _object(self, pointer: str) -> str:
        statement = self.flow.producer(pointer)
        if pointer in self.parameters or (statement and statement.opcode == "alloca"):
            return pointer
        names = re.findall(r"@[-\w$.]+", pointer)
        if len(names) != 1 or "toint" in pointer or names[0] not in self.module.globals:
            return ANYTHING
        return ANYTHING if re.search(r"\balias\b", self.module.globals[names[0]]) else names[0]

    def _untouched_restricted_parameters(self) -> set[str]:
        """Those that are only read through. Nothing, not even a callee, may write their memory."""
        untouched = {name for name in self.parameters if self._is_private(name)}
        loads = tuple(f"@llvm.x86.{name}." for name in LOADS)
        for statement in self.flow.home if untouched else ():
            callee = statement.call.callee if statement.call else ""
            if statement.opcode in (*_DERIVING, "load", "icmp") or statement.is_debug:
                continue
            if not callee.startswith((*loads, "@llvm.prefetch")):
                for name in statement.locals:
                    untouched -= self.objects(name)
        return untouched

    def _only_reads(self, callee: str) -> bool:
        if callee.startswith(("@llvm.prefetch", "@llvm.assume")):
            return True
        signature = self.module.signatures.get(callee, "")
        groups = (self.module.numbered.get(each, "") for each in re.findall(r"#\d+", signature))
        return any(map(_READ_ONLY.search, (signature, *groups)))

    def _needs_library(self, statement: Statement) -> bool:
        opcode, rest = statement.opcode, statement.rest
        if opcode in _DIVISIONS:
            return bool(re.search(r"\bi\d{3}", rest))
        if opcode not in _FLOATING and opcode not in _CONVERSIONS:
            return opcode == "frem"
        if re.search(r"\b(fp128|i\d{3})", rest):
            return True
        narrow = re.search(r"\b(half|bfloat)\b", rest)
        if narrow is None or (narrow[1] == "bfloat" and opcode == "fpext"):
            return False
        feature = "+f16c" if narrow[1] == "half" else "+avx512bf16"
        groups = re.findall(r"#\d+", self.flow.definition.header)
        return not any(feature in self.module.numbered.get(each, "") for each in groups)
