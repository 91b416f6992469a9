// Cascades, rewrites and the cycle estimate. tests/oracle runs random graphs under random limits.
#include "rules.hpp"

#include <npuq/estimate.hpp>

#include <algorithm>

using namespace test;

namespace {

constexpr options small{.optimise = goal::size};

int conv(net& n, int x, const shape& weights, int stride = 1, padding mode = padding::same) {
    return n.apply(op::conv_2d{{stride, stride}, {}, mode}, {x, n.random({int8, 0.003F}, weights, -127, 127)}, data);
}

/// Residual blocks, a join and strides, with windows and heights that depend on the seed.
net branching(unsigned seed) {
    std::mt19937 generator{seed};
    const auto between = [&](int low, int high) { return std::uniform_int_distribution{low, high}(generator); };
    net n;
    int x = n.input(data, {1, between(40, 70), between(5, 12), 16});
    for (int block = 0; block < 3; ++block) {
        const int wide = conv(n, x, {48, between(1, 4), 1, 16});
        const int mixed = n.apply(op::depthwise_conv_2d{.dilation = {between(1, 2), 1}},
                                  {wide, n.weights({1, between(1, 5), 3, 48})}, data);
        const int branch = conv(n, n.apply(op::tanh{}, {mixed}), {16, 1, 1, 48});
        x = between(0, 1) == 0 ? conv(n, n.apply(op::add{}, {x, branch}, data), {16, between(1, 3), 1, 16},
                                      between(1, 2), padding::valid)
                               : conv(n,
                                      n.apply(op::concatenation{3},
                                              {branch, n.apply(op::max_pool_2d{{3, 3}, {}, padding::same}, {x})}),
                                      {16, 2, 2, 32});
    }
    return n;
}

i64 cycles_of(const net& n, const options& chosen = {}) {
    i64 cycles = 0;
    const auto estimate = [&](const job& work) {
        cycles += estimate_cycles(work.payload, {ethosu::configurations[u55_128], chosen.memory, chosen.timings});
        return status{};
    };
    run_with(portable, n.g, u55_128, chosen, {estimate}, n.some_inputs(1));
    return cycles;
}

}  // namespace

TEST_CASE("cascades through branches give the same outputs at every limit") {
    for (unsigned seed = 0; seed < 25; ++seed) {
        CAPTURE(seed);
        const net n = branching(seed);
        const int fewest = run(n, u55_128, small).size.sram_bytes, most = run(n, u55_128).size.sram_bytes;
        CHECK(fewest < most / 2);
        const bytes wanted = run_everywhere(n, {}, small);
        for (const int limit : {fewest, fewest + (most - fewest) / 5, (fewest + most) / 2}) {
            const outcome got = run(n, u55_128, {.sram_limit = limit}, n.some_inputs());
            CHECK(got.size.sram_bytes <= limit);
            CHECK(got.outputs == wanted);
        }
    }
}

TEST_CASE("a result takes the rows of its input, unless the inputs are to be kept") {
    net n;
    conv(n, n.input(data, {1, 64, 16, 16}), {16, 3, 3, 16});
    CHECK(run(n, u55_128, small).size.sram_bytes < 64 * 256 * 5 / 4);
    CHECK(run(n, u55_128, {.optimise = goal::size, .keep_inputs = true}).size.sram_bytes == 2 * 64 * 256);
    run_everywhere(n, {}, small);
}

TEST_CASE("conversion to and from float works in place") {
    net from_bytes, to_floats;
    from_bytes.apply(op::quantize{}, {from_bytes.apply(op::cast{}, {from_bytes.input({uint8}, {1003})}, {float32})},
                     other);
    to_floats.apply(op::dequantize{}, {to_floats.input(wide, {1003})});
    for (net* n : {&from_bytes, &to_floats}) {
        CHECK(run(*n).size.sram_bytes < 1003 * 4 + 64);
        const bytes inputs = n->some_inputs(1);
        CHECK(run_everywhere(*n, inputs, {.allow_cpu = every_operator}) ==
              run(*n, no_npu, {.keep_inputs = true}, inputs).outputs);
    }
}

TEST_CASE("an activation joins the operation before it") {
    net n;
    const int sum = conv(n, n.input(data, {1, 32, 32, 16}), {16, 1, 1, 16});
    n.apply(op::logistic{}, {sum});
    const i64 fused = cycles_of(n);
    const bytes inputs = n.some_inputs(1), first = run_everywhere(n, inputs);
    n.g.outputs.add(sum);
    const bytes both = run_everywhere(n, inputs);
    CHECK(fused < cycles_of(n) * 3 / 4);
    CHECK(std::ranges::equal(first, std::span{both}.first(first.size())));
}

