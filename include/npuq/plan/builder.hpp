#pragma once

#include <npuq/plan/draft.hpp>

#include <optional>

namespace npuq::plan {

/// Builds a draft: gives tensors their buffers, and collects constants and steps.
class builder {
  public:
    constexpr explicit builder(graph& source) : g(source), placed_(source.tensors.size()) {}

    /// A tensor gets a dense buffer of its own on first use, unless it has been made a view.
    constexpr operand operand_of(int tensor) {
        if (is_placed(tensor)) return placed_[tensor];
        const tensor_info& t = g.tensors[tensor];
        const address at =
            t.is_constant ? constant(t.data)
            : t.planned_offset >= 0 && !t.is_state
                ? within_vela_arena(t.planned_offset, t.bytes())
                : address{result.buffers.add({t.is_state ? region::state : region::arena, t.bytes(), t.name})};
        if (t.is_state) {
            const address value = t.data.size() > 0 ? constant(t.data) : address{};
            result.first_values.add(
                {at, t.bytes(), value, static_cast<u8>(bytes_of(t.type) == 1 ? t.zero_point() : 0)});
        }
        return placed_[tensor] = {at, t.type, t.shape, t.shape.strides(), t.zero_point()};
    }

    /// Makes a tensor the whole of a region.
    constexpr void place_in(int tensor, region where) {
        const tensor_info& t = g.tensors[tensor];
        make_view(tensor, {{result.buffers.add({where, t.bytes()})}, t.type, t.shape, t.shape.strides()});
    }

    constexpr bool is_placed(int tensor) const { return placed_[tensor].at.exists(); }

    /// From now on, the tensor is these elements.
    constexpr void make_view(int tensor, const operand& elements) {
        placed_[tensor] = elements.with_zero_point(g.tensors[tensor].zero_point());
    }

    constexpr region region_of(address at) const { return result.buffers[at.buffer].where; }
    constexpr address scratch(i64 bytes, byte_view name = {}) {
        return {result.buffers.add({region::arena, static_cast<int>(min(bytes, limits::arena_bytes)), name})};
    }

    constexpr operand temporary(element_type type, const shape& extents, int zero_point = 0) {
        return {scratch(i64{extents.elements()} * bytes_of(type)), type, extents, extents.strides(), zero_point};
    }

    constexpr address within_vela_arena(int offset, int bytes) {
        if (!vela_arena_.exists()) vela_arena_ = {result.buffers.add({region::arena})};
        int& size = result.buffers[vela_arena_.buffer].bytes;
        size = max(size, offset + bytes);
        return vela_arena_ + offset;
    }

    /// Starts a constant buffer, which `add_piece` then fills.
    constexpr address begin_constant() {
        return {result.buffers.add({.where = region::constants, .node = node_index})};
    }

    template <encoder Encoder>
    constexpr void add_chunk(const Encoder& r, blob first = {}, blob second = {}, blob third = {}) {
        result.chunks.add(chunk::of(result.buffers.size() - 1, r, first, second, third));
    }

    /// Ends the buffers from `first` on. If earlier ones have the same pieces, as when layers share their weights, it
    /// drops these and returns those.
    constexpr address end_constant(address first) {
        list<chunk>& chunks = result.chunks;
        int start = chunks.size();
        while (start > 0 && chunks[start - 1].buffer >= first.buffer) --start;
        const made_constant own{fingerprint(chunks.back()), start, chunks.size() - start};
        for (const made_constant& known : made_) {
            if (known.fingerprint != own.fingerprint || known.count != own.count) continue;
            const int buffer = chunks[known.first].buffer;
            int same = 0;
            while (same < own.count &&
                   chunks[known.first + same].buffer - buffer == chunks[start + same].buffer - first.buffer &&
                   equal(chunks[known.first + same], chunks[start + same]))
                ++same;
            if (same < own.count) continue;
            chunks.resize(start), result.buffers.resize(first.buffer);
            return {buffer};
        }
        made_.add(own);
        return first;
    }

