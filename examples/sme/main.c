/* Multiplies two matrices with @kernel of matmul.mlir, and compares with plain loops. */
#include <stdio.h>
#include <stdlib.h>

enum { M = 37, K = 9, N = 70 };
static float a[M][K], b[K][N], c[M][N];

/* MLIR passes a memref as two pointers, an offset, its sizes and its strides. */
#define MATRIX float *, float *, long, long, long, long, long
#define PASS(x, rows, columns) *x, *x, 0, rows, columns, columns, 1
void kernel(MATRIX, MATRIX, MATRIX);

/* GCC's runtime has this from version 14. It is reached only if the caller has live ZA. */
__attribute__((weak)) void __arm_tpidr2_save(void) { abort(); }

int main(void) {
  for (int k = 0; k < K; k++) {
    for (int i = 0; i < M; i++) a[i][k] = (i + 2 * k) % 5;
    for (int j = 0; j < N; j++) b[k][j] = (3 * k + j) % 7;
  }
  kernel(PASS(a, M, K), PASS(b, K, N), PASS(c, M, N));
  int wrong = 0;
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      float sum = 0;
      for (int k = 0; k < K; k++) sum += a[i][k] * b[k][j];
      wrong += sum != c[i][j];
    }
  printf("%d of %d elements are wrong\n", wrong, M * N);
  return wrong != 0;
}
