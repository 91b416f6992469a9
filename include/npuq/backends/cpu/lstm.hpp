#pragma once

#include <npuq/backends/cpu/gates.hpp>
#include <npuq/backends/cpu/lower_convolution.hpp>
#include <npuq/ops/integer/lstm.hpp>

namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// In each time step, the convolution kernel multiplies the input and the hidden state by each gate's weights. The rest
/// is elementwise. The variant selects that of the convolution.
struct lstm {
    using op = integer::lstm;

    static constexpr std::string_view name = "lstm";
    /// The forms up to `long_halves`, each with the two tiles that have one pixel.
    static constexpr int variants = 6, wide_tile = 12;
    static_assert(tiles[0].pixels == 1 && tiles[wide_tile].pixels == 1);

    enum operand_index : int {
        input_operand,
        output_operand,
        hidden_operand,
        cell_operand,
        gates_operand,  ///< This is scratch memory: an int32 for each cell, and then an int16 for each in each gate.
        rolling_buffer_operand,
        gathered_windows_operand,
        table_operand,     ///< It is `sigmoid_pairs`, for int16 data.
        weights_operands,  ///< Each matrix has one, with its channel parameters and then its weights.
    };

    /// What the four matrices that multiply the input, or the hidden state, have in common.
    struct side {
        int depth = 1, zero_point = 0;
        factors known = factors::moderate;
    };

    int batches = 1, steps = 1, cells = 1;
    flag time_major{};
    element_type type = element_type::int8;
    side input{}, state{};
    int cell_exponent = 0;
    multiplier kept_factor{}, added_factor{}, hidden_factor{};
    output_range cell_range{}, hidden_range{};

    static constexpr convolution_variant product_variant(int variant) {
        return {.form = static_cast<dot_form>(variant / 2), .depthwise = false, .tile_index = variant % 2 * wide_tile};
    }

    /// The product of the input or of the hidden state with one matrix.
    constexpr convolution product(bool recurrent, dot_form form, const simd::unit& unit) const {
        const side& from = recurrent ? state : input;
        const bool saturates = !recurrent || type == element_type::int16;
        convolution k{
            {.geometry = {},
             .depth = from.depth,
             .channels = cells,
             .input_type = type,
             .output_type = saturates ? element_type::int16 : element_type::int32,
             .input_zero_point = from.zero_point,

             .known = from.known,
             .output = {.range = {-largest_rescaled, largest_rescaled}, .rounds_once = type == element_type::int16}}};
        k.staged = !k.can_read_in_place(form, unit);
        return k;
    }

    template <simd::instruction_set Isa, int Variant>
    status run(const operands& memory) const {
        if constexpr (!product_variant(Variant).exists_for(Isa::description)) {
            return no_such_variant;
        } else {
            const int width = bytes_of(type);
            for (int batch = 0; batch < batches; ++batch)
                for (int step = 0; step < steps; ++step) {
                    const int row = time_major ? step * batches + batch : batch * steps + step;
                    std::byte* const hidden = memory.pointers[hidden_operand] + batch * cells * width;
                    sum_gates<Isa, Variant>(memory, memory.pointers[input_operand] + row * input.depth * width, hidden);
                    update<Isa>(memory, memory.get<i16>(cell_operand) + batch * cells, hidden,
                                memory.pointers[output_operand] + row * cells * width);
                }
            return {};
        }
    }

  private:
    /// The values of a gate. The cell gate comes last, so that the three which take a sigmoid are adjacent.
    i16* values_of(const operands& memory, int gate) const {
        const int place = gate == op::cell_gate ? op::output_gate : gate == op::output_gate ? op::cell_gate : gate;
        return memory.get<i16>(gates_operand) + (2 + place) * cells;
    }

