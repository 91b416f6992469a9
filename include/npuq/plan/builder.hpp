#pragma once

#include <npuq/plan/program.hpp>
#include <npuq/plan/real_weights.hpp>

#include <optional>

namespace npuq::plan {

/// Builds a lowered program: gives tensors their buffers, and collects the constants.
class builder {
  public:
    constexpr explicit builder(graph& source) : g(source), placed_(source.tensors.size()) {}

    /// A tensor gets a dense buffer of its own on first use, unless it has been placed before.
    constexpr operand operand_of(int tensor) {
        if (is_placed(tensor)) return placed_[tensor];
        const tensor_info& t = g.tensors[tensor];
        place_at(tensor, t.dequantized_from >= 0 ? reals(tensor, real_weights::in_order(t.elements()))
                         : t.is_constant         ? constant(t.data)
                                         : add_buffer(t.is_state ? region::state : region::arena, t.bytes(), t.name));
        if (t.is_state)
            result.initial_states.add({.at = placed_[tensor].at,
                                       .bytes = t.bytes(),
                                       .constant = t.data.size() > 0 ? constant(t.data) : address{},
                                       .filler = static_cast<u8>(bytes_of(t.type) == 1 ? t.zero_point() : 0)});
        return placed_[tensor];
    }

    constexpr bool is_placed(int tensor) const { return placed_[tensor].at.exists(); }

    /// From now on, the tensor is dense at this address.
    constexpr void place_at(int tensor, address at) {
        const tensor_info& t = g.tensors[tensor];
        placed_[tensor] = {at, t.type, t.shape, t.shape.strides(), t.zero_point()};
    }

    /// From now on, the tensor is these elements.
    constexpr void make_view(int tensor, const operand& elements) {
        placed_[tensor] = elements.with_zero_point(g.tensors[tensor].zero_point());
    }

    constexpr address add_buffer(region where, int bytes, byte_view name = {}) {
        return {result.buffers.add({.where = where, .bytes = bytes, .name = name, .node = node_index})};
    }

    constexpr region region_of(address at) const { return result.buffers[at.buffer].where; }
    constexpr address scratch(i64 bytes) {
        return add_buffer(region::arena, static_cast<int>(min(bytes, limits::arena_bytes)));
    }

    /// State that only one task sees, and that starts as zeros.
    constexpr address own_state(int bytes) {
        const address at = add_buffer(region::state, bytes);
        result.initial_states.add({.at = at, .bytes = bytes, .constant = {}});
        return at;
    }

    constexpr operand temporary(element_type type, const shape& extents, int zero_point = 0) {
        return {scratch(i64{extents.elements()} * bytes_of(type)), type, extents, extents.strides(), zero_point};
    }

    /// Starts a constant. It is one buffer or several, which `add_chunk` fills from these sources.
    constexpr void begin_constant(const basic_sources<blob>& from) {
        open_ = {.buffer = result.buffers.size(), .first_chunk = result.chunks.size(), .from = from};
        next_buffer();
    }

    constexpr void next_buffer() { result.buffers.add({.where = region::constants, .node = node_index}); }

    template <encoder Encoder>
    constexpr void add_chunk(const Encoder& e) {
        result.chunks.add(chunk::of(result.buffers.size() - 1, e, open_.from));
    }

    /// Returns the first buffer of the constant. If an earlier one is the same, as when layers share their weights or
    /// their LUT, this one is dropped for that.
    constexpr address end_constant() {
        open_.chunks = result.chunks.size() - open_.first_chunk;
        open_.fingerprint = fingerprint(open_.from);
        for (const stored_constant& known : constants_) {
            if (known.fingerprint != open_.fingerprint || !same_constant(known, open_)) continue;
            result.chunks.resize(open_.first_chunk);
            result.buffers.resize(open_.buffer);
            return {known.buffer};
        }
        return {constants_[constants_.add(open_)].buffer};
    }

    /// The bytes as they are.
    constexpr address constant(blob data) {
        constexpr int chunk_bytes = chunk_weights;
        begin_constant({data});
        result.buffers.back().bytes = data.size();
        for (int at = 0; at < data.size(); at += chunk_bytes)
            add_chunk(verbatim{at, min(chunk_bytes, data.size() - at)});
        return end_constant();
    }

    /// Each value as `width` bytes.
    template <std::integral T>
    constexpr address constant(const list<T>& values, int width = sizeof(T)) {
        const int pool_bytes = g.pool.size(), buffers = result.buffers.size();
        const address where = constant(g.keep(values, width));
        if (where.buffer < buffers) g.pool.resize(pool_bytes);
        return where;
    }

    /// The values of a float32 constant in a layout. A tensor that is absent gives zeros.
    constexpr address reals(int tensor, const real_weights& layout) {
        if (tensor != node::absent && g.tensors[tensor].dequantized_from >= 0)
            tensor = g.tensors[tensor].dequantized_from;
        tensor_info source;
        if (tensor != node::absent) source = g.tensors[tensor];
        begin_constant(real_weights::sources_of(source));
        layout.for_each_chunk(source, [&](const real_weights& part) { add_chunk(part); });
        return end_constant();
    }

    constexpr operand scalar(element_type type, i64 value, int zero_point = 0) {
        return {constant(list<i64>{value}, bytes_of(type)), type, {}, {}, zero_point};
    }

    /// The value of an 8- or 16-bit operand that is one constant element.
    constexpr std::optional<int> value_of(const operand& x) const {
        if (x.shape.elements() > 1 || !is_quantized(x.type) || region_of(x.at) != region::constants) return {};
        for (const stored_constant& known : constants_)
            if (known.buffer == x.at.buffer && known.from.data.size() > 0)
                return with_storage(x.type, [&, data = g.bytes(known.from.data)]<class T>(T) {
                    return static_cast<int>(data.load<T>(x.at.offset));
                });
        return {};
    }

    graph& g;
    lowered_program result;
    int node_index = 0;  ///< of the operator that is being lowered

  private:
    struct stored_constant {
        int buffer = 0;
        int first_chunk = 0, chunks = 0;
        basic_sources<blob> from{};
        u32 fingerprint = 0;
    };

    /// A hash of the sizes and of a few bytes, which tells most constants apart.
    constexpr u32 fingerprint(const basic_sources<blob>& from) const {
        constexpr int samples = 6;
        u32 hash = 0;
        for (const blob* source : {&from.data, &from.biases}) {
            const byte_view bytes = g.bytes(*source);
            hash += static_cast<u32>(bytes.size);
            for (int i = 0; i < samples && bytes.size > 0; ++i)
                hash = hash * 257 + bytes.data[i * (bytes.size / samples)];
        }
        return hash;
    }

    constexpr bool same_constant(const stored_constant& a, const stored_constant& b) const {
        if (a.chunks != b.chunks) return false;
        for (int i = 0; i < a.chunks; ++i) {
            const chunk &of_a = result.chunks[a.first_chunk + i], &of_b = result.chunks[b.first_chunk + i];
            if (of_a.kind != of_b.kind || of_a.buffer - a.buffer != of_b.buffer - b.buffer ||
                of_a.parameters != of_b.parameters)
                return false;
        }
        return g.bytes(a.from.biases) == g.bytes(b.from.biases) && g.bytes(a.from.scales) == g.bytes(b.from.scales) &&
               g.bytes(a.from.data) == g.bytes(b.from.data);
    }

    list<operand> placed_;  ///< for each tensor
    list<stored_constant> constants_;
    stored_constant open_;
};

}  // namespace npuq::plan
