"""The emulator faults where the architecture does, so a run without a trap means something."""

from tests.amx.emulator import clang_ir

PROGRAM = """void post(void *);
void kernel(char *A, char *B, char *C, int M, int N, int K) {
  unsigned char cfg[64] = {1, [16] = 64, [18] = 64, [20] = 64, [22] = 32, [48] = 16, 16, 16, 16};
  switch (M) { %s }
}"""
CONFIGURE = "_tile_loadconfig(cfg);"
LOAD, STORE = "_tile_loadd(0, A, 64);", "_tile_stored(0, C, 64);"


def runs(emulator, bodies):
    cases = "".join(f"case {index}: {body} break;" for index, body in enumerate(bodies))
    program = emulator.compiled(clang_ir(PROGRAM % cases))
    return [program.run((index, 0, 0)) for index in range(len(bodies))]


def test_faults(emulator):
    faults = {
        "_tile_zero(0);": "no tile configuration",
        CONFIGURE + "_tile_zero(5);": "tile not configured",
        CONFIGURE + "_tile_release(); _tile_zero(0);": "no tile configuration",
        CONFIGURE + "post(C); _tile_zero(0);": "no tile configuration",
        CONFIGURE + "_tile_dpbssd(0, 3, 1);": "shapes disagree",
        "cfg[16] = 6;" + CONFIGURE + LOAD: "multiple of 4",
        "cfg[48] = 17;" + CONFIGURE: "too large",
        "cfg[48] = 0;" + CONFIGURE: "only one of",
        "cfg[63] = 1;" + CONFIGURE: "reserved",
    }
    for run, expected in zip(runs(emulator, faults), faults.values(), strict=True):
        assert expected in run.trap


def test_a_configuration_clears_the_tiles(emulator):
    bodies = ["__builtin_memset(C, 0, 1024);", CONFIGURE + LOAD + CONFIGURE + STORE]
    zeros, cleared, kept = runs(emulator, [*bodies, CONFIGURE + LOAD + STORE])
    assert zeros.hash == cleared.hash != kept.hash
    assert not kept.released


def test_a_dot_product_matches_scalar_code(emulator):
    scalar = """
      for (int m = 0; m < 16; m++) for (int n = 0; n < 16; n++) for (int k = 0; k < 64; k++)
      ((int *)C)[m * 16 + n] += (unsigned char)A[m * 64 + k] * B[k / 4 * 64 + n * 4 + k % 4];"""
    loads = "_tile_loadd(0, C, 64); _tile_loadd(1, A, 64); _tile_loadd(2, B, 64);"
    plain, tiled = runs(emulator, [scalar, CONFIGURE + loads + "_tile_dpbusd(0, 1, 2);" + STORE])
    assert plain.hash == tiled.hash != ""
