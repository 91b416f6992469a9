// Where scalings meet: equality, requantizing, and inference.
#include "rules.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

using namespace test;

namespace {

/// The real values of the tensors in the bytes of one run.
std::vector<std::vector<double>> reals_in(const net& n, const list<int>& tensors, const bytes& raw) {
    std::vector<std::vector<double>> all;
    const std::byte* next = raw.data();
    for (const int index : tensors) {
        const tensor_info& t = n.g.tensors[index];
        all.emplace_back();
        with_storage(t.type, [&]<class T>(T value) {
            for (int i = 0; i < t.elements(); ++i, next += sizeof(T)) {
                std::memcpy(&value, next, sizeof(T));
                all.back().push_back((static_cast<double>(value) - t.zero_point()) * t.scale());
            }
        });
    }
    return all;
}

/// On every target, each output is within `steps` of what `wanted(inputs, position)` gives in real numbers.
void check_real_values(net n, double steps, auto wanted) {
    const bytes inputs = n.some_inputs(1), outputs = run_everywhere(n, inputs, {.allow_cpu = every_operator});
    REQUIRE(validate<builtin_operators>(n.g).empty());
    const tensor_info& out = n.g.tensors[n.g.outputs[0]];
    const auto from = reals_in(n, n.g.inputs, inputs);
    const std::vector<double> got = reals_in(n, n.g.outputs, outputs)[0];
    const auto real = [&](i64 stored) { return static_cast<double>(stored - out.zero_point()) * out.scale(); };
    double worst = 0;
    for (std::size_t i = 0; i < got.size(); ++i)
        worst = std::max(worst, std::abs(got[i] - std::clamp(wanted(from, i), real(range_of(out.type).low),
                                                             real(range_of(out.type).high))));
    CHECK(worst <= steps * out.scale());
}

constexpr kind with_scale(kind k, float factor) { return {k.type, k.scale * factor, k.zero_point}; }

}  // namespace

TEST_CASE_TEMPLATE("a maximum or minimum is on the NPU only if all three scale equally", Op, op::maximum, op::minimum) {
    for (const kind same : {data, legacy, wide}) {
        CHECK(binary(Op{}, same, same, same) == none);
        for (const kind differs : {with_scale(same, 1.0000001F), kind{same.type, same.scale, same.zero_point + 1}})
            for (int odd = 0; odd < 3; ++odd) {
                const auto pick = [&](int i) { return i == odd ? differs : same; };
                CHECK(binary(Op{}, pick(0), pick(1), pick(2)) == names{"same_scaling"});
                CHECK(binary(Op{}, pick(0), pick(1), pick(2), no_npu) == none);
            }
    }
    CHECK(binary(Op{}, {int8}, {int8}, {int8}) == names{"same_scaling"});
    CHECK(binary(Op{}, data, {int8}, data) == names{"has_scaling"});
    CHECK(binary(Op{}, data, data, data, u55_128, {2, 2}, {3}) == names{"shapes"});
    CHECK(binary(Op{}, data, legacy, data) == names{"one_type"});
}

TEST_CASE_TEMPLATE("a maximum or minimum of unequal scalings is that of the real values", Op, op::maximum,
                   op::minimum) {
    for (const kind base : {data, legacy, wide})
        for (int odd = 0; odd < 3; ++odd) {
            const auto pick = [&](int i) {
                return i == odd ? kind{base.type, base.scale * 1.7F, base.zero_point / 2} : base;
            };
            net n;
            n.apply(Op{}, {n.input(pick(0), {7, 30}), n.input(pick(1), {30})}, pick(2));
            check_real_values(n, 0.5001, [](const auto& in, std::size_t i) {
                return std::same_as<Op, op::maximum> ? std::max(in[0][i], in[1][i % 30])
                                                     : std::min(in[0][i], in[1][i % 30]);
            });
        }
}

TEST_CASE("a concatenation requantizes whichever inputs differ from its output") {
    for (const kind base : {data, legacy, wide})
        for (const int axis : {0, 1, -1})
            for (const unsigned differing : {0b0000U, 0b0001U, 0b0110U, 0b1000U, 0b1111U}) {
                net n;
                const shape part{3, 4, 5};
                list<int> inputs;
                for (unsigned i = 0; i < 4; ++i)
                    inputs.add(n.input(
                        (differing >> i & 1) != 0
                            ? kind{base.type, base.scale * (0.4F + 0.45F * static_cast<float>(i)), base.zero_point / 2}
                            : base,
                        part));
                n.apply(op::concatenation{axis}, inputs, base);
                CHECK(broken(n) == none);
                const auto run = static_cast<std::size_t>(part.product(part.axis(axis), 3));
                check_real_values(n, differing == 0 ? 1e-9 : 0.501, [&](const auto& in, std::size_t i) {
                    return in[i / run % 4][i / run / 4 * run + i % run];
                });
            }
}

TEST_CASE("concatenating results that scale as the output does costs nothing") {
    const auto size = [](bool joined, float factor) {
        net n;
        const int x = n.input(data, {1, 4, 4, 16});
        n.g.outputs = {n.apply(op::abs{}, {x}, data), n.apply(op::neg{}, {x}, with_scale(data, factor))};
        if (joined) n.apply(op::concatenation{1}, list<int>{n.g.outputs}, data);
        return run(n, u55_128).size.flash_bytes;
    };
    CHECK(size(true, 1) == size(false, 1));
    CHECK(size(true, 2) > size(false, 2));
}

