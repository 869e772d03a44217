/* Software AMX (palette 1), and a driver for `kernel(A, B, C, M, N, K)`. See emulator.py.
 *
 * amx_step() executes one machine instruction on tmm0-7, faulting where the architecture does.
 * The ref_*() functions give every x86_amx value a tile of its own, so need no allocation.
 *
 * Build without AVX and with -fno-builtin: amx_entry saves only the general and SSE registers,
 * so amx_step() must not reach libc unless it is about to exit.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_ROWS = 16, MAX_COLSB = 64, NUM_TMM = 8, NUM_EDGES = 4096, TRAP_EXIT = 70 };
/* In the order of OPERATIONS in emulator.py. */
enum {
  CONFIG, RELEASE, CALL, ZERO, LOAD, STORE,
  DPBSSD, DPBSUD, DPBUSD, DPBUUD, DPBF16PS, DPFP16PS, CMMIMFP16PS, CMMRLFP16PS, NUM_OPERATIONS
};

typedef struct {
  int rows, colsb;
  union {
    uint8_t u8[MAX_ROWS][MAX_COLSB];
    uint16_t u16[MAX_ROWS][MAX_COLSB / 2];
    uint32_t u32[MAX_ROWS][MAX_COLSB / 4];
    float f32[MAX_ROWS][MAX_COLSB / 4];
  };
} Tile;

static Tile tmm[NUM_TMM];
static int configured;
static long executed[NUM_OPERATIONS], edges[NUM_EDGES];

static _Noreturn void trap(const char *why) {
  printf("{\"trap\": \"%s\"}\n", why);
  exit(TRAP_EXIT);
}

static void clear(Tile *t) {
  for (int r = 0; r < MAX_ROWS; r++)
    for (int c = 0; c < MAX_COLSB / 4; c++) t->u32[r][c] = 0;
}

static void need_dwords(const Tile *t) {
  if (t->colsb % 4) trap("#UD: bytes per row not a multiple of 4");
}

static void load(Tile *t, const uint8_t *base, int64_t stride) {
  need_dwords(t);
  clear(t);
  for (int r = 0; r < t->rows; r++)
    for (int c = 0; c < t->colsb; c++) t->u8[r][c] = base[r * stride + c];
}

static void store(const Tile *t, uint8_t *base, int64_t stride) {
  need_dwords(t);
  for (int r = 0; r < t->rows; r++)
    for (int c = 0; c < t->colsb; c++) base[r * stride + c] = t->u8[r][c];
}

static float from_bits(uint32_t bits) {
  union { uint32_t u; float f; } v = {bits};
  return v.f;
}

/* Rounding and special values are not the hardware's, but are the same on both sides. */
static float widened(int op, uint32_t half) {
  if (op == DPBF16PS) return from_bits(half << 16);
  return from_bits((half & 0x8000) << 16 | (((half & 0x7fff) << 13) + (112 << 23)));
}

static float float_term(int op, const uint16_t *a, const uint16_t *b) {
  float a0 = widened(op, a[0]), a1 = widened(op, a[1]);
  float b0 = widened(op, b[0]), b1 = widened(op, b[1]);
  if (op == CMMIMFP16PS) return a0 * b1 + a1 * b0;
  return op == CMMRLFP16PS ? a0 * b0 - a1 * b1 : a0 * b0 + a1 * b1;
}

static int integer_term(int op, const uint8_t *a, const uint8_t *b) {
  int signed_a = op == DPBSSD || op == DPBSUD, signed_b = op == DPBSSD || op == DPBUSD, sum = 0;
  for (int i = 0; i < 4; i++)
    sum += (signed_a ? (int8_t)a[i] : a[i]) * (signed_b ? (int8_t)b[i] : b[i]);
  return sum;
}

