"""Solve a log, and run it beside its assembly."""

import re
from pathlib import Path

import minspill
from minspill.frontends.qpu import TARGET
from minspill.ir.files import read_text
from minspill.ir.options import Options
from tests.qpu.interpreter import Gpu
from tests.qpu.kernels import listing
from tests.qpu.programs import from_assembly, from_listing
from tests.support import ROOT

CORPUS = Path(__file__).parent / "corpus"
EXAMPLES = ROOT / "examples" / "qpu"
BUFFER = 0x7000_0000


def corpus(name):
    return CORPUS / f"{name}.log.gz"


def saved(folder, text, name="kernel.log"):
    path = folder / name
    path.write_text(text)
    return path


def allocate(log, folder, *, settings=None, **keywords):
    """The result, and its assembly."""
    output = folder / "kernel.qasm"
    report = minspill.solve(log, output=output, settings=settings or {}, **keywords)
    assert not report.failures, report.failures
    (result,) = report
    assert result.answer is not None, result.status
    return result, output.read_text()


def uniforms(log, qpu, qpus, groups, scalar):
    """The stream for one QPU: pointers far apart, and the same small value for every scalar."""
    known = {"local_sizes": 0x10100 + qpus, "local_ids": qpu, "work_dim": 1}
    known |= {f"max_group_id_{axis}": 1 for axis in "yz"}
    known |= dict.fromkeys(("num_groups_x", "max_group_id_x"), groups)
    known |= {f"global_offset_{axis}": 0 for axis in "xyz"}
    reads = [each.text for each in from_listing(log).operations if "register unif" in each.text]
    restart = re.search(r"register unif_addr = \S+ (\S+)", log)[1]
    words, first_of_loop = [], None
    for text in (text for text in reads if "register unif_addr" not in text):
        name = text.partition(" = ")[0].split()[-1]
        pointer = "*" in text.partition(" = ")[0]
        if name == restart:
            first_of_loop = len(words)
        word = known.get(name[1:], 0x100_0000 * (len(words) + 1) if pointer else scalar)
        words.append(0 if name == restart else word)
    return words, first_of_loop


def outputs(log, assembly=None, *, qpus=3, groups=2, scalar=3, word_at=None, seed=0):
    """The bytes that the listing stores, or those that its assembly does."""
    text = read_text(log)
    size = int(re.search(r"RAM buffer of (\d+)", assembly)[1]) if assembly else 0
    streams = []
    for qpu in range(qpus):
        words, at = uniforms(text, qpu, qpus, groups, scalar)
        streams.append(words[:at] + [BUFFER] * bool(size) + words[at:])
    program = from_assembly(assembly) if assembly else from_listing(text)
    buffer = range(BUFFER, BUFFER + size)
    return Gpu(program, streams, seed=seed, buffer=buffer, word_at=word_at).run()


def assert_same_outputs(log, assembly, **how):
    """The two runs differ in their order of QPUs, and in what unwritten registers hold."""
    expected = outputs(log, seed=1, **how)
    assert expected
    assert outputs(log, assembly, seed=2, **how) == expected


def read(log, **settings):
    return TARGET.read(log, Options(settings=settings))


def lowered(folder, body, **settings):
    return read(saved(folder, listing(body)), **settings).problems[0]
