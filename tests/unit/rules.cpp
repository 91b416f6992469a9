// The rules of every operator and of those with weights or windows, each on both sides of its limit.
#include "rules.hpp"

#include <limits>

using namespace test;

namespace {

net conv(const shape& image, const shape& weights, const op::conv_2d& op = {}) {
    net n;
    n.apply(op, {n.input(data, image), n.random({int8, 0.01F}, weights, -1, 1)}, other);
    return n;
}

/// A dense layer whose weights and bias come from `operands(net)`.
names dense(kind in, auto operands, kind out = {}, int npu = u55_128) {
    net n;
    list<int> inputs{n.input(in, {1, 4})};
    inputs.append(operands(n));
    n.apply(op::fully_connected{}, inputs, out.type == unknown ? in : out);
    return broken(n, npu);
}

list<int> plain_weights(net& n) { return {n.weights({2, 4})}; }

}  // namespace

TEST_CASE("data has one type and one scaling") {
    CHECK(dense(data, plain_weights) == none);
    CHECK(dense({int32}, plain_weights) == names{"input_type"});
    CHECK(dense({float32}, plain_weights) == names{"float_weights"});
    CHECK(dense(data, plain_weights, legacy) == names{"one_type"});
    CHECK(dense(data, plain_weights, {int8}) == names{"has_scaling"});
    CHECK(dense(wide, plain_weights) == none);
    CHECK(dense({int16, 0.001F, 1}, plain_weights) == names{"symmetric_int16"});
    CHECK(dense(data, [](net& n) { return n.per_axis(0, 1, {1, 2, 3, 4}), plain_weights(n); }) == names{"per_tensor"});
}

TEST_CASE("scales are finite and positive, and zero points in range") {
    for (const float scale : {-1.0F, std::numeric_limits<float>::infinity(), std::numeric_limits<float>::quiet_NaN()}) {
        CHECK(dense({int8, scale}, plain_weights, data) == names{"quantization"});
        CHECK(dense(data, [&](net& n) { return list<int>{n.per_axis(n.weights({2, 4}), 0, {1, scale})}; }) ==
              names{"quantization"});
    }
    CHECK(dense(data, [](net& n) { return list<int>{n.per_axis(n.weights({2, 4}), 0, {1, 0})}; }) ==
          names{"quantization"});
    CHECK(dense({int8, 1, 127}, plain_weights) == none);
    CHECK(dense({int8, 1, 128}, plain_weights, data) == names{"quantization"});
}

TEST_CASE("weights are constant, and scaled along the output channels") {
    CHECK(dense(data, [](net& n) { return list<int>{n.input({int8, 1}, {2, 4})}; }) == none);  // a product of matrices
    CHECK(dense(data, [](net& n) { return list<int>{n.weights({2, 4}), n.input({int32}, {2})}; }) ==
          names{"constant_weights"});
    CHECK(dense(legacy, plain_weights) == names{"weight_type"});
    CHECK(dense(legacy, [](net& n) { return list<int>{n.random(legacy, {2, 4}, 0, 255)}; }) == none);
    CHECK(dense(data, [](net& n) { return list<int>{n.random({int8}, {2, 4}, 0, 1)}; }) == names{"weight_scaling"});
    CHECK(dense(data, [](net& n) { return list<int>{n.per_axis(n.weights({2, 4}), 0, {1, 2})}; }) == none);
    CHECK(dense(data, [](net& n) { return list<int>{n.per_axis(n.weights({2, 4}), 1, {1, 2, 3, 4})}; }) ==
          names{"weight_scaling"});
    CHECK(dense(data, [](net& n) { return list<int>{n.per_axis(n.weights({2, 4}), 0, {1, 2}, {0, 1})}; }) ==
          names{"symmetric_weights"});
    CHECK(dense(data, [](net& n) { return list<int>{n.random(data, {2, 4}, 0, 1)}; }) == none);  // one zero point
    CHECK(dense(data, [](net& n) { return list<int>{n.weights({2, 5})}; }) == names{"shapes"});
    CHECK(dense(data, [](net&) { return list<int>{}; }) == names{"arity"});
}

TEST_CASE("biases have a type and size that the target can hold") {
    const auto bias = [](i64 value) {
        return [value](net& n) { return list<int>{n.weights({2, 4}), n.constant<i64>({int64}, {2}, {0, value})}; };
    };
    const auto scaled = [](float scale) {
        return [scale](net& n) { return list<int>{n.weights({2, 4}), n.random({int32, scale}, {2}, 0, 9)}; };
    };
    CHECK(dense(data, scaled(0.0005F)) == none);
    CHECK(dense(data, scaled(0.00051F)) == names{"bias_scale"});
    CHECK(dense(data, bias(0)) == names{"bias_type"});
    CHECK(dense(wide, bias((i64{1} << 39) - 1)) == none);
    CHECK(dense(wide, bias(-(i64{1} << 39))) == none);
    CHECK(dense(wide, bias(i64{1} << 39)) == names{"npu_bias_size"});
    CHECK(dense(wide, bias((i64{1} << 46) - 1), {}, no_npu) == none);
    CHECK(dense(wide, bias(i64{1} << 46), {}, no_npu) == names{"bias_size"});
}

