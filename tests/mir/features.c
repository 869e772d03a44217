/* One function for each thing that machine IR can throw at an allocator. */
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

#define APART __attribute__((noinline))

APART long opaque(long x) { __asm__ volatile("" : "+r"(x)); return x; }
APART double opaque_double(double x) { __asm__ volatile("" : "+f"(x)); return x; }
APART void escape(volatile void *p) { __asm__ volatile("" : : "r"(p) : "memory"); }

APART long three(long a, long b, long c) { return a * 100 + b * 10 + c; }
APART long rotated(long a, long b, long c) { return three(b, c, a); }
APART double halves(double a, float b, double c) { return a + b / 2 + c / 4; }
APART double swapped(double a, float b, double c) { return halves(c, b, a); }
APART long indirect(long (*f)(long, long, long), long a, long b) { return f(b, a, b); }

APART long on_stack(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j) {
    long sum = 0;
    for (long n = 0; n < a; n++)
        sum += opaque(n * b + c) * d + e * opaque(f) + g * h + i * opaque(j + n);
    return sum + i + j;
}

APART long variadic(int count, ...) {
    va_list rest;
    va_start(rest, count);
    long sum = 0;
    while (count--)
        sum = opaque(sum * 3) + va_arg(rest, long) + (long)va_arg(rest, double);
    va_end(rest);
    return sum;
}

APART long table(const char *program, long a, long b) {
    for (long c = 1;; program++)
        switch (*program) {
        case 'a': a += b; /* fall through */
        case 'b': b ^= c; break;
        case 'c': c = opaque(a) + c; break;
        case 'd': { long t = a; a = b; b = t; } break;
        case 'e': continue;
        case 'f': a = three(c, a, b); break;
        default: return a + b * 7 + c;
        }
}

APART long threaded(const char *program, long a) {
    static void *const steps[] = {&&add, &&call, &&stop};
    long b = 3;
add: a += b; goto *steps[*program++ - '0'];
call: b = opaque(a) ^ b; goto *steps[*program++ - '0'];
stop: return a * b;
}

APART long assembly(long a, long b) {
    long early, tied = a;
    register long fixed __asm__("t3") = b;
    __asm__("li %0, 5\n add %0, %0, %2\n add %1, %1, %0\n add %1, %1, %3\n li t4, 0\n li s2, 0"
            : "=&r"(early), "+&r"(tied) : "r"(a), "r"(fixed) : "t4", "s2");
    return early * 1000 + tied + a + b;
}

APART long atomics(long n) {
    static _Atomic char small;
    static _Atomic long large;
    long expected = 0;
    atomic_fetch_add(&small, n);
    atomic_compare_exchange_strong(&large, &expected, n * 2);
    return small + large + expected + n;
}

APART long sized_and_aligned(int n, long a, long b) {
    _Alignas(64) long aligned[4] = {a, b};
    long sized[n];
    for (int i = 0; i < n; i++)
        sized[i] = opaque(a + i) * b;
    escape(aligned), escape(sized);
    return aligned[1] + sized[n - 1] + a + ((long)aligned & 63);
}

/* LLVM reaches the small objects from one base register. Odd and even numbers of saved registers
 * give both alignments of the frame. */
#define LARGE_FRAME(name, ...) APART long name(long k) { \
    volatile char a[3]; volatile long x = 1; _Alignas(16) volatile long y = 2; \
    volatile int w = 5; _Alignas(16) volatile long z = 3; volatile char far[5000]; \
    __asm__ volatile("" : : : __VA_ARGS__); \
    escape(far), escape(a); \
    x += k, y += k, z += k, w += k; \
    return peek(&x) * 1000 + peek(&y) * 100 + peek(&z) * 10 + w; }
APART long peek(volatile long *p) { return *p; }
LARGE_FRAME(large_frame_odd, "s5")
LARGE_FRAME(large_frame_even, "s5", "s6")

APART double floats(double x, int rounds) {
    double d[14];
    float f[6];
#pragma clang loop unroll(full)
    for (int i = 0; i < 14; i++) d[i] = x + i, f[i % 6] = x * i;
    while (rounds--) {
        x = opaque_double(x / 2);
#pragma clang loop unroll(full)
        for (int i = 0; i < 14; i++) d[i] = d[(i + 1) % 14] / 3 + x, f[i % 6] += d[i];
    }
    return d[0] + d[7] + f[0] + f[1] + f[2] + f[3] + f[4] + f[5];
}

APART long caller(void) { return __builtin_return_address(0) != __builtin_frame_address(0); }

_Thread_local long local = 4;

int main(void) {
    printf("%ld %g %ld\n", rotated(1, 2, 3), swapped(opaque_double(1), 2, 8), indirect(three, 4, 5));
    printf("%ld %ld\n", on_stack(3, 2, 3, 4, 5, 6, 7, 8, 9, 10), variadic(2, 1L, 2.0, 3L, 4.0));
    printf("%ld %ld\n", table("abcdefedcbaffa", 1, 2), threaded("0110102", 5));
    printf("%ld %ld %ld\n", assembly(3, 4), atomics(7), sized_and_aligned(5, 6, 7));
    printf("%ld %ld\n", large_frame_odd(1), large_frame_even(2));
    printf("%.9g %ld %ld\n", floats(1.5, 9), caller(), local += opaque(1));
    return 0;
}
