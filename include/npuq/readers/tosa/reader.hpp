#pragma once

#include <npuq/readers/tosa/patterns.hpp>

#include <span>

namespace npuq::tosa {

/// Turns a TOSA file into a graph, which points into the file's bytes. An operator becomes one of TFLite's where that
/// computes the same, and otherwise one of those in ops/tosa/. It starts from the outputs, so an operator that has been
/// fused into all of its readers is never translated.
template <class Operators>
class reader {
  public:
    constexpr reader(byte_view bytes, violations& found) : file_(bytes, found) {}

    constexpr graph read() {
        if (!file_.sound()) return {};
        list<interval> nodes_of(file_.operations.size(), {0, -1});  // the positions of each one's drafts
        list<bool> translated(file_.operations.size());
        for (list<int> wanted = file_.g.outputs; !wanted.empty();) {
            const operation& o = file_.producer(wanted.back());
            wanted.erase(wanted.size() - 1);
            if (o.what == code::unknown) continue;
            const auto position = static_cast<int>(&o - file_.operations.begin());
            if (std::exchange(translated[position], true)) continue;
            const int first = to_.drafts.size();
            to_.index = o.index;
            translate(o);
            if (!file_.within(to_.drafts.size(), limits::operators, "operators") ||
                !file_.within(file_.g.pool.size(), most_pool_bytes, "bytes of multipliers and tables") ||
                !file_.sound())
                return {};
            nodes_of[position] = {first, to_.drafts.size() - 1};
            for (int i = first; i < to_.drafts.size(); ++i) wanted.append(to_.drafts[i].n.inputs);
        }

        list<draft_node> in_order;
        in_order.reserve(to_.drafts.size());
        for (const interval own : nodes_of)
            for (i64 i = own.low; i <= own.high; ++i) in_order.add(std::move(to_.drafts[static_cast<int>(i)]));
        const int next_index = file_.operations.empty() ? 0 : file_.operations.back().index + 1;
        zero_point_assigner<Operators>{file_.g, next_index}.run(std::move(in_order));
        return std::move(file_.g);
    }

  private:
    static constexpr int most_pool_bytes = 1 << 26;

    constexpr int rank_of(int tensor) const { return file_.tensor(tensor).shape.rank(); }
    constexpr int axis_of(const operation& o) const {
        return file_.attributes(o).template get<i32>(schema::first::field);
    }

    /// Of an input that is a shape, `count` values from `first` on and `step` apart.
    constexpr shape extents(const operation& o, int input, int count, std::string_view what, int first = 0,
                            int step = 1) {
        const list<int> all = file_.shape_values(o, input, count * step, what);
        shape result;
        for (int i = first; i < all.size(); i += step) result.add(all[i]);
        return result;
    }

    constexpr void translate(const operation& o) {
        const int in = o.inputs[0], rank = rank_of(in);
        const auto unary = [&](const auto& op) { to_.add(op, {in}, o.output, shared_zero_point); };
        const auto same = [&](const auto& op) { to_.add(op, o.inputs, o.output, shared_zero_point); };
        window_translator windows{file_, to_};
        switch (o.what) {
        case code::conv2d:
        case code::depthwise_conv2d:
        case code::transpose_conv2d: return windows.add_plain_convolution(o);
        case code::conv3d: return windows.add_volume_convolution(o);
        case code::avg_pool2d:
        case code::max_pool2d: return windows.add_pool(o);
        case code::resize: return windows.add_resize(o);
        case code::rescale: return add_rescale(o);
        case code::matmul: return add_plain_matmul(o);
        case code::clamp: return add_clamp(o);
        case code::table: return add_table(o);
        case code::pad: return add_pad(o);
        case code::scatter: return add_scatter(o);
        case code::cast: return add_cast(o);
        case code::add: return same(op::add{});
        case code::sub: return same(op::sub{});
        case code::intdiv: return same(op::div{});
        case code::maximum: return same(op::maximum{});
        case code::minimum: return same(op::minimum{});
        case code::equal: return same(op::equal{});
        case code::greater: return same(op::greater{});
        case code::greater_equal: return same(op::greater_equal{});
        case code::logical_and: return same(op::logical_and{});
        case code::logical_or: return same(op::logical_or{});
        case code::logical_xor: return same(op::not_equal{});
        case code::logical_not: return same(op::logical_not{});
        case code::select:
            return void(to_.add(op::select_v2{}, {o.inputs[1], o.inputs[2], in}, o.output, shared_zero_point));
        case code::argmax: return unary(op::arg_max{{axis_of(o)}});
        case code::reduce_all: return unary(op::reduce_all{{axis_of(o)}, true});
        case code::reduce_any: return unary(op::reduce_any{{axis_of(o)}, true});
        case code::reduce_max: return unary(op::reduce_max{{axis_of(o)}, true});
        case code::reduce_min: return unary(op::reduce_min{{axis_of(o)}, true});
        case code::reduce_sum: return unary(op::sum{{axis_of(o)}, true});
        case code::concat: return same(op::concatenation{axis_of(o)});
        case code::gather: return same(op::gather{.axis = 1, .batch_dims = 1});
        case code::identity: return to_.finish_with_reshape(in, o.output);
        case code::reshape: return unary(op::reshape{extents(o, 1, rank_of(o.output), "shape")});
        case code::reverse: return unary(op::reverse_v2{{axis_of(o)}});
        case code::slice: return unary(op::slice{extents(o, 1, rank, "start"), extents(o, 2, rank, "size")});
        case code::tile: return unary(op::tile{extents(o, 1, rank, "multiples")});
        case code::transpose:
            return unary(op::transpose{file_.numbers(o, schema::first::field, rank, {0, rank - 1}, "permutation")});
        default: return add_scalar_function(o);
        }
    }

