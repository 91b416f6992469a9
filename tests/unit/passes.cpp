// Each pass by itself, on a small graph.
#include "rules.hpp"

#include <npuq/ops/validate.hpp>
#include <npuq/passes/drop_float_edges.hpp>
#include <npuq/passes/pipeline.hpp>

using namespace test;

namespace {

using operators = builtin_operators;

graph valid(const net& n) {
    graph g = n.g;
    REQUIRE(validate<operators>(g).empty());
    return g;
}

graph legalized(const net& n) {
    graph g = valid(n);
    passes::legalize<operators>(g);
    return g;
}

names nodes_of(const graph& g) {
    names all;
    for (const node& n : g.nodes) all.emplace_back(n.name);
    return all;
}

int conv(net& n, int x, int channels, int depth, int size = 1, padding mode = padding::same) {
    return n.apply(op::conv_2d{.padding = mode}, {x, n.weights({channels, size, size, depth})}, data);
}

}  // namespace

TEST_CASE("drop-unused keeps what an output needs") {
    net n;
    const int x = n.input(data, {4});
    n.apply(op::tanh{}, {n.apply(op::relu{}, {x})});
    n.apply(op::logistic{}, {x});
    graph g = valid(n);
    passes::drop_unused(g);
    CHECK(nodes_of(g) == names{"LOGISTIC"});
}

TEST_CASE("fold-padding gives a window a border that is smaller than its kernel") {
    for (const int border : {2, 3}) {
        net n;
        const int x = n.input(data, {1, 8, 8, 4});
        conv(n, n.apply(op::pad{{0, border, 0, 0}, {0, 0, 1, 0}}, {x}), 4, 4, 3, padding::valid);
        graph g = valid(n);
        passes::fold_padding<operators>(g);
        const borders zeros = g.nodes[1].attributes.as<op::conv_2d>().zeros;
        CHECK((g.nodes[1].inputs[0] == x) == (border < 3));
        CHECK(zeros.top == (border < 3 ? border : 0));
        CHECK(zeros.right == (border < 3 ? 1 : 0));
    }
}

TEST_CASE("fold-dequantize lets detection read quantized inputs") {
    net n;
    const int stored = n.input(data, {1, 6, 4}), floats = n.apply(op::dequantize{}, {stored}, {float32});
    const int other_floats = n.input({float32}, {1, 6, 3});
    n.apply(op::detection_postprocess{}, {floats, other_floats, other_floats});
    passes::fold_dequantize(n.g);
    CHECK(n.g.nodes[1].inputs == list<int>{stored, other_floats, other_floats});
}

TEST_CASE("shorten-state-copies reads state late and stores it early") {
    net n;
    const int state = n.tensor(data, {4}), x = n.input(data, {4});
    n.g.tensors[state].is_state = true;
    const int old = n.apply(op::read_variable{}, {state}, data), rectified = n.apply(op::relu{}, {x});
    const int sum = n.apply(op::add{}, {old, rectified}, data), result = n.apply(op::tanh{}, {sum});
    n.apply_into(op::assign_variable{}, {sum, state}, {});
    n.g.outputs = {result};
    graph g = valid(n);
    passes::shorten_state_copies(g);
    CHECK(nodes_of(g) == names{"RELU", "READ_VARIABLE", "ADD", "ASSIGN_VARIABLE", "TANH"});
}

TEST_CASE("order-for-memory finishes one branch before it starts the next") {
    net n;
    const int x = n.input(data, {1, 1, 8, 4}), first = conv(n, x, 64, 4), second = conv(n, x, 64, 4);
    const int first_end = conv(n, first, 4, 64), second_end = conv(n, second, 4, 64);
    n.apply(op::add{}, {first_end, second_end}, data);
    graph g = valid(n);
    passes::order_for_memory(g);
    CHECK(g.nodes[1].inputs[0] == g.nodes[0].outputs[0]);
    CHECK(g.nodes[3].inputs[0] == g.nodes[2].outputs[0]);
}