TEST_CASE("an activation stays apart from operations that write a part twice") {
    net n;
    n.apply(op::hard_swish{}, {n.apply(op::resize_nearest_neighbor{{4, 16}}, {n.input(data, {1, 1, 4, 8})})}, data);
    run_everywhere(n);
}

TEST_CASE("convolutions on the CPU overwrite their input") {
    net n;
    const int mixed =
        n.apply(op::depthwise_conv_2d{}, {n.input(data, {1, 40, 12, 24}), n.weights({1, 3, 3, 24})}, data);
    conv(n, conv(n, mixed, {48, 1, 1, 24}), {16, 3, 3, 48}, 2);
    CHECK(run(n, no_npu, small).size.sram_bytes < 40 * 12 * 48 * 5 / 4);
    CHECK(run_everywhere(n, {}, small) == run_everywhere(n));
}

TEST_CASE("a chain of functions is one table, and so is x times a function of x") {
    for (const kind type : {data, legacy}) {
        net n;
        const int x = n.input(type, {1, 32, 32, 16}), gate = n.apply(op::logistic{}, {x});
        const int swish = n.apply(op::mul{activation::relu6}, {gate, x}, type);
        n.apply(op::leaky_relu{0.3F}, {n.apply(op::tanh{}, {swish})}, type);
        const bytes inputs = n.some_inputs(1), merged = run_everywhere(n, inputs);
        CHECK(cycles_of(n) < 32 * 32 * 16 + 2000);
        n.g.outputs.append(list<int>{gate, swish, swish + 1});
        const bytes apart = run_everywhere(n, inputs);
        CHECK(std::ranges::equal(merged, std::span{apart}.first(merged.size())));
    }
}

TEST_CASE("shallow images with a stride fill the multipliers") {
    for (const int depth : {1, 2, 3, 4})
        for (const int stride : {2, 3})
            for (const int size : {2, 3, 4, 5, 7})
                for (const padding mode : {padding::same, padding::valid}) {
                    net n;
                    conv(n, n.input(data, {1, 9, 18, depth}), {8, size, size, depth}, stride, mode);
                    run_everywhere(n);
                }
    net even, odd;
    conv(even, even.input(data, {1, 96, 96, 3}), {32, 3, 3, 3}, 2);
    conv(odd, odd.input(data, {1, 96, 95, 3}), {32, 3, 3, 3}, 2);
    CHECK(cycles_of(even) < cycles_of(odd) * 7 / 8);
}

TEST_CASE("size mode finishes one branch before it starts the next") {
    net n;
    const int x = n.input(data, {1, 1, 16, 16});
    list<int> branches;
    for (int i = 0; i < 4; ++i) branches.add(conv(n, x, {256, 1, 1, 16}));
    for (int& branch : branches) branch = conv(n, branch, {16, 1, 1, 256});
    n.apply(op::concatenation{3}, branches);
    CHECK(run(n, no_npu, small).size.sram_bytes < run(n).size.sram_bytes / 2);
    CHECK(run_everywhere(n, {}, small) == run_everywhere(n));
}

TEST_CASE("a flash limit and the timings are checked") {
    const net n = branching(0);
    CHECK(broken(n, u55_128, {.timings = {.external = {0}}}) == names{"timings"});
    const int needed = run(n, u55_128).size.flash_bytes;
    CHECK(broken(n, u55_128, {.flash_limit = needed}) == none);
    CHECK(broken(n, u55_128, {.flash_limit = needed - 1}) == names{"flash_limit"});
}

TEST_CASE("the estimate follows whichever of the multipliers and the flash is the limit") {
    net deep, dense;
    conv(deep, deep.input(data, {1, 32, 32, 32}), {32, 3, 3, 32});
    CHECK(static_cast<double>(cycles_of(deep)) == doctest::Approx(32 * 32 * 32 * 9 * 32 / 128.0 + 5000).epsilon(0.06));

    dense.apply(op::fully_connected{}, {dense.input(data, {1, 512}), dense.weights({256, 512})}, other);
    const double flash = run(dense, u55_128).size.flash_bytes;
    CHECK(static_cast<double>(cycles_of(dense)) == doctest::Approx(flash).epsilon(0.02));
    CHECK(static_cast<double>(cycles_of(dense, {.timings = {.external = {0.5F}}})) ==
          doctest::Approx(2 * flash).epsilon(0.02));
}

