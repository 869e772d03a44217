/* More values are live in the loop than there are registers to keep across its call. */
#include <stdint.h>
#include <stdio.h>

__attribute__((noinline)) static void report(int round, uint64_t sample) {
    printf("round %d: %016llx\n", round, (unsigned long long)sample);
}

#define ROTATE(x, n) ((x) << (n) | (x) >> (64 - (n)))
#define STIR(a, b, c, d) (a += b, d = ROTATE(d ^ a, 32), c += d, b = ROTATE(b ^ c, 25))

__attribute__((noinline)) void mix(uint64_t state[16], int rounds) {
    uint64_t a = state[0], b = state[1], c = state[2], d = state[3];
    uint64_t e = state[4], f = state[5], g = state[6], h = state[7];
    uint64_t i = state[8], j = state[9], k = state[10], l = state[11];
    uint64_t m = state[12], n = state[13], o = state[14], p = state[15];
    for (int round = 0; round < rounds; round++) {
        STIR(a, e, i, m), STIR(b, f, j, n), STIR(c, g, k, o), STIR(d, h, l, p);
        STIR(a, f, k, p), STIR(b, g, l, m), STIR(c, h, i, n), STIR(d, e, j, o);
        if (__builtin_expect(round % 256 == 255, 0))
            report(round, a);
    }
    state[0] = a ^ e ^ i ^ m, state[1] = b ^ f ^ j ^ n;
    state[2] = c ^ g ^ k ^ o, state[3] = d ^ h ^ l ^ p;
}

int main(void) {
    uint64_t state[16] = {1, 2, 3};
    mix(state, 1000);
    report(1000, state[0] + state[1] + state[2] + state[3]);
    return 0;
}