TEST_CASE("a window fits the NPU's registers") {
    CHECK(broken(conv({1, 64, 64, 1}, {1, 64, 64, 1})) == none);
    CHECK(broken(conv({1, 65, 1, 1}, {1, 65, 1, 1})) == names{"window_height"});
    CHECK(broken(conv({1, 64, 65, 1}, {1, 64, 65, 1})) == names{"window_area"});
    CHECK(broken(conv({1, 1, 300, 1}, {1, 1, 256, 1})) == none);
    CHECK(broken(conv({1, 1, 300, 1}, {1, 1, 257, 1})) == names{"padding"});
    CHECK(broken(conv({1, 1, 2, 1}, {1, 1, 2, 1}, {.dilation = {1, 5}})) == names{"padding"});
    CHECK(broken(conv({1, 1, 300, 1}, {1, 1, 200, 1}, {.padding = padding::valid, .zeros = {0, 0, 0, 128}})) == none);
    CHECK(broken(conv({1, 1, 300, 1}, {1, 1, 200, 1}, {.padding = padding::valid, .zeros = {0, 0, 0, 129}})) ==
          names{"padding"});
    CHECK(broken(conv({4096, 1, 1, 1}, {1, 1, 1, 1})) == none);
    CHECK(broken(conv({4097, 1, 1, 1}, {1, 1, 1, 1})) == names{"window_parts"});
    CHECK(unary(op::max_pool_2d{{256, 256}}, data, {1, 256, 256, 1}) == none);
    CHECK(unary(op::max_pool_2d{{257, 1}}, data, {1, 257, 1, 1}) == names{"window_height"});
    CHECK(unary(op::max_pool_2d{{256, 257}}, data, {1, 256, 257, 1}) == names{"window_area"});
    CHECK(unary(op::max_pool_2d{}, data, {1, 1, 1, 65536}) == none);
    CHECK(unary(op::max_pool_2d{}, data, {1, 1, 1, 65537}) == names{"depth"});
}

TEST_CASE("sums fit their accumulators") {
    const auto row = [](int length, int first) {
        net n;
        std::vector<int> weights(static_cast<std::size_t>(length), 127);
        weights[0] = first;
        n.apply(op::fully_connected{}, {n.input(data, {length}), n.constant({int8, 1}, {1, length}, weights)}, other);
        return broken(n);
    };
    CHECK(row(65536, -127) == none);
    CHECK(row(65536, -128) == names{"weight_sum"});
    CHECK(row(65537, 0) == names{"row_length"});
    CHECK(unary(op::average_pool_2d{{128, 256}}, wide, {1, 128, 256, 1}) == none);
    CHECK(unary(op::average_pool_2d{{129, 256}}, wide, {1, 129, 256, 1}) == names{"int16_average"});
    CHECK(unary(op::average_pool_2d{{1, 65534}}, wide, {1, 1, 65534, 1}, {}, no_npu) == none);
    CHECK(unary(op::average_pool_2d{{1, 65535}}, wide, {1, 1, 65535, 1}, {}, no_npu) == names{"window_sum"});
}

TEST_CASE("operators that fix or keep their scaling say so") {
    CHECK(unary(op::max_pool_2d{}, data, {1, 2, 2, 1}, data) == none);
    CHECK(unary(op::max_pool_2d{}, data, {1, 2, 2, 1}, other) == names{"keeps_scaling"});
    CHECK(unary(op::softmax{}, data, {4}) == none);
    CHECK(unary(op::softmax{}, data, {4}, {int8, 1.0F / 256, 0}) == names{"softmax_output"});
    CHECK(unary(op::softmax{0}, data, {4}) == names{"softmax_beta"});
}

TEST_CASE("an operator that the NPU cannot run is refused, unless it is allowed on the CPU") {
    net n = conv({1, 70, 4, 2}, {3, 65, 1, 2});
    n.apply(op::max_pool_2d{{2, 2}}, {n.g.outputs[0]});
    CHECK(refusal(n) ==
          "operator 0 (CONV_2D): the window must be at most 64 high, but it is 65\nto run on the CPU what the NPU "
          "cannot, "
          "allow it");
    CHECK(broken(n, u55_128, {.allow_cpu = {op::max_pool_2d{}}}) == names{"window_height"});
    CHECK(run(n, u55_128, {.allow_cpu = {op::conv_2d{}}}).size.cpu_operators == 1);
    run_everywhere(n, {}, {.allow_cpu = every_operator});
}
