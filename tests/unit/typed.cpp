// Quantization types, queries, typed layers and single kernels. tests/compile has what must not compile.
#include <npuq/npuq.hpp>
#include <npuq/simulator.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <string_view>

using namespace npuq;

namespace {

using Npu = ethos_u55<128>;
using Q = qint8<0.5F, 1>;
using Fine = qint8<0.25F, -1>;
using Row = tensor<Q, 1, 4>;

static_assert(quantize<Q>(1.25F).raw == 4 && quantize<Q>(-1.25F).raw == -2 && quantize<Q>(1e30F).raw == 127);
static_assert(dequantize(Q{4}) == 1.5F && requantize<Fine>(Q{4}).raw == 5 && requantize<Fine>(Q{127}).raw == 127);
static_assert(requantize<quint8<0.5F, 129>>(Q{-128}).raw == 0 && quantize<qint16<0.001F>>(-40).raw == -32768);
static_assert(std::equality_comparable<Q> && !std::equality_comparable_with<Q, Fine> && !std::convertible_to<Q, Fine>);
static_assert(same_scaling<Row, tensor_view<const Q, 2>> && !same_scaling<tensor<i8, 4>, tensor<i8, 4>>);

constexpr tensor<float, 2, 4> real_weights{{1.27F, 0, -0.5F, 0.1F, 0, 2.54F, 1, -1}};
constexpr auto weights = quantize<qint8_per_axis<0, weight_scales<0>(real_weights)>>(real_weights);
constexpr tensor<i32, 2> bias{{100, -50}};
static_assert(std::ranges::equal(weights.raw(), std::array{127, 0, -50, 10, 0, 127, 50, -50}));
static_assert(abs(dequantize(weights)[6] - 1) < 1e-6F);

// The channels of these weights have the scales 0.01 and 0.02, so with Q's 0.5 a step of a bias is 0.005 and 0.01.
constexpr tensor<float, 2> real_bias{{0.5F, -0.506F}};
constexpr auto scaled_bias = quantize_bias<Q>(real_bias, weights);
static_assert(quantize_weights<real_weights>() == weights);
static_assert(std::ranges::equal(quantize_weights<real_weights, 1>().raw(),
                                 std::array{127, 0, -64, 13, 0, 127, 127, -127}));
static_assert(std::ranges::equal(scaled_bias.raw(), std::array{100, -51}));
static_assert(quantize_bias<Q>(real_bias, tensor<Fine, 2, 4>{}) == tensor<qint32<0.125F>, 2>{{4, -4}});
static_assert(quantize_bias<qint16<0x1p-33F>>(real_bias, tensor<Fine, 2, 4>{}).raw()[0] == i64{1} << 34);
static_assert(std::same_as<qint8_covering<-1.0F, 126.5F>, qint8<0.5F, -126>>);
static_assert(std::same_as<qint8_covering<1.0F, 255.0F>, qint8<1.0F, -128>>);

using Weights = decltype(weights);
using Bias = decltype(scaled_bias);
static_assert(supported<Npu, op::fully_connected{}, tensor<Fine, 1, 2>(Row, Weights&, Bias&)>);
static_assert(broken_rules<Npu, op::fully_connected{}, tensor<Q, 1, 2>(tensor<Fine, 1, 4>, Weights&, Bias&)>.breaks(
    "bias_scale"));
static_assert(op::add::takes.inputs.low == 2 && op::conv_2d::takes.types.contains(element_type::int16));
static_assert(to_list(rules_of<Npu, op::maximum>).size() == to_list(rules_of<cpu, op::maximum>).size() + 2);
static_assert(supported<Npu, op::fully_connected{}, tensor<Fine, 1, 2>(Row, Weights&)>);
static_assert(!supported<Npu, op::fully_connected{}, tensor<Fine, 1, 3>(Row, Weights&)>);
static_assert(supported<Npu, op::split{.axis = 1}, outputs<tensor<Q, 1, 2>, tensor<Q, 1, 2>>(Row)>);
static_assert(broken_rules<Npu, op::maximum{}, Row(Row, Row)>.size() == 0);
static_assert(broken_rules<Npu, op::maximum{}, tensor<float, 2>(tensor<float, 2>, tensor<float, 2>)>.size() == 2);
static_assert(broken_rules<Npu, op::maximum{}, Row(Row, tensor<Fine, 4>)>.breaks("same_scaling"));

constexpr auto x = input<Row>;
constexpr auto dense = layer<op::fully_connected{}, Fine>(x, constant<weights>, constant<bias>);
constexpr auto probabilities = layer<op::softmax{}>(dense);
static_assert(std::same_as<type_of<dense>, tensor<Fine, 1, 2>>);
static_assert(std::same_as<type_of<probabilities>, tensor<qint8<1.0F / 256, -128>, 1, 2>>);

constexpr network classifier{dense, probabilities};

constexpr auto total = state<tensor<Q, 1, 4>>;
constexpr auto sum = layer<op::add{}, Q>(x, layer<op::read_variable{}>(total));
constexpr network accumulator{sum, layer<op::assign_variable{}>(sum, total)};

constexpr auto halves = layer<op::split{.axis = 1}, deduced, 2>(x);
constexpr network larger_half{layer<op::maximum{}>(halves, part<1>(halves))};

constexpr tensor<float, 1> exponent{{1.5F}};
constexpr auto levels = layer<op::add_n{}, Q>(layer<op::sin{}, Fine>(x), layer<op::pow{}, Fine>(x, constant<exponent>));
constexpr auto ranked = layer<op::topk_v2{.k = 2}>(layer<op::log_softmax{}>(layer<op::cumsum{.axis = 1}, Q>(levels)));
static_assert(std::same_as<type_of<ranked>, tensor<qint8<1.0F / 16, 127>, 1, 2>>);
static_assert(std::same_as<type_of<part<1>(ranked)>, tensor<i32, 1, 2>>);
constexpr tensor<Q, 1> on{{3}}, off{{1}};
constexpr network ranking{layer<op::one_hot{.depth = 4}>(constant<on>, constant<off>, part<1>(ranked))};

using Frame = tensor<Q, 1, 1, 1, 1>;
constexpr network every_second_run{
    layer<op::circular_buffer{.cycles_max = 2}>(input<Frame>, state<tensor<Q, 1, 3, 1, 1>>, state<tensor<i32, 1>>)};

constexpr rule narrow{"narrow", "rows have at most {high} values", [](const call& c, interval limit) {
    return unless(limit.contains(c.input().shape.back()), "they have ", c.input().shape.back());
}, {1, 3}};

using Strict = with_rule<Npu, narrow, op::fully_connected, op::relu>;
static_assert(supported<Strict, op::relu{}, tensor<Q, 3>(tensor<Q, 3>)> && supported<Strict, op::abs{}, Row(Row)>);
static_assert(broken_rules<Strict, op::relu{}, Row(Row)>.breaks("narrow"));
static_assert(check<classifier, Npu> && !check<classifier, Strict>);
static_assert(check<classifier, Strict, {.allow_cpu = every_operator}>.cpu_operators == 1);

struct rotate {
    static constexpr std::string_view name = "Rotate";
    static constexpr signature takes{.types = {element_type::int8}, .keeps_scaling = true};

