// Values that must survive a throw, beside others that are needed only if there is none.
#include <cstdio>

__attribute__((noinline)) long risky(long x) {
    if (x % 3 == 0)
        throw x;
    return x * 7;
}

struct Noted {
    long id;
    ~Noted() { std::printf("%ld ", id); }
};

__attribute__((noinline)) long guarded(long a, long b, long c, long d, double scale) {
    long sum = 0;
    for (long i = 1; i < 9; i++) {
        long before = a * i + b, other = c ^ sum;
        try {
            Noted noted{before};
            sum += risky(i) * d;
            before += risky(i + other) + c;
            scale *= 1.5;
        } catch (long thrown) {
            sum += thrown * before + other + (long)scale;
        }
        a += before & 7;
    }
    return sum + a;
}

int main(int argc, char **) { std::printf("%ld\n", guarded(argc, 2, 3, 4, 2.5)); }
