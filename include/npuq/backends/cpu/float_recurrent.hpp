#pragma once

#include <npuq/backends/cpu/float_math.hpp>
#include <npuq/backends/cpu/lowering.hpp>
#include <npuq/ops/lstm.hpp>
#include <npuq/ops/svdf.hpp>

// The layers with state, on float32. Their operands are the operator's inputs in their order, and then its output.
namespace npuq::kernels {

NPUQ_INLINE_BEGIN

/// Each lane is one cell, so the weights are packed in blocks of one vector.
struct float_lstm {
    using op = integer::lstm;
    static constexpr std::string_view name = "float_lstm";
    static constexpr int variants = 1;
    static constexpr int output = op::cell_state + 1;

    int batches = 1, steps = 1, depth = 1, cells = 1;
    flag time_major{};
    clamp_range cell_range{};

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        for (int batch = 0; batch < batches; ++batch)
            for (int step = 0; step < steps; ++step) {
                const int at = time_major ? step * batches + batch : batch * steps + step;
                float* const hidden = memory.get<float>(op::hidden_state) + batch * cells;
                float* const out = memory.get<float>(output) + at * cells;
                for (int first = 0; first < cells; first += Isa::description.lanes) {
                    const int count = min(cells - first, Isa::description.lanes);
                    floats<Isa> sums[op::gates];
                    for (int gate = 0; gate < op::gates; ++gate)
                        sums[gate] = load_packed<Isa>(memory.get<float>(op::biases + gate) + first, count);
                    accumulate<Isa>(sums, memory, op::input_weights, first, memory.get<float>(0) + at * depth, depth);
                    accumulate<Isa>(sums, memory, op::recurrent_weights, first, hidden, cells);
                    update<Isa>(sums, memory.get<float>(op::cell_state) + batch * cells + first, out + first, count);
                }
                __builtin_memcpy(hidden, out, to_size(cells) * sizeof(float));
            }
    }

  private:
    /// Adds the products of `length` values with each gate's weights, for the cells from `first` on.
    template <simd::instruction_set Isa>
    static void accumulate(floats<Isa> (&sums)[op::gates], const operands& memory, int weights, int first,
                           const float* values, int length) {
        for (int i = 0; i < length; ++i) {
            const int at = first * length + i * Isa::description.lanes;
#pragma GCC unroll 4
            for (int gate = 0; gate < op::gates; ++gate)
                sums[gate] = multiply_add<Isa>(
                    sums[gate], as<float>(load_words<Isa>(memory.get<float>(weights + gate) + at)), values[i]);
        }
    }

    template <simd::instruction_set Isa>
    void update(const floats<Isa> (&sums)[op::gates], float* state, float* out, int count) const {
        const floats<Isa> kept = sigmoid_of<Isa>(sums[op::forget_gate]) * load_packed<Isa>(state, count);
        const floats<Isa> added = sigmoid_of<Isa>(sums[op::input_gate]) * tanh_of<Isa>(sums[op::cell_gate]);
        const floats<Isa> cell = float_clamp<Isa>{cell_range}(kept + added);
        store_packed<Isa>(state, cell, count);
        store_packed<Isa>(out, sigmoid_of<Isa>(sums[op::output_gate]) * tanh_of<Isa>(cell), count);
    }
};

struct float_svdf {
    static constexpr std::string_view name = "float_svdf";
    static constexpr int variants = 1;

    int batches = 1, depth = 1, units = 1, rank = 1, memory_length = 1;
    flag has_bias{};
    activation fused = activation::none;

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        auto* history = memory.get<float>(op::svdf::state);
        auto* out = memory.get<float>(op::svdf::bias + has_bias.value);
        // One move ages all filters. What it carries from one into the next is replaced below.
        __builtin_memmove(history, history + 1, to_size(batches * units * rank * memory_length - 1) * sizeof(float));
        for (int batch = 0; batch < batches; ++batch)
            for (int unit = 0; unit < units; ++unit) {
                float sum = has_bias ? memory.get<float>(op::svdf::bias)[unit] : 0;
                for (int filter = unit * rank; filter < (unit + 1) * rank; ++filter, history += memory_length) {
                    history[memory_length - 1] = dot<Isa>(memory.get<float>(op::svdf::feature_weights) + filter * depth,
                                                          memory.get<float>(0) + batch * depth, depth);
                    sum += dot<Isa>(memory.get<float>(op::svdf::time_weights) + filter * memory_length, history,
                                    memory_length);
                }
                *out++ = activate(fused, sum);
            }
    }
};

NPUQ_INLINE_END

/// On floats. Any other LSTM has an integer form.
constexpr void lower(const op::unidirectional_sequence_lstm& op, const call& c, const lowering& to) {
    const shape& in = c.input().shape;
    const int cells = c.output().shape[2];
    small_list<address, plan::step::most_operands> places{to.input().at};
    for (int i = integer::lstm::input_weights; i < float_lstm::output; ++i) {
        const int tensor = c.n.inputs[i];
        if (i >= integer::lstm::biases) places.add(to.plan.operand_of(tensor).at);
        else places.add(to.plan.reals(tensor, {filter::matrix(cells, c.input(i).shape[1]), to.unit.lanes}));
    }
    places.add(to.output().at);
    to.add_step(float_lstm{.batches = in[op.time_major ? 1 : 0],
                           .steps = in[op.time_major ? 0 : 1],
                           .depth = in[2],
                           .cells = cells,
                           .time_major = op.time_major,
                           .cell_range = op.cell_clip > 0 ? float_range(-op.cell_clip, op.cell_clip) : all_floats},
                places);
}

constexpr void lower_on_floats(const op::svdf& op, const call& c, const lowering& to) {
    to.add_step(float_svdf{.batches = c.input().shape[0],
                           .depth = c.input().shape[1],
                           .units = c.output().shape[1],
                           .rank = op.rank,
                           .memory_length = c.input(op::svdf::time_weights).shape[1],
                           .has_bias = c.has_input(op::svdf::bias),
                           .fused = op.activation},
                to.addresses());
}

}  // namespace npuq::kernels
