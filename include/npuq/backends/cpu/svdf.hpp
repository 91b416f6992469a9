#pragma once

#include <npuq/backends/cpu/float_recurrent.hpp>
#include <npuq/backends/cpu/lowering.hpp>
#include <npuq/backends/cpu/requantize.hpp>
#include <npuq/ops/svdf.hpp>

namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// Operands: the operator's inputs in their order, then its output. The variant is 1 for an int8 state.
struct svdf {
    static constexpr std::string_view name = "svdf";
    static constexpr int variants = 2;

    int batches = 1, depth = 1, units = 1, rank = 1, memory_length = 1;
    int input_zero_point = 0, state_zero_point = 0;
    flag has_bias{};
    multiplier to_state, to_output;
    output_range output;

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        using T = std::conditional_t<Variant == 1, i8, i16>;
        constexpr element_type state_type = Variant == 1 ? element_type::int8 : element_type::int16;
        T* history = memory.get<T>(op::svdf::state);
        i8* out = memory.get<i8>(op::svdf::bias + has_bias.value);
        for (int batch = 0; batch < batches; ++batch)
            for (int unit = 0; unit < units; ++unit) {
                i64 sum = has_bias ? memory.get<i32>(op::svdf::bias)[unit] : 0;
                for (int filter = unit * rank; filter < (unit + 1) * rank; ++filter, history += memory_length) {
                    const i64 feature = dot<Isa>(memory.get<i8>(op::svdf::feature_weights) + filter * depth,
                                                 memory.get<i8>(0) + batch * depth, depth, input_zero_point);
                    __builtin_memmove(history, history + 1, sizeof(T) * to_size(memory_length - 1));
                    // TFLite Micro saturates before it adds the zero point.
                    const i64 newest = saturate(rescale(feature, to_state), state_type) + state_zero_point;
                    history[memory_length - 1] = static_cast<T>(saturate(newest, state_type));
                    const T* weights = memory.get<T>(op::svdf::time_weights) + filter * memory_length;
                    for (int i = 0; i < memory_length; ++i) sum += weights[i] * (history[i] - state_zero_point);
                }
                *out++ = static_cast<i8>(output.finish(rescale(sum, to_output)));
            }
    }
};

NPUQ_INLINE_END

constexpr void lower(const op::svdf& op, const call& c, const lowering& to) {
    if (c.input().type == element_type::float32) return lower_on_floats(op, c, to);
    const tensor_info &in = c.input(), &out = c.output(), &state = c.input(op::svdf::state);
    to.add_step(
        svdf{in.shape[0], in.shape[1], out.shape[1], op.rank, c.input(op::svdf::time_weights).shape[1], in.zero_point(),
             state.zero_point(), c.has_input(op::svdf::bias), op::svdf::factor(c, 0, op::svdf::feature_weights, state),
             op::svdf::factor(c, op::svdf::state, op::svdf::time_weights, out),
             output_range::of(out.type, out.zero_point())},
        to.addresses(), state.type == element_type::int8 ? 1 : 0);
}

}  // namespace npuq::kernels
