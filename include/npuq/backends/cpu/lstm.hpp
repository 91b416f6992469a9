#pragma once

#include <npuq/backends/cpu/lowering.hpp>
#include <npuq/backends/cpu/requantize.hpp>
#include <npuq/ops/integer/lstm.hpp>
#include <npuq/quant/gates.hpp>

namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// Operands: the operator's inputs in their order, then its output.
struct lstm {
    using op = integer::lstm;

    static constexpr std::string_view name = "lstm";
    static constexpr int variants = 1;

    int batches = 1, steps = 1, depth = 1, cells = 1;
    flag time_major{};
    int input_zero_point = 0, state_zero_point = 0;
    multiplier factors[2 * op::gates]{};  ///< in the order of the weights
    int cell_bits = 0;                    ///< integer bits of the cell state
    clamp_range cell_range{};
    multiplier hidden_factor{};
    output_range hidden{};

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        for (int batch = 0; batch < batches; ++batch)
            for (int step = 0; step < steps; ++step) {
                const int at = time_major ? step * batches + batch : batch * steps + step;
                i8 *state = memory.get<i8>(op::hidden_state) + batch * cells,
                   *out = memory.get<i8>(op::cell_state + 1) + at * cells;
                for (int cell = 0; cell < cells; ++cell)
                    out[cell] = update<Isa>(memory, memory.get<i8>(0) + at * depth, state, cell,
                                            memory.get<i16>(op::cell_state)[batch * cells + cell]);
                __builtin_memcpy(state, out, to_size(cells));
            }
    }

  private:
    template <simd::instruction_set Isa>
    i8 update(const operands& memory, const i8* in, const i8* state, int cell, i16& memory_cell) const {
        int gate[op::gates]{};
        for (int i = 0; i < op::gates; ++i) {
            const i64 from_input =
                dot<Isa>(memory.get<i8>(op::input_weights + i) + cell * depth, in, depth, input_zero_point) +
                memory.get<i32>(op::biases + i)[cell];
            const i64 from_state =
                dot<Isa>(memory.get<i8>(op::recurrent_weights + i) + cell * cells, state, cells, state_zero_point);
            const int sum = gates::saturate(gates::saturate(rescale(from_input, factors[i])) +
                                            rescale(from_state, factors[op::gates + i]));
            gate[i] = i == op::cell_gate ? gates::tanh(sum, 3) : gates::sigmoid(sum);
        }
        const i64 kept = shift_half_away(i64{gate[1]} * memory_cell, 15),
                  added = shift_half_away(i64{gate[0]} * gate[op::cell_gate], 15 + cell_bits);
        memory_cell = static_cast<i16>(clamp(kept + added, cell_range.low, cell_range.high));
        return static_cast<i8>(
            hidden.finish(rescale(i64{gate[3]} * gates::tanh(memory_cell, cell_bits), hidden_factor)));
    }
};

NPUQ_INLINE_END

constexpr void lower(const integer::lstm& op, const call& /*c*/, const lowering& to) {
    const shape& in = to.input().shape;
    lstm k{in[op.time_major ? 1 : 0],
           in[op.time_major ? 0 : 1],
           in[2],
           to.output().shape[2],
           op.time_major,
           to.input().zero_point,
           to.input(integer::lstm::hidden_state).zero_point};
    for (int i = 0; i < 2 * integer::lstm::gates; ++i) k.factors[i] = op.gate_factors[i];
    k.cell_bits = 15 + op.cell_exponent;
    k.cell_range = op.cell_range;
    k.hidden_factor = op.hidden_factor;
    k.hidden = output_range::of(element_type::int8, op.hidden_zero_point);
    to.add_step(k, to.addresses());
}

}  // namespace npuq::kernels
