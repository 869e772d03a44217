"""Small MIR files, typed by hand."""

from textwrap import dedent, indent

from minspill.frontends.mir import TARGET
from minspill.ir.options import Options
from tests.support import ROOT

EXAMPLES = ROOT / "examples" / "mir"
CALL = "PseudoCALL target-flags(riscv-call) @f, csr_ilp32d_lp64d, implicit-def dead $x1"
RETURN = "bb.0:\n  PseudoRET"


def text(body, *, header="", attributes="", triple="riscv64-unknown-linux-gnu", abi="lp64d"):
    return f"""--- |
  target triple = "{triple}"
  define void @f() #0 {{ ret void }}
  attributes #0 = {{ nounwind {attributes} }}
  !llvm.module.flags = !{{!0}}
  !0 = !{{i32 1, !"target-abi", !"{abi}"}}
...
---
name: f
tracksRegLiveness: true
{header}
body: |
{indent(dedent(body).strip(), "  ")}
...
"""


def saved(folder, body, **fields):
    path = folder / "f.mir"
    path.write_text(text(body, **fields))
    return path


def read(folder, body, **fields):
    return TARGET.read(saved(folder, body, **fields), Options())


def function(folder, body, **fields):
    source = read(folder, body, **fields)
    assert not source.refusals
    return source.problems[0]