    /// Small constants, such as tables, are stored once however many operators use them.
    constexpr address constant(blob data) {
        constexpr int small = 2048, chunk_bytes = 4 * chunk_weights;
        for (const auto& [known, where] : small_constants_)
            if (known.bytes.size == data.bytes.size && g.bytes(known) == g.bytes(data)) return where;
        const address where = begin_constant();
        for (int at = 0; at < data.size(); at += chunk_bytes)
            add_chunk(verbatim{}, data.slice(at, min(chunk_bytes, data.size() - at)));
        if (data.size() <= small && small_constants_.size() < 256) small_constants_.add({data, where});
        return where;
    }

    /// Each value as `width` bytes.
    template <std::integral T>
    constexpr address constant(const list<T>& values, int width = sizeof(T)) {
        const int pool = g.pool.size(), buffers = result.buffers.size();
        const address where = constant(g.keep(values, width));
        if (where.buffer < buffers) g.pool.resize(pool);
        return where;
    }

    constexpr operand scalar(element_type type, i64 value, int zero_point = 0) {
        return {constant(list<i64>{value}, bytes_of(type)), type, {}, {}, zero_point};
    }

    /// The value of an 8- or 16-bit operand that is one small constant.
    constexpr std::optional<int> value_of(const operand& x) const {
        if (x.shape.elements() > 1 || !is_quantized(x.type) || region_of(x.at) != region::constants) return {};
        for (const auto& [known, where] : small_constants_)
            if (where.buffer == x.at.buffer)
                return with_storage(x.type, [&, data = g.bytes(known)]<class T>(T) {
                    return static_cast<int>(data.load<T>(x.at.offset));
                });
        return {};
    }

    template <class Kernel>
        requires named<Kernel> && word_struct<Kernel>
    constexpr void add_step(const Kernel& kernel, const small_list<address, step::most_operands>& operands,
                            int variant = 0, const overwriting& overwrites = {}) {
        result.steps.add({node_index, id_of<Kernel>, variant, erased<64>::from(kernel), operands, overwrites});
        result.steps.back().writes_state = writes_state;
    }

    graph& g;
    draft result;
    int node_index = 0;         ///< of the operator being lowered
    bool writes_state = false;  ///< whether that operator does

  private:
    struct stored_constant {
        blob data;
        address where;
    };

    struct made_constant {
        u32 fingerprint = 0;
        int first = 0, count = 0;  ///< among the pieces
    };

    constexpr u32 fingerprint(const chunk& p) const {
        u32 hash = 0;
        for (const blob& source : p.from)
            for (const byte_view bytes = g.bytes(source); const int i : {0, 1, 2, 3, 5, 7})
                hash = hash * 257 + (bytes.size == 0 ? 0U : bytes.data[i * (bytes.size / 8)]);
        for (const u32 word : p.parameters.words) hash = hash * 31 + word;
        return hash;
    }

    constexpr bool equal(const chunk& a, const chunk& b) const {
        bool same = a.kind == b.kind && a.parameters == b.parameters;
        // The pieces of one buffer have the same sources, so those of its first stand for all.
        for (int i = 0; same && i < 3 && (&a == result.chunks.begin() || (&a - 1)->buffer != a.buffer); ++i)
            same = g.bytes(a.from[i]) == g.bytes(b.from[i]);
        return same;
    }

    list<operand> placed_;
    list<made_constant> made_;
    list<stored_constant> small_constants_;
    address vela_arena_;
};

/// What the `lower` function of an operator starts from on either processor. Its operands are placed beforehand.
struct lowering_context {
    builder& plan;
    list<operand> inputs{}, outputs{};

    constexpr const operand& input(int i = 0) const { return inputs[i]; }
    constexpr const operand& output(int i = 0) const { return outputs[i]; }

    /// Of the inputs and then the outputs.
    constexpr small_list<address, step::most_operands> places() const {
        small_list<address, step::most_operands> all;
        for (const list<operand>* side : {&inputs, &outputs})
            for (const operand& x : *side)
                if (x.at.exists()) all.add(x.at);
        return all;
    }
};

/// The operand itself if it is dense, and else a copy that is.
template <std::derived_from<lowering_context> Context>
constexpr operand made_dense(const Context& to, const operand& x) {
    if (x.dense()) return x;
    const operand dense = to.plan.temporary(x.type, x.shape, x.zero_point);
    copy(to, x, dense);
    return dense;
}

}  // namespace npuq::plan