    constexpr void add_rescale(const operation& o) {
        const rescaling r = finder_.rescaling_of(o);
        if (!file_.sound() || pattern_fuser{file_, to_}.fuse(o, r)) return;
        const element_type from = file_.type_of(o.inputs[0]);
        if (!r.is_plain() || from == element_type::int64) return add_scalar_function(o);
        if (from == element_type::int32 && add_as_table(o)) return;
        to_.add(op::tosa_rescale{{}, r.scaling()}, {o.inputs[0]}, o.output,
                {.inputs = {r.input_zero_point}, .output = r.output_zero_point});
    }

    /// Any int8 function of one int8 tensor is a LUT, such as the operators that spell out a leaky ReLU.
    constexpr bool add_as_table(const operation& o) {
        int source = node::absent;
        const list<i64> entries =
            file_.type_of(o.output) == element_type::int8 ? finder_.tabulate(o, source) : list<i64>(0);
        if (entries.empty() || source == node::absent || file_.tensor(source).shape != file_.tensor(o.output).shape)
            return false;
        to_.add(op::tosa_table{{}, file_.g.keep_table(entries, 1)}, {source}, o.output);
        return true;
    }

    constexpr void add_scalar_function(const operation& o) {
        std::optional<scalar_step> step = finder_.step_of(o);
        if (!schema::integers.contains(file_.type_of(o.output))) file_.fail(o, "its output must be ", schema::integers);
        if (!step || !file_.sound() || add_as_table(o)) return;
        if (step->second == node::absent) {
            list<i64> factors;
            for (const rescaling r = finder_.rescaling_of(o); const multiplier m : r.factors)
                factors.add(op::tosa_elementwise::packed(m));
            step->second =
                to_.constant(element_type::int64, factors.size() == 1 ? shape{} : shape{factors.size()}, factors);
        }
        to_.add(step->function, {o.inputs[0], step->second}, o.output);
    }

    constexpr bool keeps_type(const operation& o) {
        if (file_.type_of(o.output) != file_.type_of(o.inputs[0]))
            file_.fail(o, "its output must have the type of its input");
        return file_.sound();
    }

    constexpr void add_clamp(const operation& o) {
        const element_type type = file_.type_of(o.inputs[0]);
        const auto bound = [&](int field) -> int {
            const byte_view bytes = file_.attributes(o).vector(field);
            if (bytes.size >= bytes_of(type))
                return type == element_type::int8 ? bytes.load<i8>(0) : bytes.load<i16>(0);
            file_.fail(o, "it lacks a bound");
            return 0;
        };
        const clamp_range range{bound(schema::clamp::min_val), bound(schema::clamp::max_val)};
        if (range.low > range.high) file_.fail(o, "its lower bound is above its upper one");
        if (!keeps_type(o)) return;
        if (range == range_after(activation::none, type, {})) return to_.finish_with_reshape(o.inputs[0], o.output);
        to_.add(op::tosa_clamp{{}, range}, {o.inputs[0]}, o.output, shared_zero_point);
    }

