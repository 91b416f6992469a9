// The rules of single operators, each on both sides of its limit.
#include "rules.hpp"

#include <limits>

using namespace test;

namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

struct lstm_case {
    shape input{1, 2, 3};
    float cell_scale = 0x1p-11F;
    int weight_zero = 0;
    kind values = data, hidden = values, bias{int32};
    i64 largest_bias = 9;
    int npu = u55_128;
    options allowed{.allow_inexact = every_operator};
};

names lstm(const lstm_case& given) {
    net n;
    list<int> inputs{n.input(given.values, given.input)};
    for (int i = 0; i < 8; ++i)
        inputs.add(n.random({int8, 0.01F, given.weight_zero}, {2, i < 4 ? given.input[2] : 2}, -1, 1));
    for (int i = 0; i < 4; ++i) inputs.add(n.constant<i64>(given.bias, {2}, {-9, i < 3 ? 9 : given.largest_bias}));
    for (const kind state : {given.hidden, kind{int16, given.cell_scale}})
        n.g.tensors[inputs[inputs.add(n.tensor(state, {given.input[0], 2}))]].is_state = true;
    n.apply(op::unidirectional_sequence_lstm{.hidden = {0.05F, -3}}, inputs, given.values);
    return broken(n, given.npu, given.allowed);
}

names svdf(kind times, kind state) {
    net n;
    const list<int> inputs{n.input(data, {1, 3}), n.random({int8, 0.01F}, {2, 3}, -1, 1),
                           n.random(times, {2, 4}, -1, 1), n.tensor(state, {1, 8})};
    n.g.tensors[inputs.back()].is_state = true;
    n.apply(op::svdf{}, inputs, other);
    return broken(n, no_npu);
}

struct detection_case {
    op::detection_postprocess op{.num_classes = 2};
    shape boxes{1, 6, 4}, scores{1, 6, 3}, anchors{6, 4};
    kind types[3]{data, legacy, wide}, result{};
    int outputs = 4;
};

net detection(const detection_case& given) {
    net n;
    list<int> outputs;
    for (int i = 0; i < given.outputs; ++i) outputs.add(n.tensor(given.result));
    n.apply_into(given.op,
                 {n.input(given.types[0], given.boxes), n.input(given.types[1], given.scores),
                  n.input(given.types[2], given.anchors)},
                 outputs);
    return n;
}

}  // namespace

TEST_CASE("elementwise operators") {
    CHECK(binary(op::add{}, {int32}, {int32}, {}) == none);
    CHECK(binary(op::add{activation::relu}, {int32}, {int32}, {}) == names{"npu_types"});
    CHECK(binary(op::add{}, {float32}, {float32}, {}) == names{"npu_types"});
    CHECK(binary(op::add{}, {float32}, {float32}, {}, no_npu) == none);
    CHECK(binary(op::add{}, data, data, other, u55_128, {2, 1}, {3}) == none);
    CHECK(binary(op::add{}, data, data, other, u55_128, {2, 2}, {3}) == names{"shapes"});
    CHECK(binary(op::div{}, {int32}, {int32}, {}) == names{"npu_types"});
    CHECK(binary(op::div{}, data, other, data) == none);
    CHECK(binary(op::div{}, legacy, legacy, legacy) == none);
    CHECK(binary(op::div{}, wide, wide, wide, no_npu) == names{"input_type"});
    CHECK(binary(op::floor_div{}, data, other, data, no_npu) == names{"input_type"});
    CHECK(binary(op::less{}, data, other, {}, no_npu) == none);
    CHECK(binary(op::less{}, data, {int8}, {}, no_npu) == names{"comparable"});
    CHECK(binary(op::less{}, data, legacy, {}, no_npu) == names{"comparable"});
    CHECK(binary(op::less{}, data, data, data, no_npu) == names{"result_type"});
}

TEST_CASE("functions of one tensor") {
    CHECK(unary(op::leaky_relu{-3}, data, {4}, other) == none);
    CHECK(unary(op::leaky_relu{infinity}, data, {4}, other) == names{"finite_alpha"});
    CHECK(unary(op::tanh{}, wide, {4}, {int16, 0x1p-15F}) == none);
    CHECK(unary(op::tanh{}, wide, {4}, {int16, 0x1p-14F}) == names{"int16_output"});
    CHECK(unary(op::tanh{}, {float32}, {4}) == names{"npu_types"});
    CHECK(unary(op::l2_normalization{}, data, {4}, {int8, 0x1p-7F, 0}, no_npu) == none);
    CHECK(unary(op::l2_normalization{}, data, {4}, {int8, 0x1p-7F, 1}, no_npu) == names{"l2_output"});
    CHECK(unary(op::quantize{}, data, {4}, wide) == none);
    CHECK(unary(op::quantize{}, data, {4}, {int64}) == names{"result_type"});
    CHECK(unary(op::dequantize{}, data, {4}, {int32}) == names{"result_type"});
    CHECK(unary(op::softmax{}, data, {4095}, {int16, 0x1p-16F, -32768}) == none);
    CHECK(unary(op::softmax{}, data, {4096}, {int16, 0x1p-16F, -32768}) == names{"softmax_length"});
}