static void dot(int op, Tile *c, const Tile *a, const Tile *b) {
  need_dwords(c), need_dwords(a), need_dwords(b);
  if (c->rows != a->rows || c->colsb != b->colsb || a->colsb != 4 * b->rows)
    trap("#UD: dot product operand shapes disagree");
  for (int m = 0; m < c->rows; m++)
    for (int k = 0; k < b->rows; k++)
      for (int n = 0; n < c->colsb / 4; n++)
        if (op >= DPBF16PS)
          c->f32[m][n] += float_term(op, &a->u16[m][2 * k], &b->u16[k][2 * n]);
        else
          c->u32[m][n] += integer_term(op, &a->u8[m][4 * k], &b->u8[k][4 * n]);
}

/* ---- Physical registers ---- */

static void configure(const uint8_t *block) {
  configured = block[0] != 0;
  if (!configured) return;
  if (block[0] != 1) trap("#GP: unknown palette");
  for (int i = 1; i < 64; i++)
    if ((i < 16 || (i >= 32 && i < 48) || i >= 56) && block[i]) trap("#GP: reserved byte set");
  for (int i = 0; i < NUM_TMM; i++) {
    Tile *t = &tmm[i];
    t->colsb = block[16 + 2 * i] | block[17 + 2 * i] << 8;
    t->rows = block[48 + i];
    if (t->rows > MAX_ROWS || t->colsb > MAX_COLSB) trap("#GP: shape too large");
    if (!t->rows != !t->colsb) trap("#GP: only one of rows and colsb is 0");
    clear(t);
  }
}

static Tile *reg(int n) {
  if (!configured) trap("#UD: no tile configuration");
  if (!tmm[n].rows) trap("#UD: tile not configured");
  return &tmm[n];
}

/* word: the operation, log2 of the index scale, then three tile numbers; 4 bits each. */
void amx_step(uint64_t word, uint8_t *address, int64_t index) {
  int op = word & 15, t0 = word >> 8 & 15, t1 = word >> 12 & 15, t2 = word >> 16 & 15;
  int64_t stride = index * (1 << (word >> 4 & 15));
  executed[op]++;
  switch (op) {
  case CONFIG: configure(address + stride); break;
  case RELEASE:
  case CALL: configured = 0; break; /* any callee may release the tiles */
  case ZERO: clear(reg(t0)); break;
  case LOAD: load(reg(t0), address, stride); break;
  case STORE: store(reg(t0), address, stride); break;
  default:
    if (t0 == t1 || t0 == t2 || t1 == t2) trap("#UD: dot product operands not distinct");
    dot(op, reg(t0), reg(t1), reg(t2));
  }
}

/* Takes amx_step's arguments on the stack, and keeps all but %rax, which the caller saves. */
__asm__(".text\n.globl amx_entry\namx_entry:\n"
        "push %rbp; mov %rsp, %rbp; pushfq\n"
        "push %rcx; push %rdx; push %rsi; push %rdi; push %r8; push %r9; push %r10; push %r11\n"
        "sub $512, %rsp; and $-64, %rsp; fxsave (%rsp)\n"
        "mov 16(%rbp), %rdi; mov 24(%rbp), %rsi; mov 40(%rbp), %rdx; call amx_step\n"
        "fxrstor (%rsp); lea -72(%rbp), %rsp\n"
        "pop %r11; pop %r10; pop %r9; pop %r8; pop %rdi; pop %rsi; pop %rdx; pop %rcx\n"
        "popfq; pop %rbp; ret\n");

/* ---- The reference. Tiles are never freed, so keep runs small. ---- */

/* The IR passes shapes as i16 with no extension, so the upper bits of each are arbitrary. */
static Tile *fresh(int wide_rows, int wide_colsb) {
  short rows = wide_rows, colsb = wide_colsb;
  if (rows < 1 || rows > MAX_ROWS || colsb < 1 || colsb > MAX_COLSB) trap("source: illegal shape");
  Tile *t = calloc(1, sizeof *t);
  if (!t) trap("out of memory");
  t->rows = rows, t->colsb = colsb;
  return t;
}

