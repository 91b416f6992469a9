#pragma once

#include <npuq/host/summary.hpp>

#include <vector>

namespace npuq {

/// The front of trade-offs between SRAM and cycles, from size mode to speed mode, or to the limit if `target` has one.
/// It compiles the model for each point, so the figures are exact. It is empty if the model is refused.
template <target Target = cpu>
std::vector<tradeoff_point> tradeoff(const graph& g, compiler::settings target) {
    // Limits are a twentieth apart, and a point must be faster than the one before by one part in 200.
    constexpr int step_share = 20, least_step = 256, least_gain = 200;
    const options given = target.options;
    const auto measure = [&](goal optimise, int limit) {
        target.options.optimise = optimise;
        target.options.sram_limit = limit;
        const host::compilation compiled = host::compile<Target>(g, target);
        std::optional<tradeoff_point> point;
        if (compiled.program.refusals.empty())
            point = {target.options, compiled.program.size, host::estimated_cycles(compiled)};
        return point;
    };
    const std::optional<tradeoff_point> smallest = measure(goal::size, given.sram_limit),
                                        fastest = measure(goal::speed, given.sram_limit);
    if (!smallest || !fastest) return {};

    std::vector<tradeoff_point> front{*smallest};
    const auto add = [&](const tradeoff_point& point) {
        while (!front.empty() && front.back().size.sram_bytes >= point.size.sram_bytes) front.pop_back();
        front.push_back(point);
    };
    for (int limit = smallest->size.sram_bytes;
         (limit += max(limit / step_share, least_step)) < fastest->size.sram_bytes;) {
        const std::optional<tradeoff_point> point = measure(goal::speed, limit);
        const i64 to_beat = front.back().estimated_cycles;
        if (point && point->estimated_cycles < to_beat - to_beat / least_gain &&
            point->estimated_cycles > fastest->estimated_cycles)
            add(*point);
    }
    if (fastest->estimated_cycles < front.back().estimated_cycles) add(*fastest);
    return front;
}

}  // namespace npuq