TEST_CASE("one side of a change of scaling may be int32") {
    constexpr kind sums{int32, 1e-6F}, shifted{int32, 1e-6F, 1};
    CHECK(unary(op::quantize{}, data, {4}, sums) == none);
    CHECK(unary(op::quantize{}, sums, {4}, wide) == none);
    CHECK(unary(op::quantize{}, sums, {4}, sums) == names{"result_type"});
    CHECK(unary(op::quantize{}, {float32}, {4}, sums, no_npu) == names{"result_type", "int32_scaling"});
    CHECK(unary(op::quantize{}, data, {4}, {int32}) == names{"int32_scaling"});
    CHECK(unary(op::quantize{}, {int32, infinity}, {4}, data) == names{"int32_scaling"});
    CHECK(unary(op::quantize{}, shifted, {4}, data, no_npu) == none);
    CHECK(unary(op::quantize{}, shifted, {4}, data) == names{"int32_zero_point"});
    CHECK(unary(op::quantize{}, data, {4}, shifted) == names{"int32_zero_point"});
}

TEST_CASE("only floats are quantized with a scale for each channel") {
    for (const kind in : {kind{float32}, data}) {
        net n;
        n.per_axis(n.apply(op::quantize{}, {n.input(in, {2})}, {int8}), 0, {1, 2});
        CHECK(broken(n) == (in.type == float32 ? none : names{"per_tensor"}));
    }
}

TEST_CASE("reductions") {
    CHECK(unary(op::arg_max{{0}}, data, {128}, {int64}) == none);
    CHECK(unary(op::arg_max{{0}}, data, {129}) == names{"reduced_length"});
    CHECK(unary(op::arg_max{{0}}, wide, {4}) == names{"npu_types"});
    CHECK(unary(op::arg_max{{0}}, data, {4}, {int16}) == names{"result_type"});
    CHECK(unary(op::reduce_max{{0}}, data, {65536}) == none);
    CHECK(unary(op::reduce_max{{0}}, data, {65537}) == names{"reduced_length"});
    CHECK(unary(op::mean{{0, 1}}, data, {2048, 4096}, other) == none);
    CHECK(unary(op::mean{{0, 1}}, data, {2049, 4096}, other) == names{"reduced_length"});
    CHECK(unary(op::sum{{0}}, wide, {65536}, wide) == none);
    CHECK(unary(op::sum{{0}}, wide, {65537}, wide) == names{"reduced_length"});
}

TEST_CASE("products of matrices") {
    const auto product = [](const shape& a, const shape& b) {
        return binary(op::batch_matmul{}, data, data, other, u55_128, a, b);
    };
    CHECK(binary(op::batch_matmul{}, wide, data, wide, no_npu) == names{"second_type"});
    CHECK(binary(op::batch_matmul{}, wide, wide, wide, no_npu) == none);
    CHECK(binary(op::batch_matmul{}, wide, wide, wide) == names{"matmul_types"});
    CHECK(product({1, 32768}, {32768, 1}) == none);
    CHECK(product({1, 32769}, {32769, 1}) == names{"matmul_depth"});
    CHECK(product({65536, 1}, {1, 1}) == none);
    CHECK(product({65537, 1}, {1, 1}) == names{"matmul_size"});
    CHECK(product({16384, 1, 1}, {1, 1}) == none);
    CHECK(product({16385, 1, 1}, {1, 1}) == names{"matmul_size"});
}

TEST_CASE("resizing, gathering and transposed convolution") {
    CHECK(unary(op::resize_bilinear{{16, 4}}, data, {1, 2, 2, 1}) == none);
    CHECK(unary(op::resize_bilinear{{32, 4}}, data, {1, 2, 2, 1}) == none);
    CHECK(unary(op::resize_bilinear{.size = {32, 4}, .half_pixel_centers = true}, data, {1, 2, 2, 1}) ==
          names{"resize_factor"});
    CHECK(unary(op::resize_bilinear{{64, 4}}, data, {1, 2, 2, 1}) == names{"resize_factor"});
    CHECK(unary(op::resize_bilinear{{5, 4}}, data, {1, 2, 2, 1}) == names{"resize_factor"});

    for (const bool constant : {true, false}) {
        net n;
        n.apply(op::gather{},
                {n.input(data, {4}), constant ? n.constant({int32}, {2}, {3, 0}) : n.input({int32}, {2})});
        CHECK(broken(n) == (constant ? none : names{"constant_indices"}));
    }

    const auto transposed = [](pair_2d stride, int width) {
        net n;
        n.apply(op::transpose_conv{stride, stride}, {n.input(data, {1, 1, 1, 1}), n.weights({1, 1, width, 1})}, other);
        return broken(n);
    };
    CHECK(transposed({64, 64}, 128) == none);
    CHECK(transposed({64, 65}, 1) == names{"phases"});
    CHECK(transposed({1, 1}, 129) == names{"phases"});
}

