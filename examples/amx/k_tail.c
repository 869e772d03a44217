// An int8 GEMM in 32 x 32 blocks, whose depth need not be a multiple of 64.
// llc-22 runs out of registers on it.
#include <immintrin.h>

static inline __attribute__((always_inline)) void step(__tile1024i c[4], const char *a,
                                                       const char *b, int N, int K, short bytes) {
  __tile1024i a0 = {16, bytes}, a1 = {16, bytes}, b0 = {bytes / 4, 64}, b1 = {bytes / 4, 64};
  __tile_loadd(&b0, b, N * 4);
  __tile_loadd(&b1, b + 64, N * 4);
  __tile_loadd(&a0, a, K);
  __tile_dpbssd(&c[0], a0, b0);
  __tile_dpbssd(&c[1], a0, b1);
  __tile_loadd(&a1, a + 16 * K, K);
  __tile_dpbssd(&c[2], a1, b0);
  __tile_dpbssd(&c[3], a1, b1);
}

// run: 64 64 544
// run: 32 32 128
void kernel(const char *A, const char *B, int *C, int M, int N, int K) {
  short rest = K % 64;
  for (int m = 0; m < M; m += 32) {
    for (int n = 0; n < N; n += 32) {
      __tile1024i c[4] = {{16, 64}, {16, 64}, {16, 64}, {16, 64}};
      for (int k = 0; k < K - rest; k += 64) step(c, A + m * K + k, B + k * N + n * 4, N, K, 64);
      if (rest) step(c, A + m * K + K - rest, B + (K - rest) * N + n * 4, N, K, rest);
      for (int i = 0; i < 4; i++)
        __tile_stored(C + (m + i / 2 * 16) * N + n + i % 2 * 16, N * 4, c[i]);
    }
  }
}
