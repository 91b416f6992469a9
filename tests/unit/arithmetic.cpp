#include "support.hpp"

#include <npuq/backends/cpu/gates.hpp>
#include <npuq/quant/fixed_point.hpp>

#include <cmath>
#include <limits>

using namespace test;

TEST_CASE("a multiplier is the nearest with 31 significant bits") {
    CHECK(to_multiplier(0.5) == multiplier{1 << 30, 31});
    CHECK(to_multiplier(3.0) == multiplier{3 << 29, 29});
    CHECK(to_multiplier(-0.25) == multiplier{-(1 << 30), 32});
    CHECK(to_multiplier(1 - 1e-12) == multiplier{1 << 30, 30});
    CHECK(to_multiplier(0x1p-32).shift == 62);
    CHECK(to_multiplier(0x1p-33).value == 0);
    CHECK(to_multiplier(0.0).value == 0);
    for (int step = 0; step < 125; ++step) {
        const double factor = 1e-9 * std::pow(1.37, step);  // up to 1e8
        int exponent = 0;
        const double fraction = std::frexp(factor, &exponent);
        CHECK(to_multiplier(factor) == multiplier{static_cast<i32>(std::round(fraction * 0x1p31)), 31 - exponent});
    }
}

TEST_CASE("rescaling rounds twice: half up, then half away from zero") {
    const multiplier half = to_multiplier(0.5), quarter = to_multiplier(0.25);
    CHECK(rescale(3, half) == 2);
    CHECK(rescale(-3, half) == -1);
    CHECK(rescale(1, quarter) == 1);  // 1/4 becomes 1/2, and then 1
    CHECK(rescale(-2, quarter) == -1);
    CHECK(rescale(-1, quarter) == 0);
    CHECK(rescale_once(1, shorten(quarter)) == 0);
    CHECK(rescale_once(-2, shorten(quarter)) == 0);
}

TEST_CASE("rescaling is exact for 47-bit sums") {
    __extension__ using wide = __int128;
    std::mt19937_64 generator{1};
    for (int i = 0; i < 20000; ++i) {
        const i64 x = static_cast<i64>(generator()) >> (17 + i % 40);
        const multiplier m{static_cast<i32>(generator() >> 34 | 1 << 30), 16 + i % 47};
        const int first = min(m.shift, 31);
        const auto high = static_cast<i64>((wide{x} * m.value + (wide{1} << (first - 1))) >> first);
        REQUIRE(rescale(x, m) == shift_half_away(high, m.shift - first));
    }
}

TEST_CASE("quantizing rounds halves away from zero and saturates") {
    const scaling s{0.5F, 3};
    CHECK(s.quantize(0.25F, int8) == 4);
    CHECK(s.quantize(-0.25F, int8) == 2);
    CHECK(s.quantize(0.2499F, int8) == 3);
    CHECK(s.quantize(1e30F, int8) == 127);
    CHECK(s.quantize(-std::numeric_limits<float>::infinity(), uint8) == 0);
    CHECK(s.quantize(std::numeric_limits<float>::quiet_NaN(), int8) == 3);
    CHECK(range_after(activation::relu6, int8, s) == clamp_range{3, 15});
    CHECK(range_after(activation::relu_n1_to_1, int8, s) == clamp_range{1, 5});
}

TEST_CASE("the fixed-point exponential and reciprocal are close to the real ones") {
    for (int step = 0; step < 2000; ++step) {
        const i32 x = -step * 1'000'003, d = (1 << 30) + step * 530'003;
        REQUIRE(std::abs(fixed_point::exp_of_negative(x) / 0x1p31 - std::exp(x / 0x1p26)) < 1e-6);
        REQUIRE(std::abs(fixed_point::reciprocal(d) / 0x1p29 - 0x1p31 / d) < 1e-7);
    }
}

TEST_CASE("numbers and names become words") {
    CHECK(format(0.05F, ' ', -3, ' ', 1.0, ' ', 1e-9, ' ', 123456.7, ' ', 2.5e7).view() ==
          "0.05 -3 1 1e-9 123457 2.5e7");
    CHECK(format(std::numeric_limits<float>::infinity(), ' ', std::numeric_limits<i64>::min()).view() ==
          "infinity -9223372036854775808");
    const u8 name[] = "a\x1b[2J\n";
    CHECK(format(byte_view{name, 6}, shape{1, 2}).view() == "a?[2J?[1, 2]");
    CHECK(format(std::string(400, 'x')).view().ends_with("x..."));
}

TEST_CASE("the vector forms of the LSTM's sigmoid and tanh equal their definitions for every input") {
    using Isa = simd::portable;
    using functions = kernels::gate_functions<Isa>;
    const list<int> table = sigmoid_table(), pairs = kernels::sigmoid_pairs();
    int differences = 0;
    for (int x = -32768; x < 32768; ++x) {
        const auto halves = kernels::packed<Isa, i16>{} + static_cast<i16>(x);
        differences += functions::sigmoid(halves)[0] != gates::sigmoid(x) ? 1 : 0;
        for (int bits = 0; bits <= 6; ++bits)
            differences += functions::tanh(halves, bits)[0] != gates::tanh(x, bits) ? 1 : 0;
        for (const auto& [tanh, argument] : {std::pair{false, 3 * x}, {true, x}, {true, 3 * x}}) {
            const int ours = kernels::squash_words<Isa>(pairs.begin(), tanh, kernels::splat<Isa>(argument))[0];
            differences += ours != squash(table.begin(), tanh, argument) ? 1 : 0;
        }
    }
    CHECK(differences == 0);
}

TEST_CASE("a rounding shift is a multiplier") {
    for (const i64 x : {1 << 14, 3 << 14, (1 << 14) - 1, 32767 * 32768, (1 << 30) - (1 << 14)})
        for (const i64 sign : {-1, 1}) CHECK(rescale(sign * x, rounding_shift(15)) == shift_half_away(sign * x, 15));
}