TEST_CASE("operators whose TFLite kernels are wrong or missing give real values") {
    const auto check = [](const auto& op, double steps, auto wanted) {
        net n;
        n.apply(op, {n.input(data, {40, 5})}, {int8, 0.11F, 7});
        check_real_values(n, steps, [&](const auto& in, std::size_t i) { return wanted(in[0], i); });
    };
    check(op::neg{}, 0.76, [](const auto& x, std::size_t i) { return -x[i]; });
    check(op::elu{}, 0.501, [](const auto& x, std::size_t i) { return x[i] < 0 ? std::expm1(x[i]) : x[i]; });
    check(op::sum{{1}}, 0.76,
          [](const auto& x, std::size_t i) { return std::accumulate(&x[5 * i], &x[5 * i] + 5, 0.0); });
}

TEST_CASE("an operator waits for an operand that a later one computes") {
    net n;
    const int x = n.input(data, {2, 6}), early = n.tensor({});
    const int late = n.apply(op::reshape{{3, 4}}, {early});
    n.apply_into(op::relu{}, {x}, {early});
    n.g.outputs = {late};
    run_everywhere(n);
    REQUIRE(validate<builtin_operators>(n.g).empty());
    CHECK(n.g.tensors[late].shape == shape{3, 4});
    CHECK(scale_equally(n.g.tensors[late], n.g.tensors[x]));
}

TEST_CASE("a scaling that is given later reaches back through operators that keep it") {
    net n;
    const int sum = n.apply(op::add{}, {n.input(data, {4}), n.input(other, {4})});
    CHECK(refusal(n).starts_with(
        "operator 0 (ADD): 8- and 16-bit data must have a scale and a zero point, but output 0 has none\n"));
    n.apply(op::reshape{{2, 2}}, {sum}, other);
    REQUIRE(validate<builtin_operators>(n.g).empty());
    CHECK(n.g.tensors[sum].quant.first == scaling{other.scale, other.zero_point});
}

TEST_CASE("what stays unknown is named") {
    net n;
    const int first = n.tensor(data), second = n.apply(op::relu{}, {first});
    n.apply_into(op::relu{}, {second}, {first});
    CHECK(broken(n) == names{"known_operands", "known_operands"});
    CHECK(refusal(n).find("tensor 0 stays unknown") != std::string::npos);
}

TEST_CASE("the axis of a quantization matters only if it has several scales") {
    for (const bool quantizes : {true, false}) {
        const auto convert = [&](int axis, const std::vector<float>& scales, const std::vector<i64>& zero_points = {}) {
            net n;
            const int in = n.input(quantizes ? kind{float32} : kind{int8}, {2, 3});
            const int out = quantizes ? n.apply(op::quantize{}, {in}, {int8}) : n.apply(op::dequantize{}, {in});
            n.per_axis(quantizes ? out : in, axis, scales, zero_points);
            return n;
        };
        for (const int axis : {-9, 0, 1, 9}) CHECK(broken(convert(axis, {2})) == none);
        for (const int axis : {-3, 2}) CHECK(broken(convert(axis, {1, 2, 4})) == names{"quantization"});
        CHECK(broken(convert(0, {1, 2, 4})) == names{"quantization"});
        for (const int axis : {1, -1}) {
            const bytes reals = bytes_from<float>({4, 4, 4, -8, -8, -8}), stored = bytes_from<i8>({4, 3, 3, -8, -3, 0});
            CHECK(run_everywhere(convert(axis, {1, 2, 4}, {0, 1, 2}), quantizes ? reals : stored) ==
                  (quantizes ? stored : reals));
        }
    }
}

TEST_CASE("no rule is asked of a graph whose tensors have two sources") {
    net n;
    const int result = n.apply(op::relu{}, {n.input(data, {4})});
    n.apply_into(op::softmax{}, {}, {result});
    CHECK(broken(n) == names{"one_source"});
}

TEST_CASE("a negative half rounds away from zero, also onto the lowest value") {
    net n;
    n.apply(op::fully_connected{},
            {n.input({int8, 1}, {1, 1}), n.constant({int8, 1}, {32, 1}, std::vector<int>(32, 1))}, {int8, 4, -127});
    CHECK(values_in<i8>(run_everywhere(n, bytes_from<i8>({-2}))) == std::vector<i8>(32, -128));
}

TEST_CASE("where TFLite multiplies two scales as floats, so does npuq") {
    constexpr float input = 0.1F, weight = 0.3F;
    const multiplier in_float = to_multiplier(input * weight), in_double = to_multiplier(double{input} * weight);
    REQUIRE(in_float != in_double);
    CHECK(channel_scaling{input, weight, 1, channel_scaling::product::in_float}.multiplier_of(0, {}) == in_float);
    CHECK(channel_scaling{input, weight, 1}.multiplier_of(0, {}) == in_double);
}

TEST_CASE("a reshape to huge negative extents is refused") {
    net n;
    n.apply(op::reshape{{-2000000000, 2000000000, 2000000000, 48}}, {n.input(data, {4})});
    CHECK(broken(n) == names{"shapes"});
}
