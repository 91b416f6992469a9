// Corners that random models seldom reach. tests/oracle compares the ordinary cases with TFLite's reference kernels.
#include "support.hpp"

#include <random>

using namespace test;

namespace {

constexpr kind data{int8, 0.05F, -3}, result{int8, 0.4F, 5}, probability{int8, 1.0F / 256, -128};

}  // namespace

TEST_CASE("a dense layer gives the values worked out by hand") {
    net n;
    const int x = n.input({int8, 0.5F, 1}, {1, 3});
    const int w = n.per_axis(n.constant({int8}, {2, 3}, {1, 2, 3, -4, 0, 4}), 0, {1.0F, 0.25F});
    n.apply(op::fully_connected{}, {x, w, n.constant({int32}, {2}, {10, -20})}, {int8, 1.0F, -1});
    CHECK(values_in<i8>(run_everywhere(n, bytes_from<i8>({3, 1, -5}))) == std::vector<i8>{-4, -8});
}

TEST_CASE("convolutions of every tile shape agree on all targets") {
    for (const int width : {1, 2, 3, 4, 5, 6, 7, 8, 17})
        for (const int channels : {1, 9, 24, 48, 64, 130}) {
            net n;
            const int x =
                n.apply(op::conv_2d{}, {n.input(data, {1, 2, width, 3}), n.weights({channels, 2, 3, 3})}, result);
            const int y = n.apply(op::depthwise_conv_2d{.activation = activation::relu},
                                  {x, n.weights({1, 3, 3, channels})}, {int8, 1.0F, -128});
            n.apply(op::conv_2d{}, {y, n.weights({channels, 1, 1, channels})}, {int8, 8.0F, 0});
            run_everywhere(n);
        }
}

TEST_CASE("strides, dilations, groups and batches that the NPU lacks are split") {
    for (const op::conv_2d conv : {op::conv_2d{{4, 5}}, op::conv_2d{{4, 4}, {}, padding::valid},
                                   op::conv_2d{{}, {3, 4}}, op::conv_2d{{2, 3}, {6, 5}}})
        for (const int depth : {2, 6}) {
            net n;
            n.apply(conv, {n.input(data, {2, 19, 21, 6}), n.weights({12, 3, 4, depth})}, result);
            run_everywhere(n);
        }
}

TEST_CASE("huge biases and factors above 1 saturate as real numbers do") {
    for (const float scale : {1e-6F, 4e-4F, 9000.0F})
        for (const int bias : {(1 << 30) + 12345, 0x7fffff00, -0x7fffff00, 3}) {
            net n;
            const int x = n.input(data, {1, 4});
            n.apply(op::fully_connected{},
                    {x, n.constant({int8, 0.01F}, {1, 4}, {127, 127, 127, 127}), n.constant({int32}, {1}, {bias})},
                    {int8, scale});
            const double real = (bias + 4.0 * 127) * 0.05F * 0.01F / scale;
            CHECK(values_in<i8>(run_everywhere(n, bytes_from<i8>({-2, -2, -2, -2})))[0] ==
                  clamp(round_half_away(real), -128, 127));
        }
}

TEST_CASE("16-bit sums do not overflow") {
    net n;
    n.apply(op::fully_connected{}, {n.input({int16, 1.0F}, {1, 2000}), n.random({int8, 1.0F}, {1, 2000}, 127, 127)},
            {int16, 1e6F});
    CHECK(values_in<i16>(run_everywhere(n, bytes_from(std::vector<i16>(2000, 32767))))[0] == 8323);
}

TEST_CASE("a padded average divides by the inputs in its window, in the exact and the inexact form") {
    net n;
    n.apply(op::average_pool_2d{{3, 3}, {}, padding::same}, {n.input(data, {1, 1, 4, 1})});
    const bytes in = bytes_from<i8>({-1, -2, 7, 8});
    CHECK(values_in<i8>(run_everywhere(n, in)) == std::vector<i8>{-2, 1, 4, 8});
    run_everywhere(n, in, {.allow_inexact = {op::average_pool_2d{}}});
    CHECK(run(n, u55_128, {.allow_inexact = every_operator}).size.flash_bytes < run(n, u55_128).size.flash_bytes);
}

TEST_CASE("either or both operands of a sum may be broadcast") {
    for (const auto& [a, b] : {std::pair<shape, shape>{{3, 1, 9}, {4, 1}},
                               {{1}, {2, 3, 4, 5, 6}},
                               {{70000}, {70000}},
                               {{2, 1, 3, 1, 2, 1}, {2, 1, 3, 1, 2}}}) {
        net n;
        n.apply(op::add{}, {n.input(data, a), n.input({int8, 0.07F, 9}, b)}, {int8, 0.1F, 1});
        run_everywhere(n);
    }
}

TEST_CASE("a softmax over more classes than its sum has bits for gives the real-valued result") {
    net n;
    n.apply(op::softmax{}, {n.input({int8, 0.2F}, {2, 9000})}, probability);
    std::vector<i8> in(18000, -100), wanted(18000, -128);
    in[17000] = 100, wanted[17000] = 127;
    CHECK(values_in<i8>(run_everywhere(n, bytes_from(in))) == wanted);
}