TEST_CASE("drop-dead-channels keeps whole granules of the channels that have weights") {
    net n;
    std::vector<int> weights(48);
    weights[3] = weights[40] = 7;
    const int wide_image = conv(n, n.input(data, {1, 2, 2, 4}), 48, 4);
    n.apply(op::conv_2d{}, {wide_image, n.constant({int8, 0.01F}, {1, 1, 1, 48}, weights)}, data);
    graph g = valid(n);
    passes::drop_dead_channels<operators>(g);
    CHECK(g.tensors[wide_image].shape.back() == 16);
    const byte_view kept = g.bytes(g.tensors[g.nodes[1].inputs[1]].data);
    CHECK(std::count(kept.data, kept.data + kept.size, 7) == 2);
}

TEST_CASE("legalize states the multipliers, and leaves floats and moves as they are") {
    net n;
    const int x = n.input({int8, 0.5F}, {4});
    const int product = n.apply(op::mul{activation::relu}, {x, x}, {int8, 1.0F, -5});
    n.apply(op::exp{}, {n.apply(op::dequantize{}, {n.apply(op::reshape{{2, 2}}, {n.apply(op::tanh{}, {product})})})});
    const graph g = legalized(n);
    CHECK(nodes_of(g) == names{"multiply", "lookup", "RESHAPE", "DEQUANTIZE", "EXP"});
    const auto multiply = g.nodes[0].attributes.as<integer::multiply>();
    CHECK((multiply.factor == to_multiplier(0.25)));
    CHECK((multiply.range == clamp_range{-5, 127}));
}

TEST_CASE("legalize requantizes after an operator that passes stored numbers on") {
    net n;
    n.apply(op::resize_bilinear{{4, 4}}, {n.input(data, {1, 2, 2, 1})}, other);
    CHECK(nodes_of(legalized(n)) == names{"RESIZE_BILINEAR", "lookup"});
}

TEST_CASE("merge-luts joins functions that nothing else reads") {
    net n;
    const int x = n.input(data, {4}), gate = n.apply(op::logistic{}, {x});
    n.apply(op::relu{}, {n.apply(op::mul{}, {x, gate}, data)}, other);
    graph g = legalized(n);
    passes::merge_luts(g, {false});
    CHECK(nodes_of(g) == names{"lookup"});
    CHECK(g.nodes[0].inputs == list<int>{x});

    n.g.outputs.add(gate);
    g = legalized(n);
    passes::merge_luts(g, {false});
    CHECK(nodes_of(g) == names{"lookup", "multiply", "rescale"});
}

TEST_CASE("fuse-activations moves clamps anywhere, and LUTs only where the back end takes them") {
    net n;
    const int clamped = n.apply(op::relu{}, {conv(n, n.input(data, {1, 2, 2, 4}), 4, 4)});
    const int result = n.apply(op::tanh{}, {n.apply(op::reshape{{16}}, {clamped})});
    for (const bool fuses_luts : {false, true}) {
        graph g = legalized(n);
        passes::fuse_activations(g, {fuses_luts});
        CHECK(nodes_of(g) ==
              (fuses_luts ? names{"convolution", "RESHAPE"} : names{"convolution", "RESHAPE", "lookup"}));
        CHECK(g.nodes[0].attributes.as<integer::convolution>().range.low == data.zero_point);
        CHECK(g.nodes[0].lut.entries.exists() == fuses_luts);
        CHECK(g.nodes.back().outputs[0] == result);
    }
    run_everywhere(n);
}

TEST_CASE("fuse-resize joins an ARG_MAX over the channels, if nothing else reads the image") {
    for (const int axis : {2, 3})
        for (const bool shared : {false, true}) {
            net n;
            const int large = n.apply(op::resize_bilinear{{8, 8}}, {n.input(data, {1, 2, 2, 5})});
            n.apply(op::arg_max{{axis}}, {large}, {int32});
            if (shared) n.g.outputs.add(large);
            graph g = legalized(n);
            passes::fuse_resize(g, {true});
            CHECK(nodes_of(g) ==
                  (axis == 3 && !shared ? names{"resized_arg_max"} : names{"RESIZE_BILINEAR", "reduce"}));
            run_everywhere(n);
        }
}

