// The stand-alone kernels, on the CPU against the scalar definitions and on an OpenCL device against the CPU.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <npuq/npuq.hpp>
#include <npuq/opencl.hpp>

#include <doctest/doctest.h>

#include <cmath>
#include <random>

using namespace npuq;

namespace {

/// Floats fall on and beside halves of each step, and some are not finite.
template <any_tensor T>
T filled(float step = 1) {
    static std::mt19937 generator;
    T values;
    for (auto& value : values.raw()) {
        if constexpr (std::same_as<typename T::storage, float>) {
            const float half = step * (static_cast<float>(generator() % 1200) - 600) / 2;
            const float odd[] = {half,
                                 std::nextafter(half, 1e9F),
                                 std::nextafter(half, -1e9F),
                                 half * 1.01F,
                                 half * 300,
                                 3e38F,
                                 -INFINITY,
                                 std::bit_cast<float>(0xffc12345)};
            value = odd[generator() % 50 == 0 ? generator() % 8 : generator() % 4];
        } else {
            value = static_cast<typename T::storage>(generator());
        }
    }
    return values;
}

/// Requires that the CPU and the device agree, and returns their result.
template <auto Op, any_tensor Output, any_tensor... Inputs>
Output on_both(const Inputs&... inputs) {
    Output wanted, got;
    REQUIRE(compute<Op>(wanted, inputs...));
    static const cl::Context context{CL_DEVICE_TYPE_DEFAULT};
    const cl::CommandQueue queue{context};
    const auto upload = [](const auto& t) {
        return cl::Buffer{context, CL_MEM_COPY_HOST_PTR, t.bytes().size(), const_cast<std::byte*>(t.bytes().data())};
    };
    const cl::Buffer output = upload(got);
    opencl::kernel<Op, Output(Inputs...)> launch{context};
    REQUIRE(launch(queue, output, upload(inputs)...) == CL_SUCCESS);
    REQUIRE(queue.enqueueReadBuffer(output, CL_TRUE, 0, got.bytes().size(), got.data()) == CL_SUCCESS);
    CHECK(got == wanted);
    CHECK(launch(queue, cl::Buffer{context, CL_MEM_READ_WRITE, 1}, upload(inputs)...) == CL_INVALID_BUFFER_SIZE);
    return wanted;
}

template <quantized_element Q, int... Extents>
void check_floats() {
    const auto reals = filled<tensor<float, Extents...>>(Q::parameters.first.scale);
    const auto stored = on_both<op::quantize{}, tensor<Q, Extents...>>(reals);
    CHECK(stored == quantize<Q>(reals));
    CHECK(on_both<op::dequantize{}, tensor<float, Extents...>>(stored) == dequantize(stored));
}

template <quantized_element From, quantized_element To, int... Extents>
void check_requantizing() {
    const auto in = filled<tensor<From, Extents...>>();
    const interval range = range_of(element_type_of<typename To::storage>);
    CHECK(on_both<op::quantize{}, tensor<To, Extents...>>(in) == converted<To>(in, [&](std::size_t i, scaling to) {
        const scaling from = in.scaling_at(i);
        return clamp(
            rescale(in.raw()[i] - from.zero_point, to_multiplier(double{from.scale} / to.scale)) + to.zero_point,
            range.low, range.high);
    }));
}

using three = per_axis<i8, 1, std::array{0.02F, 0.5F, 0.031F}, std::array{-128, 3, 90}>;
using four = per_axis<u8, -1, std::array{0.02F, 7.0F, 0.031F, 1e-7F}, std::array{0, 3, 255, 128}>;

}  // namespace

TEST_CASE("quantize and dequantize, with one scaling or one for each channel") {
    check_floats<qint8<0.0371F, -5>, 9001>();
    check_floats<quint8<0.25F, 255>, 4000>();
    check_floats<qint16<0.0003F>, 4003>();
    check_floats<three, 701, 3>();
    check_floats<three, 9, 3, 80>();
    check_floats<three, 50, 3, 5>();
    check_floats<four, 500, 4>();
}

TEST_CASE("requantize, with one scaling or one for each channel") {
    check_requantizing<qint8<0.05F, -3>, qint8<0.083F, 9>, 3001>();
    check_requantizing<quint8<0.5F, 100>, qint8<2.0F, -9>, 2000>();
    check_requantizing<qint8<900.0F, 1>, quint8<1.0F, 7>, 2000>();
    check_requantizing<qint16<0.001F>, qint8<0.26F, 4>, 3001>();
    check_requantizing<qint8<0.26F, 4>, qint16<0.001F>, 300>();
    check_requantizing<three, qint8<0.04F, 1>, 333, 3>();
    check_requantizing<qint16<0.001F>, four, 100, 4>();
    check_requantizing<three, per_axis<i16, 1, std::array{1e-4F, 1.0F, 0.062F}>, 7, 3, 48>();
}

TEST_CASE("a concatenation rescales the inputs that need it") {
    using A = qint8<0.05F, -3>;
    const auto same = filled<tensor<A, 40, 32>>();
    const auto halved = filled<tensor<qint8<0.025F, 7>, 40, 48>>();
    const auto joined =
        on_both<op::concatenation{1}, tensor<A, 40, 96>>(same, halved, filled<tensor<qint8<0.0713F>, 40, 16>>());
    CHECK(joined.raw()[96 + 5] == same.raw()[32 + 5]);
    CHECK(joined.raw()[96 + 32] == round_half_away((halved.raw()[48] - 7) / 2.0) - 3);
    on_both<op::concatenation{-1}, tensor<quint8<0.1F, 9>, 300, 4>>(filled<tensor<quint8<0.15F, 200>, 300, 3>>(),
                                                                    filled<tensor<quint8<40.0F, 128>, 300, 1>>());
    on_both<op::concatenation{0}, tensor<qint16<0.004F>, 5, 200>>(filled<tensor<qint16<0.001F>, 2, 200>>(),
                                                                  filled<tensor<qint16<0.0053F>, 3, 200>>());

    constexpr std::string_view source =
        opencl::kernel<op::concatenation{1},
                       tensor<A, 40, 80>(tensor<A, 40, 32>, tensor<qint8<0.025F, 7>, 40, 48>)>::source;
    CHECK(source.find("map0") == source.npos);
    CHECK(source.find("map1") != source.npos);
}