/* A tile that is read in another shape is cropped, or padded with zeros. */
static Tile *shaped(const Tile *t, int rows, int colsb) {
  Tile *copy = fresh(rows, colsb);
  load(copy, t->u8[0], MAX_COLSB);
  return copy;
}

Tile *ref_tilezero(int rows, int colsb) { return fresh(rows, colsb); }

Tile *ref_tileloadd64(int rows, int colsb, const uint8_t *base, int64_t stride) {
  Tile *t = fresh(rows, colsb);
  executed[LOAD]++;
  load(t, base, stride);
  return t;
}

Tile *ref_tileloaddt164(int rows, int colsb, const uint8_t *base, int64_t stride) {
  return ref_tileloadd64(rows, colsb, base, stride);
}

void ref_tilestored64(int rows, int colsb, uint8_t *base, int64_t stride, const Tile *t) {
  executed[STORE]++;
  store(shaped(t, rows, colsb), base, stride);
}

#define REF_DOT(name, op)                                                              \
  Tile *name(int m, int n, int k, const Tile *c, const Tile *a, const Tile *b) { \
    Tile *d = shaped(c, m, n);                                                         \
    dot(op, d, shaped(a, m, k), shaped(b, (short)k / 4, n));                                  \
    return d;                                                                          \
  }
REF_DOT(ref_tdpbssd, DPBSSD)
REF_DOT(ref_tdpbsud, DPBSUD)
REF_DOT(ref_tdpbusd, DPBUSD)
REF_DOT(ref_tdpbuud, DPBUUD)
REF_DOT(ref_tdpbf16ps, DPBF16PS)
REF_DOT(ref_tdpfp16ps, DPFP16PS)
REF_DOT(ref_tcmmimfp16ps, CMMIMFP16PS)
REF_DOT(ref_tcmmrlfp16ps, CMMRLFP16PS)

void *ref_data(Tile *t) { return t->u8; }

void ref_edge(int number) { edges[number % NUM_EDGES]++; }

/* ---- The driver ---- */

enum { BUFFER_BYTES = 1 << 20 };
static _Alignas(64) uint16_t buffers[3][BUFFER_BYTES / 2];

void kernel(const void *A, const void *B, void *C, int M, int N, int K);

/* The external function that kernels call. It changes 64 bytes of memory. */
void post(void *p) {
  for (int i = 0; i < 64; i += 2) ((uint8_t *)p)[i] ^= 0x15;
}

int main(int argc, char **argv) {
  if (argc != 4) return fprintf(stderr, "usage: %s M N K\n", argv[0]), 2;
  uint32_t seed = 1;
  for (int b = 0; b < 3; b++)
    for (int i = 0; i < BUFFER_BYTES / 2; i++) { /* finite as bf16 and as float */
      seed = seed * 1664525 + 1013904223;
      buffers[b][i] = (seed >> 16 & 0x81ff) | 0x3e00;
    }
  kernel(buffers[0], buffers[1], buffers[2], atoi(argv[1]), atoi(argv[2]), atoi(argv[3]));
  uint64_t hash = 0xcbf29ce484222325;
  for (int b = 0; b < 3; b++)
    for (int i = 0; i < BUFFER_BYTES / 2; i++) hash = (hash ^ buffers[b][i]) * 0x100000001b3;
  printf("{\"hash\": \"%016llx\", \"configurations\": %ld, \"loads\": %ld, \"stores\": %ld, "
         "\"released\": %s, \"edges\": [%ld",
         (unsigned long long)hash, executed[CONFIG], executed[LOAD], executed[STORE],
         configured ? "false" : "true", edges[0]);
  int used = NUM_EDGES;
  while (used && !edges[used - 1]) used--;
  for (int i = 1; i < used; i++) printf(", %ld", edges[i]);
  puts("]}");
}