    template <simd::instruction_set Isa, int Variant, bool Recurrent>
    void multiply(const operands& memory, int gate, std::byte* vector, void* result) const {
        constexpr convolution_variant v = product_variant(Variant);
        constexpr int block = tiles[v.tile_index].vectors * Isa::description.lanes;
        std::byte* const channels = memory.pointers[weights_operands + (Recurrent ? op::gates : 0) + gate];
        operands own{};
        own.pointers[convolution::input_operand] = vector;
        own.pointers[convolution::output_operand] = static_cast<std::byte*>(result);
        own.pointers[convolution::channel_parameters_operand] = channels;
        own.pointers[convolution::weights_operand] = channels + round_up(cells, block) * channel_bytes(v.form);
        own.pointers[convolution::rolling_buffer_operand] = memory.pointers[rolling_buffer_operand];
        own.pointers[convolution::gathered_windows_operand] = memory.pointers[gathered_windows_operand];
        // It fails only for a variant that does not exist, which `run` has excluded.
        static_cast<void>(product(Recurrent, v.form, Isa::description).template run<Isa, v.number()>(own));
    }

    template <simd::instruction_set Isa, int Variant>
    void sum_gates(const operands& memory, std::byte* in, std::byte* hidden) const {
        for (int gate = 0; gate < op::gates; ++gate) {
            i16* const sums = values_of(memory, gate);
            multiply<Isa, Variant, false>(memory, gate, in, sums);
            multiply<Isa, Variant, true>(memory, gate, hidden, memory.pointers[gates_operand]);
            for_each_vector<Isa>(cells, [&](int i, int count) {
                const words<Isa> from_state = type == element_type::int16
                                                  ? Isa::load(memory.get<i16>(gates_operand) + i, count)
                                                  : load_packed<Isa>(memory.get<i32>(gates_operand) + i, count);
                Isa::store(sums + i, Isa::load(sums + i, count) + from_state, count);
            });
        }
    }

    /// Takes the sigmoid or the tanh of `total` numbers whose scale is 2 to the power of `exponent`.
    template <simd::instruction_set Isa, bool Tanh>
    void activate(const operands& memory, const i16* in, int exponent, i16* out, int total) const {
        if (type == element_type::int16) {
            const multiplier m = op::to_argument(exponent);
            return for_each_vector<Isa>(total, [&](int i, int count) {
                const words<Isa> argument = (Isa::load(in + i, count) * m.value + (1 << (m.shift - 1))) >> m.shift;
                Isa::store(out + i, squash_words<Isa>(memory.get<i32>(table_operand), Tanh, argument), count);
            });
        }
        // These functions are long, so the last vector gets no code of its own.
        constexpr int halves = 2 * Isa::description.lanes;
        for (int i = 0; i < total; i += halves) {
            const int count = min(total - i, halves);
            const packed<Isa, i16> x = load_packed<Isa>(in + i, count);
            store_packed<Isa>(
                out + i, Tanh ? gate_functions<Isa>::tanh(x, 15 + exponent) : gate_functions<Isa>::sigmoid(x), count);
        }
    }

    /// Goes from the sums of the gates to the new states, and to one row of the output.
    template <simd::instruction_set Isa>
    void update(const operands& memory, i16* cell, std::byte* hidden, std::byte* out) const {
        i16 *const input_gate = values_of(memory, op::input_gate), *const cell_gate = values_of(memory, op::cell_gate);
        const i16 *const forget_gate = values_of(memory, op::forget_gate), *const output_gate =
                                                                               values_of(memory, op::output_gate);
        activate<Isa, false>(memory, input_gate, op::gate_exponent, input_gate, (op::gates - 1) * cells);
        activate<Isa, true>(memory, cell_gate, op::gate_exponent, cell_gate, cells);
        for_each_vector<Isa>(cells, [&](int i, int count) {
            const words<Isa> kept = Isa::load(forget_gate + i, count) * Isa::load(cell + i, count);
            const words<Isa> added = Isa::load(input_gate + i, count) * Isa::load(cell_gate + i, count);
            const words<Isa> sum = rescaler<Isa>{kept_factor}.scale(kept) + rescaler<Isa>{added_factor}.scale(added);
            Isa::store(cell + i, cell_range.bound<Isa>(sum), count);
        });

        i16* const activated = cell_gate;
        activate<Isa, true>(memory, cell, cell_exponent, activated, cells);
        for_each_vector<Isa>(cells, [&](int i, int count) {
            const words<Isa> product = Isa::load(output_gate + i, count) * Isa::load(activated + i, count);
            const words<Isa> result = hidden_range.finish(product, rescaler<Isa>{hidden_factor});
            const auto store_in = [&](std::byte* row) {
                if (type == element_type::int16) Isa::store(reinterpret_cast<i16*>(row) + i, result, count);
                else Isa::store(reinterpret_cast<i8*>(row) + i, result, count);
            };
            store_in(hidden);
            store_in(out);
        });
    }
};