TEST_CASE("steps on the CPU form cascades too") {
    for (unsigned seed = 0; seed < 25; ++seed) {
        CAPTURE(seed);
        const net n = branching(seed);
        const bytes inputs = n.some_inputs(), wanted = run(n, no_npu, {}, inputs).outputs;
        const int fewest = run(n, no_npu, small).size.sram_bytes, most = run(n).size.sram_bytes;
        for (const int limit : {fewest, (fewest + most) / 2}) {
            const outcome got = run(n, no_npu, {.sram_limit = limit}, inputs);
            CHECK(got.size.sram_bytes <= limit);
            CHECK(got.outputs == wanted);
        }
    }
    net residual;
    const int x = residual.input(data, {1, 64, 16, 16});
    residual.apply(op::add{}, {x, conv(residual, conv(residual, x, {16, 3, 3, 16}), {16, 3, 3, 16})}, data);
    CHECK(run(residual, no_npu, small).size.sram_bytes < 64 * 256 * 3 / 2);
}

TEST_CASE("channels that the next layer ignores are dropped") {
    for (const kind type : {data, legacy}) {
        net n;
        const int zero = type.type == uint8 ? 120 : 0;
        const auto weights = [&](const shape& extents, int every) {
            std::vector<int> values(to_size(extents.elements()), zero);
            for (int i = 0; i < extents.elements(); ++i)
                if (i % extents.back() % every == 0) values[to_size(i)] += i * 37 % 101 - 50;
            return n.constant({type.type, 0.004F, zero}, extents, values);
        };
        const auto bias = [&](int channels) { return n.random({int32}, {channels}, -3000, 3000); };
        std::vector<float> scales(96);
        for (float scale = 0.002F; float& each : scales) each = scale *= 1.01F;
        const int first = weights({96, 1, 1, 8}, 1), second = weights({1, 3, 3, 96}, 1);
        if (type.type == int8) n.per_axis(first, 0, scales), n.per_axis(second, 3, scales);
        const int wide = n.apply(op::conv_2d{}, {n.input(type, {1, 9, 9, 8}), first, bias(96)}, type);
        const int mixed = n.apply(op::tanh{}, {n.apply(op::depthwise_conv_2d{}, {wide, second, bias(96)}, type)});
        const int next = n.apply(op::conv_2d{}, {mixed, weights({64, 2, 1, 96}, 5), bias(64)}, type);
        n.apply(op::fully_connected{}, {n.apply(op::max_pool_2d{.size = 2, .stride = 1}, {next}), weights({5, 64}, 7)},
                type);

        const bytes inputs = n.some_inputs(1), pruned = run_everywhere(n, inputs);
        const int flash = run(n).size.flash_bytes;
        n.g.outputs.append(list<int>{mixed, next});
        CHECK(flash < run(n).size.flash_bytes / 3);
        const bytes whole = run(n, no_npu, {}, inputs).outputs;
        CHECK(std::ranges::equal(pruned, std::span{whole}.first(pruned.size())));
    }
}

TEST_CASE("layers with equal weights store them once, and others do not") {
    for (const int target : {no_npu, u55_128}) {
        const auto flash_with = [&](int last) {
            net n;
            std::vector<int> values(64 * 64);
            for (int i = 0; int& value : values) value = i++ * 7919 % 255 - 127;
            const int x = n.apply(op::fully_connected{},
                                  {n.input(data, {1, 64}), n.constant({int8, 0.002F}, {64, 64}, values)}, data);
            values[4001] += last;
            n.apply(op::fully_connected{}, {x, n.constant({int8, 0.002F}, {64, 64}, values)}, data);
            run_everywhere(n);
            return run(n, target).size.flash_bytes;
        };
        CHECK(flash_with(0) < flash_with(1) * 0.6);
    }
}

TEST_CASE("PRELU is the larger of two lines, unless a slope is above 1") {
    const auto with_top_slope = [](int top) {
        net n;
        const int x = n.input(data, {1, 32, 32, 16});
        std::vector<int> slopes(16, -40);
        slopes[5] = top;
        n.apply(op::prelu{}, {x, n.constant({int8, 0.01F, -10}, {16}, slopes)}, {int8, 0.03F, -50});
        run_everywhere(n);
        return cycles_of(n);
    };
    CHECK(with_top_slope(80) < 32 * 32 * 16 * 2);
    CHECK(with_top_slope(100) < 32 * 32 * 16 * 3);
}

TEST_CASE("ARG_MAX along the depth takes a few cycles for each value") {
    for (const int depth : {2, 3, 21, 128}) {
        net n;
        n.apply(op::arg_max{{3}}, {n.input(data, {1, 40, 30, depth})}, {int32});
        run_everywhere(n);
        CHECK(cycles_of(n) < 40 * 30 * (3 * depth + 10));
    }
}

TEST_CASE("a resized image that only ARG_MAX reads is never whole") {
    net n;
    const int large = n.apply(op::resize_bilinear{{65, 65}, true}, {n.input(legacy, {1, 5, 5, 21})});
    n.apply(op::arg_max{{3}}, {large}, {int32});
    run_everywhere(n);
    CHECK(run(n, u55_128).size.sram_bytes < 65 * 65 * 21 * 2 / 3);
}

