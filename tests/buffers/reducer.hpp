// A one-thread model of the calls that written plans make. Unsigned sums keep results exact.
#include <array>
#include <tuple>
#include <type_traits>

using std::make_tuple;
using Row = std::array<unsigned, 4>;
struct lowest {};
template <int N> constexpr int _c = N;
#define MIGRAPHX_LIFT(f) 0
inline int array_apply(auto) { return 0; }
inline int compose(int, int) { return 0; }

namespace op {
struct id { unsigned operator()(unsigned x) const { return x; } };
struct sum { unsigned operator()(unsigned x, unsigned y) const { return x + y; } };
struct max { unsigned operator()(unsigned x, unsigned y) const { return x < y ? y : x; } };
}

struct Reducer {
    auto inner(auto f) const {
        return [=](auto&&... rows) {
            if constexpr (std::is_void_v<decltype(f(rows[0]...))>) {
                for (int i = 0; i < 4; i++) f(rows[i]...);
            } else {
                Row result;
                for (int i = 0; i < 4; i++) result[i] = f(rows[i]...);
                return result;
            }
        };
    }
    auto lazy_inner(auto f) const { return inner(f); }
    auto reduce(auto combine, auto, auto) const {
        auto one = [=](const Row& x) { return combine(combine(x[0], x[1]), combine(x[2], x[3])); };
        return [=](const auto&... rows) {
            if constexpr (sizeof...(rows) == 1) return one(rows...);
            else return std::array{one(rows)...};
        };
    }
};

template <unsigned Seed>
constexpr auto mix = [](auto... operands) {
    unsigned hash = Seed;
    ((hash = (hash ^ hash >> 13 ^ operands) * 2654435761u), ...);
    return hash;
};
constexpr auto p0 = mix<1>;
constexpr auto p1 = mix<2>;
constexpr auto p2 = mix<3>;
constexpr auto p3 = mix<4>;
constexpr auto pointwise0 = mix<5>;
constexpr auto pointwise1 = mix<6>;
constexpr auto pointwise2 = mix<7>;
constexpr auto pointwise3 = mix<8>;
constexpr auto pointwise4 = mix<9>;
constexpr auto pointwise5 = mix<10>;
constexpr auto pointwise6 = mix<11>;
constexpr Reducer r;
constexpr Row x0{3, 1, 4, 15};