TEST_CASE("merge-luts takes arithmetic with numbers, on large tensors and where LUTs are fused") {
    for (const int length : {1023, 1024}) {
        net n;
        const int x = n.input(data, {length, 1}), three = n.constant(other, {1}, std::vector{12});
        const int gate =
            n.apply(op::minimum{}, {n.apply(op::sub{}, {three, x}, data), n.constant(data, {}, std::vector{90})});
        n.apply(op::add{}, {n.apply(op::mul{}, {gate, x}, other), n.apply(op::tanh{}, {x})}, other);
        for (const bool fuses_luts : {false, true}) {
            graph g = legalized(n);
            passes::merge_luts(g, {fuses_luts});
            CHECK(g.nodes.size() == (fuses_luts && length == 1024 ? 1 : 5));
        }
        run_everywhere(n);
    }
}

TEST_CASE("merge-luts makes a LUT of a sum with a number, if a convolution can end with that") {
    for (const int second : {7, 8}) {
        net n;
        const int x = conv(n, n.input(data, {1, 32, 16, 4}), 2, 4);
        n.apply(op::add{}, {x, n.constant(other, {2}, std::vector{7, second})}, other);
        graph g = legalized(n);
        passes::merge_luts(g, {true});
        CHECK(nodes_of(g) == names{"convolution", second == 7 ? "lookup" : "add"});
        run_everywhere(n);
    }
}

TEST_CASE("hoist-luts moves a LUT before a CONCATENATION only if every input takes it at no cost") {
    for (const kind second : {data, other}) {
        net n;
        const int scores = n.apply(op::reshape{{16}}, {conv(n, n.input(data, {1, 2, 2, 4}), 4, 4)});
        n.apply(op::logistic{}, {n.apply(op::concatenation{0}, {scores, n.input(second, {5})}, data)});
        graph g = legalized(n);
        passes::hoist_luts(g, {true});
        const bool requantizes = second.zero_point != data.zero_point;
        CHECK(g.nodes.back().is<op::concatenation>() == requantizes);
        CHECK(g.nodes[0].lut.entries.exists() == requantizes);
        run_everywhere(n);
    }
}

TEST_CASE("fold-sign-change lets a convolution read uint8, if no real value changes on the way") {
    for (const int zero_point : {0, 1}) {
        net n;
        conv(n, n.apply(op::quantize{}, {n.input(legacy, {1, 4, 4, 3})}, {int8, 0.05F, zero_point}), 4, 3, 3);
        graph g = legalized(n);
        passes::fold_sign_change(g, {true});
        CHECK(nodes_of(g) == (zero_point == 0 ? names{"convolution"} : names{"rescale", "convolution"}));
        run_everywhere(n);
    }
}

TEST_CASE("the lazy order computes a large tensor just before its reader") {
    net n;
    const int x = n.input(data, {1, 1, 8, 16}), early = conv(n, x, 64, 16);
    const int narrow = conv(n, conv(n, x, 8, 16), 1, 8);
    n.apply(op::add{}, {early, narrow}, data);
    const graph g = valid(n);
    CHECK(passes::lazy_order(g, g.producers()) == list<int>{1, 2, 0, 3});
}

TEST_CASE("integer edges replace only the floats that nothing else needs") {
    net n;
    const int sole = n.input({float32}, {64}), shared = n.input({float32}, {64});
    const int sum =
        n.apply(op::add{}, {n.apply(op::quantize{}, {sole}, data), n.apply(op::quantize{}, {shared}, data)}, other);
    const int result = n.apply(op::dequantize{}, {sum}, {float32}),
              read_again = n.apply(op::dequantize{}, {sum}, {float32});
    n.g.outputs = {result, read_again, n.apply(op::add{}, {read_again, shared}, {float32})};
    graph g = valid(n);
    passes::drop_float_edges(g);
    CHECK(g.tensors[sole].zero_point() == data.zero_point);
    CHECK(scale_equally(g.tensors[result], g.tensors[sum]));
    CHECK(g.tensors[shared].type == float32);
    CHECK(g.tensors[read_again].type == float32);
}