TEST_CASE("the mean of a large image sums its rows first") {
    for (const int width : {128, 129}) {
        net n;
        n.apply(op::mean{{1, 2}}, {n.input(legacy, {1, 24, width, 16})}, {uint8, 0.002F, 128});
        run_everywhere(n);
        run_everywhere(n, bytes(static_cast<std::size_t>(24 * width * 16), std::byte{255}));
        CHECK((cycles_of(n) < 24 * width * 16 / 2) == (width == 128));
    }
}

TEST_CASE("a large maximum pool works along one axis at a time") {
    net n;
    n.apply(op::max_pool_2d{{9, 9}, {}, padding::same}, {n.input(data, {1, 20, 20, 32})});
    run_everywhere(n);
    CHECK(cycles_of(n) < 20 * 20 * 32 * 81 / 4 / 3);
}

TEST_CASE("a wide kernel on a shallow image reads each of its rows as one pixel") {
    for (const int depth : {1, 2, 3})
        for (const int width : {4, 5, 12})
            for (const padding mode : {padding::same, padding::valid}) {
                net n;
                conv(n, n.input(data, {1, 30, 15, depth}), {96, 10, width, depth}, 1 + width % 3, mode);
                run_everywhere(n);
            }
    net n;
    conv(n, n.input(data, {1, 40, 40, 1}), {32, 4, 8, 1});
    CHECK(cycles_of(n) < 40 * 40 * 32);
}

TEST_CASE("arithmetic on floats works in place") {
    net n;
    const int a = n.apply(op::dequantize{}, {n.input(data, {4096})}, {float32});
    n.apply(op::mul{}, {a, n.apply(op::dequantize{}, {n.input(other, {4096})}, {float32})}, {float32});
    CHECK(run(n, no_npu, small).size.sram_bytes < 4096 * 10);
    const bytes inputs = n.some_inputs(1);
    CHECK(run(n, no_npu, small, inputs).outputs == run(n, no_npu, {.keep_inputs = true}, inputs).outputs);
}

TEST_CASE("with integer edges a model runs as if it had no conversions") {
    net plain, wrapped;
    plain.apply(op::tanh{}, {plain.input(data, {4096})});
    const int quantized = wrapped.apply(op::quantize{}, {wrapped.input({float32}, {4096})}, data);
    wrapped.apply(op::dequantize{}, {wrapped.apply(op::tanh{}, {quantized})}, {float32});
    const bytes inputs = plain.some_inputs(1);
    for (const int npu : {no_npu, u55_128})
        for (const bool caller_inputs : {false, true}) {
            const outcome wanted = run(plain, npu, {.caller_inputs = caller_inputs}, inputs);
            const outcome got = run(wrapped, npu, {.caller_inputs = caller_inputs, .integer_edges = true}, inputs);
            CHECK(got.outputs == wanted.outputs);
            CHECK(got.size.sram_bytes == wanted.size.sram_bytes);
            CHECK(got.size.cpu_operators == wanted.size.cpu_operators);
        }
}

TEST_CASE("a SOFTMAX of many rows keeps its temporaries small") {
    for (const int length : {16, 21}) {
        net n;
        n.apply(op::softmax{}, {n.input(data, {4001, length})});
        run_everywhere(n);
        CHECK(run(n, u55_128).size.sram_bytes < 4001 * length * 7 / 2);
        CHECK(cycles_of(n) < 4001 * length * 11);
    }
}

TEST_CASE("a SOFTMAX of two classes looks their difference up") {
    std::vector<u8> pairs;
    for (int value = 0; value < 256; ++value)
        for (const int partner : {0, 127, 128, 255})
            pairs.insert(pairs.end(), {static_cast<u8>(value), static_cast<u8>(partner)});
    for (const element_type type : {int8, uint8})
        for (const float scale : {0.001F, 0.0146F, 0.03F, 0.11F, 0.9F, 7.0F}) {
            net n;
            n.apply(op::softmax{}, {n.input({type, scale, 9}, {1024, 2})});
            run_everywhere(n, bytes_from(pairs));
            CHECK(cycles_of(n) < 1024 * 20);
        }
}

TEST_CASE("an image of one column takes no longer than one of one row") {
    net column, row;
    conv(column, column.input(data, {1, 200, 1, 32}), {32, 9, 1, 32});
    conv(row, row.input(data, {1, 1, 200, 32}), {32, 1, 9, 32});
    CHECK(cycles_of(column) < cycles_of(row) * 21 / 20);
    run_everywhere(column);
    run_everywhere(column, {}, small);
}
