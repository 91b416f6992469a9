// Uses every kernel and all that goes around a run, so that its object names each inline function that those call.
#include <npuq/npuq.hpp>

#include <array>
#include <utility>

/// Another source file defines its function.
struct board {
    npuq::status invoke(const npuq::job& work);
};

inline constexpr npuq::tensor<npuq::qint8<0.5F>, 2, 4> weights{{1, 2, 3, 4, 5, 6, 7, 8}};
using element = npuq::qint8<0.25F, 1>;
using row = npuq::tensor<element, 1, 4>;
using reals = npuq::tensor<float, 1, 4>;
using channels = npuq::qint8_per_axis<1, std::array{1.0F, 2.0F, 3.0F, 4.0F}>;

inline constexpr npuq::network dense{
    npuq::layer<npuq::op::fully_connected{}, element>(npuq::input<row>, npuq::constant<weights>)};

namespace {

template <class Isa, class Kernel, int... Variant>
bool run_variants(const void* kernel, const npuq::kernels::operands& memory,
                  std::integer_sequence<int, Variant...> /*all*/) {
    return (npuq::kernels::launch<Isa, Variant>(*static_cast<const Kernel*>(kernel), memory) && ... && true);
}

/// Later variants of a convolution differ only in the shape of their tiles.
constexpr int most_variants = 16;

template <class... Kernels>
bool run_kernels(const boost::hana::basic_tuple<Kernels...>* /*all*/, const void* kernel,
                 const npuq::kernels::operands& memory) {
    return (run_variants<npuq::simd::native, Kernels>(
                kernel, memory, std::make_integer_sequence<int, npuq::min(Kernels::variants, most_variants)>{}) &&
            ...);
}

}  // namespace

// NOLINTBEGIN(misc-use-internal-linkage): nothing calls these, and the object must hold them.
bool use_kernels(const void* kernel, const npuq::kernels::operands& memory) {
    return run_kernels(static_cast<const npuq::kernels::builtin*>(nullptr), kernel, memory);
}

bool use_npu(board& npu, const row& input) {
    using net = npuq::model<dense, npuq::ethos_u55<128>, {.caller_inputs = true}>;
    static npuq::arena<net> arena;
    net model{arena, npu};
    return model.run(input) && model.operator_at(model.job(input).payload.data()) == 0;
}

float use_cpu(const reals& input, reals& output) {
    using net = npuq::model<dense, npuq::portable_cpu>;
    static npuq::arena<net> arena;
    net model{arena};
    npuq::quantize_into(model.input<0>(), input.raw());
    if (!model.run()) return 0;
    npuq::dequantize_into(output.raw(), model.input<0>());
    return npuq::top_k<2>(model.output<0>())[0].value + npuq::dequantize(model.output<0>()[0]);
}

bool use_helpers(const reals& input, std::span<npuq::detection> candidates) {
    row numbers;
    numbers.set(0, npuq::quantize<element>(npuq::weight_scales<1>(input)[0]));
    const row copied{{numbers.view().data()[0], 1, 2, 3}};
    return npuq::requantize<npuq::qint16<0.5F>>(numbers)[0] < npuq::requantize<npuq::qint16<0.5F>>(copied[1]) &&
           npuq::dequantize(npuq::quantize<channels>(input)) == input && npuq::suppress(candidates, 0.5F).empty();
}
// NOLINTEND(misc-use-internal-linkage)