    constexpr void add_table(const operation& o) {
        constexpr int byte_entries = 256, int16_entries = 513;
        const element_type type = file_.type_of(o.inputs[0]);
        const bool interpolates = type == element_type::int16;
        if (file_.type_of(o.inputs[1]) != type ||
            file_.type_of(o.output) != (interpolates ? element_type::int32 : type) || rank_of(o.inputs[1]) != 1)
            file_.fail(o, "TOSA does not allow the types of its operands");
        if (!file_.expect_constant(o, 1, interpolates ? int16_entries : byte_entries, "table") || !file_.sound())
            return;
        if (interpolates) {
            to_.add(op::tosa_elementwise{op::tosa_elementwise::function::interpolate, type}, o.inputs, o.output);
            return;
        }
        const byte_view stored = file_.g.bytes(file_.tensor(o.inputs[1]).data);
        list<u8> entries;
        entries.append(std::span{stored.data, byte_entries});
        to_.add(op::tosa_table{{}, file_.g.keep_table(entries, 1)}, {o.inputs[0]}, o.output);
    }

    /// TFLite's PAD fills with the zero point, and a window can take it over.
    constexpr void add_pad(const operation& o) {
        const int in = o.inputs[0], value = o.inputs[2];
        const shape before = extents(o, 1, rank_of(in), "padding", 0, 2),
                    after = extents(o, 1, rank_of(in), "padding", 1, 2);
        const element_type type = file_.type_of(in);
        const bool is_known = is_quantized(type) && file_.tensor(value).is_constant;
        const int stored = is_known ? file_.scalar(o, 2, type, "value") : 0;
        if (is_known && (type == element_type::int8 || stored == 0))
            to_.add(op::pad{before, after}, {in}, o.output, {.output = stored, .shared = true});
        else to_.add(op::padv2{before, after}, {in, value}, o.output, shared_zero_point);
    }

    /// Every NPU can widen, as it does for a RESCALE.
    constexpr void add_cast(const operation& o) {
        const element_type from = file_.type_of(o.inputs[0]), into = file_.type_of(o.output);
        if (is_quantized(from) && schema::integers.contains(into) && bytes_of(from) < bytes_of(into))
            to_.add(op::tosa_rescale{}, o.inputs, o.output, {.inputs = {0}, .output = 0});
        else to_.add(op::cast{}, o.inputs, o.output);
    }

    /// Without a RESCALE after it, the products of [N, H, C, 1] and [N, 1, C, W] are summed over C.
    constexpr void add_plain_matmul(const operation& o) {
        constexpr int depth_axis = 2;
        const int a = to_.widened_by(o.inputs[0], file_.zero_point(o, 2, o.inputs[0])),
                  b = to_.widened_by(o.inputs[1], file_.zero_point(o, 3, o.inputs[1]));
        const shape rows = file_.tensor(o.inputs[0]).shape, columns = file_.tensor(o.inputs[1]).shape;
        if (rows.rank() != 3 || columns.rank() != 3 || rows[2] != columns[1] ||
            file_.type_of(o.inputs[1]) != file_.type_of(o.inputs[0]))
            return file_.fail(o, "the matrices ", rows, " and ", columns, " do not fit each other");
        const int products =
            to_.apply(op::mul{}, {to_.reshaped(a, rows.inserted(3, 1)), to_.reshaped(b, columns.inserted(1, 1))});
        to_.add(op::sum{{depth_axis}}, {products}, o.output);
    }

    /// Inputs: values as [N, K, C], indices as [N, W], and updates as [N, W, C]. Each of the K rows looks for itself
    /// among the indices.
    constexpr void add_scatter(const operation& o) {
        constexpr int most_rows = 1 << 16, index_axis = 2;
        const shape values = file_.tensor(o.inputs[0]).shape, indices = file_.tensor(o.inputs[1]).shape;
        if (values.rank() != 3 || indices.rank() != 2 || !interval{1, most_rows}.contains(values[1]))
            return file_.fail(o, "its values must be [N, K, C] with K at most 65536, and its indices [N, W]");
        list<int> numbers(values[1]);
        for (int i = 0; i < numbers.size(); ++i) numbers[i] = i;
        const int rows = to_.constant(element_type::int32, {1, values[1], 1}, numbers);
        const int named = to_.reshaped(o.inputs[1], indices.inserted(1, 1));
        const int matches = to_.add(op::equal{}, {rows, named}, to_.temporary(element_type::boolean));
        const int marks = to_.add(op::cast{}, {matches}, to_.temporary(element_type::int8));
        const int chosen = to_.add(op::arg_max{{index_axis}}, {marks}, to_.temporary(element_type::int32));
        const int updates = to_.apply(op::gather{.axis = 1, .batch_dims = 1}, {o.inputs[2], chosen});
        const int is_named = to_.apply(op::reduce_any{{index_axis}, true}, {matches});
        to_.add(op::select_v2{}, {updates, o.inputs[0], is_named}, o.output, shared_zero_point);
    }

    block<Operators> file_;
    node_builder<Operators> to_{file_};
    arithmetic_finder<Operators> finder_{file_};
};

}  // namespace npuq::tosa
