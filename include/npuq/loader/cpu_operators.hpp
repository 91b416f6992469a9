#pragma once

#include <npuq/backends/cpu/conversion.hpp>
#include <npuq/backends/cpu/copy.hpp>
#include <npuq/backends/cpu/detection.hpp>
#include <npuq/loader/cpu_call.hpp>

#include <boost/hana/basic_tuple.hpp>

#include <utility>

// Runs the operators that a loaded model may have on the CPU, with the kernels of static models. Where the compiler
// would add a step with a kernel, this makes the same kernel and runs it at once.
namespace npuq::loader {

/// The operators whose options, shapes and kernels need no heap.
using loadable_operators =
    boost::hana::basic_tuple<op::batch_to_space_nd, op::broadcast_to, op::cast, op::concatenation, op::depth_to_space,
                             op::dequantize, op::detection_postprocess, op::expand_dims, op::fill, op::gather,
                             op::gather_nd, op::mirror_pad, op::pack, op::pad, op::padv2, op::quantize, op::reshape,
                             op::reverse_v2, op::slice, op::space_to_batch_nd, op::space_to_depth, op::split,
                             op::split_v, op::squeeze, op::strided_slice, op::tile, op::transpose, op::unpack>;

template <class Op, class Operators>
inline constexpr bool is_among = false;

template <class Op, class... Ops>
inline constexpr bool is_among<Op, boost::hana::basic_tuple<Ops...>> = (std::same_as<Op, Ops> || ...);

template <class Op>
concept loadable_operator = is_among<Op, loadable_operators>;

/// The memory that an operator needs beside its operands.
constexpr i64 working_bytes(const loadable_operator auto& /*op*/, const call& /*c*/) { return 0; }

inline i64 working_bytes(const op::detection_postprocess& op, const call& c) {
    const auto k = kernels::detector::of(op, c);
    return k.candidate_bytes() + k.kept_bytes();
}

/// Reads an operator when its file is loaded, and adds what it needs to the arena.
template <loadable_operator Op>
[[gnu::noinline]] void check_operator(cpu_call& site, int version, arena_layout& layout) {
    static constexpr auto rules = boost::hana::unpack(
        validity_rules<Op>(), [](auto... each) { return std::array<rule, sizeof...(each)>{each...}; });
    constexpr bool keeps_order = is_among<Op, boost::hana::basic_tuple<op::reshape, op::squeeze, op::expand_dims>>;
    Op op{};
    if (!site.read(op, version)) return;
    site.check(rules, keeps_order, layout);
    if (site.problem.empty()) layout.working_bytes = max(layout.working_bytes, working_bytes(op, site.site()));
}

/// Runs one operator that `check_operator` has accepted.
template <simd::instruction_set Isa>
class cpu_runner {
  public:
    cpu_runner(const cpu_call& site, std::byte* arena, std::byte* working)
        : site_(site), c_(site.site()), arena_(arena), working_(working) {}

    template <moving_operator Op>
    status run(const Op& /*op*/) const {
        run_moves([](const call& c, moves& m) { c.as<Op>().move(c, m); });
        return {};
    }

    template <bool Nd>
    status run(const op::gathering<Nd>& op) const {
        const status result = launch(kernels::gather_kernel(op, c_), kernels::index_variant(c_.input(1).type),
                                     {output(), input(0), input(1)});
        if (const std::optional<scaling_change> change = change_between(c_.input(), c_.output()); change && result)
            requantize(operand_of(c_.n.outputs[0]), *change);
        return result;
    }

    status run(const op::detection_postprocess& op) const {
        const auto k = kernels::detector::of(op, c_);
        return launch(k, /*variant=*/0,
                      {input(0), input(1), input(2), output(0), output(1), output(2), output(3), working_,
                       working_ + k.candidate_bytes()});
    }

    status run(const op::cast& /*op*/) const {
        convert(kernels::caster::of(c_), kernels::caster::variant_of(c_), /*first=*/0, c_.input().elements());
        return {};
    }

    status run(const op::dequantize& /*op*/) const {
        for_each_scaling([&](scaling from, scaling to, int first, int count) {
            convert(with_columns<kernels::dequantizer>{kernels::dequantizer::parameters(c_, from, to)},
                    kernels::variant_for(c_.input().type), first, count);
        });
        return {};
    }

    status run(const op::quantize& /*op*/) const {
        const element_type in = c_.input().type, out = c_.output().type;
        for_each_scaling([&](scaling from, scaling to, int first, int count) {
            if (in == element_type::float32)
                return convert(with_columns<kernels::quantizer>{kernels::quantizer::parameters(c_, from, to),
                                                                kernels::is_plain_scale(to.scale)},
                               kernels::variant_for(out), first, count);
            const integer::rescale line = op::quantize::as_rescale(from, to, out);
            const auto range = kernels::output_range::of(out, to.zero_point, line.range);
            if (op::quantize::has_int32(c_))
                return convert(kernels::wide_requantizer{line.positive, from.zero_point, range},
                               kernels::wide_requantizer::types::variant(in, out), first, count);
            convert(kernels::requantizer{line, from.zero_point, range}, kernels::requantizer::types::variant(in, out),
                    first, count);
        });
        return {};
    }

  private:
    /// Carries each transfer out when the operator states it.
    struct immediate_moves : moves {
        const cpu_runner* runner = nullptr;

