/* Calls @kernel of an MLIR file. The arguments and the memory come from standard input; the
   memory and the count of stack bytes moved go to standard output. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_WORDS = 96, MOST_BYTES = 1 << 26 };

static struct {
  int64_t bytes;
  struct { int64_t value, is_offset; } words[MOST_WORDS];
} header;
static _Alignas(64) char memory[MOST_BYTES];
int64_t stack_bytes;

/* No caller here has live ZA, and no callee commits a lazy save. */
void __arm_tpidr2_save(void) { abort(); }
void __arm_tpidr2_restore(void) { abort(); }

/* A callee that loses ZA, so that only what its caller stored survives. */
void scribble(void) { __asm__ volatile(".arch_extension sme\n zero {za}"); }

/* Every argument is one word, and a callee ignores those beyond its own. */
void kernel();
#define WORD(n) (header.words[n].value + (header.words[n].is_offset ? (intptr_t)memory : 0))
#define FOUR(n) WORD(n), WORD(n + 1), WORD(n + 2), WORD(n + 3)
#define SIXTEEN(n) FOUR(n), FOUR(n + 4), FOUR(n + 8), FOUR(n + 12)

int main(void) {
  if (!fread(&header, sizeof header, 1, stdin) || header.bytes > MOST_BYTES ||
      !fread(memory, header.bytes, 1, stdin))
    return 1;
  kernel(SIXTEEN(0), SIXTEEN(16), SIXTEEN(32), SIXTEEN(48), SIXTEEN(64), SIXTEEN(80));
  fwrite(memory, header.bytes, 1, stdout);
  fwrite(&stack_bytes, sizeof stack_bytes, 1, stdout);
}