    int by = 1;

    struct kernel {
        int by, count;

        void run(const kernels::operands& memory) const {
            const i8* from = memory.get<i8>(0);
            std::rotate_copy(from, from + by, from + count, memory.get<i8>(1));
        }
    };

    static constexpr inferred infer(const call& c) { return c.input().shape; }
    constexpr kernel cpu_kernel(const call& c) const { return {by, c.input().elements()}; }
};

constexpr network mixed{layer<op::abs{}, Q>(layer<rotate{3}>(layer<op::relu{}>(x)))};
static_assert(check<mixed, cpu>.breaks("known_operator"));
static_assert(check<mixed, with_operators<Npu, rotate>>.breaks("runs_on_npu"));

/// A model with all that it needs to run.
template <const auto& Source, class Target, options Options = options{}>
struct bench {
    using type = model<Source, Target, Options>;
    arena<type> memory;
    simulator<Npu> npu;
    type net = [this] {
        if constexpr (npu_target<Target>) return type{memory, npu};
        else return type{memory};
    }();

    bool gives(std::initializer_list<i8> in, std::initializer_list<i8> out) {
        std::ranges::copy(in, net.template input<0>().data());
        return net.run() && std::ranges::equal(net.template output<0>().raw(), out);
    }
};

}  // namespace

TEST_CASE_TEMPLATE("a typed network gives the values worked out by hand", Target, cpu, Npu) {
    bench<classifier, Target> b;
    CHECK(b.gives({3, 1, -1, 1}, {8, -7}));
    CHECK(dequantize(b.net.template output<1>()[0]) == doctest::Approx(0.977).epsilon(0.005));
    CHECK(bench<larger_half, Target>{}.gives({1, 9, 5, -2}, {5, 9}));
}

