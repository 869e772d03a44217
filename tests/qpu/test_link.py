"""`minspill link`."""

import struct

import pytest

from minspill.frontends.qpu.assembly import Header
from tests.face.running import run
from tests.qpu.modules import NOP, module

CODE = struct.pack("<6Q", *(0xE0020827_00000000 + n for n in range(6)))
KERNELS = [("first", 0b111, 2), ("second_kernel", 0b1, 1)]
MODULE = module(KERNELS, data=b"constants")


def link(folder, *, name="first", uniforms=5, qpus=12, buffer=0, more="", code=CODE, into=MODULE):
    (folder / "k.qasm").write_text(f"{Header(name, 6, uniforms, qpus, buffer)}\n{more}")
    (folder / "k.code").write_bytes(code)
    (folder / "stub.bin").write_bytes(into)
    files = (folder / name for name in ("k.qasm", "k.code", "stub.bin"))
    return run("link", *files, "-o", folder / "k.bin")


def word(data, index):
    return struct.unpack_from("<Q", data, 8 * index)[0]


def code_of(data, name):
    head = word(data, data.index(name.encode()) // 8 - 3)
    return data[8 * (head & 0xFFFFFF) :][: 8 * (head >> 24 & 0x3FFFFF)]


@pytest.mark.parametrize("buffer", [0, 1536])
def test_only_the_named_kernel_changes(tmp_path, buffer):
    done = link(tmp_path, buffer=buffer)
    data = (tmp_path / "k.bin").read_bytes()
    assert code_of(data, "first") == CODE
    assert code_of(data, "second_kernel") == struct.pack("<Q", NOP) * 4
    assert data[8 * (word(data, 1) >> 10 & 0xFFFF) :].startswith(b"constants")
    assert word(data, 2) >> 56 == 2 + bool(buffer)
    assert (b"minspill_buffer" in data, "1536 bytes" in done.out) == (bool(buffer),) * 2


def test_a_discarded_read_is_encoded_as_vc4c_does(tmp_path):
    link(tmp_path, code=struct.pack("<Q", 0x100009E7_15CE7D80) * 6)
    taking_the_mutex = struct.pack("<Q", 0x100209E7_15CE7D80)
    assert code_of((tmp_path / "k.bin").read_bytes(), "first") == taking_the_mutex * 6


def test_fewer_qpus_need_a_required_work_group_size(tmp_path):
    assert link(tmp_path, qpus=4, into=module(KERNELS, work_group=4)).code == 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"name": "third"}, "no kernel"),
        ({"uniforms": 6}, "uniforms"),
        ({"qpus": 4}, "12 QPUs"),
        ({"more": "# NOT RUNNABLE"}, "k.qasm:2"),
        ({"code": CODE[:-8]}, "6 instructions"),
        ({"into": b"text"}, "not a module"),
        ({"into": MODULE[:40]}, "cut short"),
        ({"into": MODULE[:-8]}, "cut short"),
    ],
)
def test_what_would_not_run_is_refused(tmp_path, change, cause):
    done = link(tmp_path, **change)
    assert (done.code, cause in done.err) == (2, True)
    assert not (tmp_path / "k.bin").exists()
