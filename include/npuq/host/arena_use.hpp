#pragma once

#include <npuq/host/figures.hpp>

// Names the buffers of the arena, and finds how much SRAM holds data at each step.
namespace npuq::host {

/// The position of the input or output that fills a buffer, if one does.
inline std::optional<int> edge_in(const plan::buffer& b, const list<plan::io_tensor>& edges) {
    for (int i = 0; i < edges.size(); ++i)
        if (const address at = edges[i].at;
            at.buffer == static_cast<int>(b.where) && at.offset == b.offset && edges[i].tensor.bytes() == b.bytes)
            return i;
    return {};
}

inline summary::block describe_buffer(const plan::program& program, const plan::allocation& a,
                                      const layer_map& layers) {
    using enum summary::contents;
    const plan::buffer& b = program.buffers[a.buffer];
    std::string layer = "layer " + std::to_string(b.node);
    if (layers.contains(b.node)) layer += " (" + layers.at(b.node).type + ')';
    const auto named = [&](summary::contents kind, const std::string& otherwise) {
        return summary::block{
            b.name.size > 0 ? string_of(b.name) : otherwise, a.offset, a.bytes, a.live.first, a.live.last, kind};
    };
    if (b.is_staged) return named(staged_constants, "constants of " + layer);
    if (const std::optional<int> i = a.live.first == 0 ? edge_in(b, program.inputs) : std::nullopt)
        return named(input, "input " + std::to_string(*i));
    const bool outlives_run = a.live.last >= program.timeline.size() - 1;
    if (const std::optional<int> i = outlives_run ? edge_in(b, program.outputs) : std::nullopt)
        return named(output, "output " + std::to_string(*i));
    return named(b.rolling_rows > 0 ? rolling_buffer : feature_map, "data of " + layer);
}

/// For each step, the bytes from an offset on that hold data. Bytes that two buffers share count once.
inline std::vector<i64> bytes_in_use(const summary& s, i64 from_offset) {
    std::multimap<i64, const summary::block*> by_offset;
    for (const summary::block& b : s.arena) by_offset.emplace(b.offset, &b);
    std::vector<i64> used(s.timeline.size()), counted_to(s.timeline.size(), from_offset);
    for (const auto& [offset, b] : by_offset)
        for (std::size_t step = to_size(b->first); step < used.size() && static_cast<int>(step) <= b->last; ++step) {
            const i64 start = max(counted_to[step], offset);
            counted_to[step] = max(start, offset + b->bytes);
            used[step] += counted_to[step] - start;
        }
    return used;
}

inline void add_arena(const plan::program& program, layer_map& layers, summary& whole) {
    for (const plan::allocation& a : program.arena) whole.arena.push_back(describe_buffer(program, a, layers));
    whole.timeline.assign(program.timeline.begin(), program.timeline.end());
    const std::vector<i64> used =
        bytes_in_use(whole, whole.memory == memory_mode::dedicated_sram ? program.size.fast_start : 0);
    for (std::size_t step = 0; step < used.size(); ++step) {
        if (const auto found = layers.find(whole.timeline[step]);
            found != layers.end() && found->second.place != "none")
            found->second.sram_bytes = max(found->second.sram_bytes, used[step]);
        if (used[step] <= whole.peak_bytes) continue;
        whole.peak_bytes = used[step];
        whole.peak_step = static_cast<int>(step);
    }
}

}  // namespace npuq::host