TEST_CASE_TEMPLATE("state lasts from run to run, until it is reset", Target, cpu, Npu) {
    bench<accumulator, Target> b;
    CHECK(b.gives({2, 3, 1, 0}, {2, 3, 1, 0}));
    CHECK(b.gives({2, 3, 1, 0}, {3, 5, 1, -1}));
    b.net.reset();
    CHECK(b.gives({2, 3, 1, 0}, {2, 3, 1, 0}));
}

TEST_CASE("models that share an arena keep their own state") {
    using A = model<accumulator, cpu>;
    using B = model<classifier, cpu>;
    arena<B, A> memory;
    A a{memory};
    B b{memory};
    for (int round = 1; round <= 3; ++round) {
        std::ranges::fill(a.input<0>().raw(), 2);
        REQUIRE(a.run());
        CHECK(dequantize(a.output<0>()[3]) == 0.5F * static_cast<float>(round));
        std::ranges::fill(b.input<0>().raw(), 99);
        REQUIRE(b.run());
    }
}

TEST_CASE("a custom operator runs between the NPU's steps") {
    bench<mixed, with_operators<Npu, rotate>, {.allow_cpu = {rotate{}}}> b;
    CHECK(b.gives({-5, 2, 3, 4}, {4, 1, 2, 3}));
    CHECK(decltype(b)::type::cpu_operators == 1);
}

TEST_CASE("a kernel runs alone on the caller's tensors") {
    const Row in{{3, 1, -1, 1}};
    tensor<Fine, 1, 2> out;
    REQUIRE(compute<op::fully_connected{}>(out, in, constant<weights>, constant<bias>));
    CHECK(out == tensor<Fine, 1, 2>{{8, -7}});

    i8 raw[4]{};
    REQUIRE(compute<op::add{}>(tensor_view<Fine, 1, 4>{raw}, in.view(), in));
    CHECK(std::ranges::equal(raw, std::array{7, -1, -9, -1}));

    tensor<Q, 4> flat;
    REQUIRE(compute<op::reshape{{4}}>(flat, in));
    CHECK(std::ranges::equal(flat.raw(), in.raw()));

    tensor<Fine, 1, 4> fine;
    REQUIRE(compute<op::quantize{}>(fine, in));
    CHECK(fine == requantize<Fine>(in));
}

TEST_CASE("an index outside the data is an error at run time") {
    const tensor<Q, 3> values{{7, 8, 9}};
    tensor<Q, 1> out;
    CHECK(compute<op::gather{}>(out, values, tensor<i32, 1>{{2}}));
    CHECK(out[0].raw == 9);
    CHECK(!compute<op::gather{}>(out, values, tensor<i32, 1>{{3}}));
}

namespace {

constexpr network in_floats{layer<op::dequantize{}>(layer<op::fully_connected{}, Fine>(
    layer<op::quantize{}, Q>(input<tensor<float, 1, 4>>), constant<weights>, constant<bias>))};
using WithIntegerEdges = model<in_floats, Npu, {.integer_edges = true}>;
static_assert(std::same_as<WithIntegerEdges::input_tensor<0>, Row> && WithIntegerEdges::cpu_operators == 0);

}  // namespace

TEST_CASE("integer edges give a typed model quantized views") {
    bench<in_floats, Npu, {.integer_edges = true}> b;
    CHECK(b.gives({3, 1, -1, 1}, {8, -7}));
}

TEST_CASE("a typed head ranks its sums on the NPU") {
    arena<model<ranking, Npu>> memory;
    simulator<Npu> npu;
    model<ranking, Npu> net{memory, npu};
    // The reals 1, 2, 0 and -2 give the running sums 2, 5.5, 5.5 and 4.5, since a root that does not exist counts as 0.
    std::ranges::copy(std::array<i8, 4>{3, 5, 1, -3}, net.input<0>().raw().begin());
    REQUIRE(net.run());
    CHECK(std::ranges::equal(net.output<0>().raw(), std::array{1, 3, 1, 1, 1, 1, 3, 1}));
}

TEST_CASE("a streaming model keeps its state while it waits") {
    arena<model<every_second_run, cpu>> memory;
    model<every_second_run, cpu> net{memory};
    const auto push = [&](i8 value) {
        net.input<0>().raw()[0] = value;
        return net.run();
    };
    const status first = push(5);
    CHECK((!first && first.is_waiting()));
    REQUIRE(push(6));
    CHECK(std::ranges::equal(net.output<0>().raw(), std::array{1, 5, 6}));
    CHECK(push(7).is_waiting());
    net.reset();
    CHECK(push(8).is_waiting());
    REQUIRE(push(9));
    CHECK(std::ranges::equal(net.output<0>().raw(), std::array{1, 8, 9}));
}