NPUQ_INLINE_END

constexpr void lower(const integer::lstm& op, const call& c, const lowering& to) {
    using layer = integer::lstm;
    const operand &in = to.input(), &out = to.output();
    const operand hidden = to.plan.operand_of(c.n.inputs[layer::hidden_state]);
    const operand cell = to.plan.operand_of(c.n.inputs[layer::cell_state]);
    const int cells = out.shape[2];
    lstm k{.batches = in.shape[op.time_major ? 1 : 0],
           .steps = in.shape[op.time_major ? 0 : 1],
           .cells = cells,
           .time_major = op.time_major,
           .type = in.type,
           .input = {.depth = in.shape[2], .zero_point = in.zero_point},
           .state = {.depth = cells, .zero_point = hidden.zero_point},
           .cell_exponent = op.cell_exponent,
           .kept_factor = op.kept_factor,
           .added_factor = op.added_factor,
           .hidden_factor = op.hidden_factor,
           .cell_range = output_range::of(element_type::int16, 0, op.cell_range),
           .hidden_range = output_range::of(in.type, op.hidden_zero_point)};

    // One variant serves all the matrices, so it has the most general form that any of them needs.
    convolution_variant v{dot_form::bytes, false};
    for (int weights = layer::input_weights; weights < layer::biases; ++weights) {
        const integer::bound_convolution product = op.product(c, weights, 1);
        const dot_form form = choose_form(product, in.type, to.unit, to.plan.g);
        v.form = form > v.form ? form : v.form;
        factors& known = (weights < layer::recurrent_weights ? k.input : k.state).known;
        known = in_common(known, factors_of(product.scaling, {}));
    }
    v = choose_tile(1, cells, v, to.unit);

    const convolution_scratch first = convolution_scratch::of(k.product(false, v.form, to.unit), v, to.unit),
                              second = convolution_scratch::of(k.product(true, v.form, to.unit), v, to.unit);
    const address gates = to.plan.scratch(i64{cells} * (4 + 2 * layer::gates));
    const auto scratch = [&](i64 bytes) { return bytes > 0 ? to.plan.scratch(bytes) : gates; };
    small_list<address, plan::step::most_operands> places{in.at, out.at, hidden.at, cell.at, gates};
    places.add(scratch(max(first.rolling_buffer, second.rolling_buffer)));
    places.add(scratch(max(first.gathered_windows, second.gathered_windows)));
    places.add(in.type == element_type::int16 ? to.plan.constant(sigmoid_pairs()) : gates);
    for (int weights = layer::input_weights; weights < layer::biases; ++weights) {
        const integer::bound_convolution product = op.product(c, weights, 1);
        const convolution form = k.product(weights >= layer::recurrent_weights, v.form, to.unit);
        to.plan.begin_constant({product.weight_bytes, product.biases});
        add_channel_chunks(to, product, form, v);
        add_weight_chunks(to, product, form, v);
        places.add(to.plan.end_constant());
    }
    to.add_step(k, places, 2 * static_cast<int>(v.form) + (v.tile_index == lstm::wide_tile ? 1 : 0));
}

}  // namespace npuq::kernels