        immediate_moves()
            : moves{.in = {}, .out = {}, .take = [](moves& m, const transfer& t) {
                        static_cast<immediate_moves&>(m).runner->carry_out(t);
                    }} {}
    };

    /// A function of `kernels::along_axis` with the parameters of one index, in the form that `convert` takes.
    template <named Function>
    struct with_columns {
        using types = typename Function::types;

        kernels::columns parameters;
        bool plain = false;

        template <simd::instruction_set>
        auto prepare(const std::byte* /*table*/) const {
            return [this](auto* out, const auto* in, int count) {
                auto apply = Function::template prepare<Isa>(
                    [&](int column) { return kernels::splat<Isa>(parameters[column]); }, plain);
                kernels::for_each_vector<Isa>(count, [&](int i, int lanes) { apply(out + i, in + i, lanes); });
            };
        }
    };

    std::byte* input(int i = 0) const { return site_.address_of(c_.n.inputs[i], arena_); }
    std::byte* output(int i = 0) const { return site_.address_of(c_.n.outputs[i], arena_); }
    std::byte* at(address where) const { return site_.address_of(where.buffer, arena_) + where.offset; }
    operand operand_of(int tensor) const { return moves::symbolic_operand(c_.g, tensor); }

    /// Calls `use` with the variant as a `std::integral_constant`.
    template <int Variants>
    static void with_variant(int variant, auto use) {
        [&]<int... Each>(std::integer_sequence<int, Each...>) {
            static_cast<void>(((variant == Each && (use(std::integral_constant<int, Each>{}), true)) || ...));
        }(std::make_integer_sequence<int, Variants>{});
    }

    template <kernels::kernel Kernel>
    static status launch(const Kernel& k, int variant, std::initializer_list<std::byte*> pointers) {
        kernels::operands memory{};
        for (int i = 0; std::byte* const pointer : pointers) memory.pointers[i++] = pointer;
        status result = kernels::no_such_variant;
        with_variant<Kernel::variants>(variant, [&](auto known) { result = kernels::launch<Isa, known>(k, memory); });
        return result;
    }

    /// Applies a function of `kernels::rowwise` to `count` elements, from `first` on.
    template <class Function>
    void convert(const Function& function, int variant, int first, int count) const {
        using types = typename Function::types;
        std::byte* const out = output();
        const std::byte* const in = input();
        with_variant<types::variants>(variant, [&](auto known) {
            function.template prepare<Isa>(nullptr)(
                reinterpret_cast<storage_of<types::output(known)>*>(out) + first,
                reinterpret_cast<const storage_of<types::input(known)>*>(in) + first, count);
        });
    }

    /// Calls `visit(from, to, first, count)` for each run of elements that have one scaling in the input, and one in
    /// the output.
    void for_each_scaling(auto visit) const {
        const tensor_info &in = c_.input(), &out = c_.output();
        const quantization& axis = in.quant.per_axis() ? in.quant : out.quant;
        const int total = in.elements();
        const int count = axis.per_axis() ? in.shape.product(axis.axis + 1, in.shape.rank()) : total;
        for (int first = 0; first < total; first += count) {
            const int index = first / count % max(axis.count, 1);
            visit(in.quant[index], out.quant[index], first, count);
        }
    }

    /// All operators that move data share this code.
    [[gnu::noinline]] void run_moves(void (*state_moves)(const call&, moves&)) const {
        const int inputs = c_.input_count();
        operand operands[cpu_call::most_operands];
        for (int i = 0; i < inputs + c_.output_count(); ++i)
            operands[i] = operand_of(i < inputs ? c_.n.inputs[i] : c_.n.outputs[i - inputs]);
        never_destroyed<immediate_moves> holder;
        immediate_moves& m = holder.value;
        m.in.borrow(operands, inputs);
        m.out.borrow(operands + inputs, c_.output_count());
        m.runner = this;
        state_moves(c_, m);
    }

    void carry_out(const transfer& t) const {
        const int variant = kernels::size_variant(t.into.type);
        if (!t.from.at.exists())
            return static_cast<void>(launch(kernels::fill_kernel(t.into, t.bits), variant, {at(t.into.at)}));
        if (at(t.into.at) != at(t.from.at))
            static_cast<void>(launch(kernels::copy_kernel(t.from, t.into), variant, {at(t.into.at), at(t.from.at)}));
        if (const std::optional<scaling_change> change = t.change(c_)) requantize(t.into, *change);
    }

    /// Changes the scaling of elements where they lie.
    void requantize(const operand& x, const scaling_change& change) const {
        std::byte* const first = at(x.at);
        kernels::for_each_element(broadcast_nest(x, x, x).merged(), [&](nest::offsets element) {
            const auto apply = [&]<class T>(T) {
                T& value = reinterpret_cast<T*>(first)[element.output];
                value = static_cast<T>(change(value));
            };
            if (x.type == element_type::int16) apply(i16{});
            else if (x.type == element_type::int8) apply(i8{});
            else apply(u8{});
        });
    }

    const cpu_call& site_;
    call c_;
    std::byte *arena_, *working_;
};

template <simd::instruction_set Isa, loadable_operator Op>
[[gnu::noinline]] status run_operator(cpu_call& site, int version, std::byte* arena, const arena_layout& layout) {
    Op op{};
    if (!site.read(op, version)) return status::failure("the file has changed since it was loaded");
    return cpu_runner<Isa>{site, arena, arena + layout.working_start()}.run(op);
}

}  // namespace npuq::loader