TEST_CASE("LSTM") {
    CHECK(lstm({}) == none);
    CHECK(lstm({.allowed = {}}) == names{"exact_on_npu"});
    CHECK(lstm({.allowed = {.allow_cpu = every_operator}}) == none);
    CHECK(lstm({.weight_zero = 1}) == names{"lstm_operands"});
    for (const float scale : {0x1p-15F, 0x1p-9F}) CHECK(lstm({.cell_scale = scale}) == none);
    for (const float scale : {0x1p-16F, 0x1p-8F, 0x1.8p-11F})
        CHECK(lstm({.cell_scale = scale}) == names{"lstm_cell_scale"});
    CHECK(lstm({.input = {1, 1024, 1}}) == none);
    CHECK(lstm({.input = {1, 1025, 1}}) == names{"lstm_size"});
    CHECK(lstm({.input = {1, 1, 32768}}) == none);
    CHECK(lstm({.input = {1, 1, 32769}}) == names{"lstm_size"});
}

TEST_CASE("an LSTM on int16 data has int64 biases, and is exact on the NPU") {
    const auto breaks = [](lstm_case given) {
        given.values = wide;
        given.allowed = {};
        return lstm(given);
    };
    CHECK(breaks({.hidden = wide, .bias = {int64}}) == none);
    CHECK(breaks({.hidden = wide, .bias = {int32}}) == names{"lstm_operands"});
    CHECK(breaks({.hidden = data, .bias = {int64}}) == names{"lstm_operands"});
    CHECK(breaks({.hidden = {int16, 0.001F, 1}, .bias = {int64}}) == names{"lstm_operands"});
    CHECK(lstm({.bias = {int64}}) == names{"lstm_operands"});
    CHECK(breaks({.cell_scale = 0.5F, .hidden = wide, .bias = {int64}}) == none);
    CHECK(breaks({.cell_scale = 1, .hidden = wide, .bias = {int64}}) == names{"lstm_cell_scale"});
    const auto with_bias = [&](i64 value, int npu) {
        return breaks({.hidden = wide, .bias = {int64}, .largest_bias = value, .npu = npu});
    };
    CHECK(with_bias((i64{1} << 39) - 1, u55_128) == none);
    CHECK(with_bias(i64{1} << 39, u55_128) == names{"npu_bias_size"});
    CHECK(with_bias((i64{1} << 46) - 1, no_npu) == none);
    CHECK(with_bias(i64{1} << 46, no_npu) == names{"bias_size"});
}

TEST_CASE("the state of an SVDF has the type of its time weights") {
    constexpr kind narrow{int8, 0.01F};
    CHECK(svdf(wide, wide) == none);
    CHECK(svdf(narrow, data) == none);
    CHECK(svdf(narrow, wide) == names{"svdf_operands"});
    CHECK(svdf(wide, narrow) == names{"svdf_operands"});
    CHECK(svdf(data, narrow) == names{"svdf_operands"});
    CHECK(svdf(wide, {int16, 0.001F, 1}) == names{"svdf_operands"});
}

TEST_CASE("detection needs no permission for the CPU, and its outputs are inferred") {
    net n = detection({.op = {.max_detections = 3, .max_classes_per_detection = 2, .num_classes = 2}});
    CHECK(broken(n) == none);
    REQUIRE(validate<builtin_operators>(n.g).empty());
    const shape wanted[]{{1, 6, 4}, {1, 6}, {1, 6}, {1}};
    for (int i = 0; i < 4; ++i)
        CHECK((n.g.tensors[n.g.outputs[i]].shape == wanted[i] && n.g.tensors[n.g.outputs[i]].type == float32));
}

TEST_CASE("detection is validated") {
    const auto breaks = [](const detection_case& given) { return broken(detection(given)); };
    CHECK(breaks({.types = {{float32}, {float32}, {float32}}}) == none);
    CHECK(breaks({.types = {data, {int32}, data}}) == names{"detection_types"});
    CHECK(breaks({.types = {data, data, {int16, 1, 1}}}) == names{"symmetric_int16"});
    CHECK(breaks({.types = {data, {uint8}, data}}) == names{"has_scaling"});
    CHECK(breaks({.result = {int32}}) == names{"result_type"});
    CHECK(breaks({.outputs = 3}) == names{"arity"});
    CHECK(breaks({.outputs = 5}) == names{"arity"});
    CHECK(breaks({.boxes = {6, 4}}) == names{"shapes"});
    CHECK(breaks({.scores = {6, 3}}) == names{"shapes"});
    CHECK(breaks({.anchors = {1, 6, 4}}) == names{"shapes"});
    for (const int columns : {1, 2, 3, 4})
        CHECK(breaks({.scores = {1, 6, columns}}) == (columns / 2 == 1 ? none : names{"shapes"}));
    for (const float threshold : {1e-6F, 1.0F})
        CHECK(breaks({.op = {.nms_iou_threshold = threshold, .num_classes = 2}}) == none);
    for (const float threshold : {0.0F, 1.0000001F, std::numeric_limits<float>::quiet_NaN()})
        CHECK(breaks({.op = {.nms_iou_threshold = threshold, .num_classes = 2}}) == names{"iou_threshold"});
    CHECK(breaks({.op = {.num_classes = 2, .w_scale = 0}}) == names{"box_scales"});
}