TEST_CASE("a softmax of int16 with a coarse scale gives the real-valued result") {
    for (const float scale : {1.0F, 2.4F, 2.6F, 4.0F, 5.1F, 9.0F, 16.0F, 1000.0F, 1e9F}) {
        const std::vector<i16> values{0, 0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 32767, -32768};
        net n;
        n.apply(op::softmax{}, {n.input({int16, scale}, {7, 2})}, {int16, 1.0F / 32768});
        const std::vector<i16> shares = values_in<i16>(run_everywhere(n, bytes_from(values)));
        for (std::size_t i = 0; i < values.size(); i += 2) {
            CAPTURE(scale);
            CHECK(std::abs(shares[i + 1] - 32768 / (1 + std::exp(double{scale} * (values[i] - values[i + 1])))) < 4);
        }
    }
}

TEST_CASE("a softmax whose table has a value exactly on a tie agrees on all targets") {
    net n;
    const int x = n.input(data, {64, 3});
    n.apply(op::softmax{}, {x}, probability);
    const auto has_tie = [&] {
        const list<i32> table = op::softmax{}.exponentials({n.g, n.g.nodes[0]});
        return std::any_of(table.begin(), table.end(),
                           [](i32 value) { return value > 1 << 30 && value % (1 << 22) == 0; });
    };
    const int plain_bytes = run(n, u55_128).size.flash_bytes;
    for (n.g.tensors[x].quant.first.scale = 0.002F; !has_tie();) n.g.tensors[x].quant.first.scale += 1e-9F;
    CHECK(run(n, u55_128).size.flash_bytes > plain_bytes);
    run_everywhere(n);
}

TEST_CASE("a sum in one step equals the three roundings, for every pair of inputs") {
    std::vector<i8> pairs(2 << 16);
    for (std::size_t i = 0; i < 1 << 16; ++i)
        pairs[i] = static_cast<i8>(i), pairs[i + (1 << 16)] = static_cast<i8>(i >> 8);
    std::mt19937 generator;
    const auto scale = [&] {
        return generator() % 4 == 0 ? 0.0625F : std::uniform_real_distribution{0.004F, 0.2F}(generator);
    };
    for (int trial = 0; trial < 60; ++trial) {
        const kind a{int8, scale(), trial - 30}, b{int8, scale(), -128}, out{int8, scale() * 2, 100 - 3 * trial};
        net n;
        const list<int> inputs{n.input(a, {1 << 16}), n.input(b, {1 << 16})};
        trial % 2 == 0 ? n.apply(op::add{}, inputs, out) : n.apply(op::sub{}, inputs, out);
        const sum_scaling s = sum_scaling::of(int8, a.scale, b.scale, out.scale);
        std::vector<i8> wanted;
        for (std::size_t i = 0; i < 1 << 16; ++i) {
            const i64 x = rescale(i64{pairs[i] - a.zero_point} << 20, s.first),
                      y = rescale(i64{pairs[i + (1 << 16)] - b.zero_point} << 20, s.second);
            wanted.push_back(
                static_cast<i8>(clamp(rescale(trial % 2 == 0 ? x + y : x - y, s.result) + out.zero_point, -128, 127)));
        }
        CHECK(values_in<i8>(run(n, no_npu, {}, bytes_from(pairs)).outputs) == wanted);
    }
}

TEST_CASE("transposes, and joins and splits of short rows, agree on all targets") {
    for (const kind type : {data, kind{int16, 0.1F}})
        for (const shape& extents : {shape{2, 37, 19}, shape{1, 3, 70}, shape{3, 70, 5}, shape{1, 16, 32}}) {
            net n;
            const int turned = n.apply(op::transpose{{0, 2, 1}}, {n.input(type, extents)});
            const int thin = n.input({type.type, 0.07F}, {extents[0], extents[2], 1});
            n.apply(op::slice{{0, 0, 1}, {-1, -1, 3}}, {n.apply(op::concatenation{2}, {thin, turned}, type)});
            n.g.outputs.add(turned);
            run_everywhere(n, {}, {.allow_cpu = every_operator});
        }
}

TEST_CASE("one number of a window means both axes, and a pool's stride is its window unless it is given") {
    CHECK(op::conv_2d{.stride = 2, .dilation = 3}.stride == pair_2d{2, 2});
    CHECK(op::depthwise_conv_2d{.dilation = 3}.dilation == pair_2d{3, 3});
    CHECK(op::transpose_conv{.size = 8, .stride = 2}.size == pair_2d{8, 8});
    CHECK(op::resize_bilinear{.size = 8}.size == pair_2d{8, 8});
    CHECK(op::max_pool_2d{{2, 3}}.stride == pair_2d{2, 3});
    CHECK(op::average_pool_2d{.size = 3}.stride == pair_2d{3, 3});
    CHECK(op::max_pool_2d{.size = 3, .stride = 1}.stride == pair_2d{1, 1});
}

TEST_CASE("a step that names no kernel, or no variant of one, fails") {
    const auto ran = [](u32 kernel, int variant) {
        return static_cast<bool>(
            test::portable.run({.kernel = kernel, .variant = variant, .parameters = {}, .operands = {}}, {}));
    };
    CHECK(!ran(id_from("unknown"), 0));
    CHECK(!ran(id_of<kernels::convolution>, kernels::convolution::variants));
    CHECK(!ran(id_of<kernels::convolution>,
               kernels::convolution_variant{kernels::dot_form::whole_words, false}.number()));
}
