#pragma once

#include <npuq/backends/ethosu/dependencies.hpp>
#include <npuq/backends/ethosu/u85/geometry.hpp>

// A chain is one kernel: a convolution or a pool, and elementwise operations after it, which take each block from a
// buffer inside the NPU. They then work while the multipliers compute the next block.
//
// Chains are formed last, from kernels that the schedule has made adjacent. So they work on the stripes of a cascade
// too, but the buffer that a chain passes by keeps its room.
namespace npuq::ethosu::u85 {

/// Marks each operation whose OFM nothing reads but the operation after it, which may overwrite it. `shared` marks the
/// buffers that something else than the NPU touches.
constexpr void mark_sole_readers(list<operation>& operations, const list<plan::buffer>& buffers,
                                 const list<bool>& shared) {
    list<int> last_user(buffers.size());
    for (int i = 0; i < operations.size(); ++i)
        for (const feature_map* map : {&operations[i].ifm, &operations[i].ifm2, &operations[i].ofm})
            if (map->exists()) last_user[map->at.buffer] = i;
    for (int i = 0; i + 1 < operations.size(); ++i) {
        const feature_map& out = operations[i].ofm;
        const operation& next = operations[i + 1];
        const int buffer = out.at.buffer;
        const bool reads_once =
            next.ifm.at.buffer != next.ifm2.at.buffer && (next.ifm.coincides(out) || next.ifm2.coincides(out));
        const bool is_last =
            last_user[buffer] == i + 1 && !shared[buffer] && buffers[buffer].where == plan::region::arena;
        operations[i].feeds_only_next = reads_once && (is_last || next.ofm.coincides(out));
    }
}

/// Some adjacent kernels that run as one, or a lone one.
struct chain {
    int length = 1;
    accesses touched{};

    /// The longest chain that starts with the first of some kernels.
    static constexpr chain from(const operation* kernels, int count, const accesses& of_first,
                                const list<plan::buffer>& buffers) {
        // A chain makes the stream set some 200 bytes of registers again, which a smaller kernel does not repay.
        constexpr int fewest_elements = 2048;
        const operation& first = kernels[0];
        chain all{.touched = of_first};
        const bool is_plain = !first.transposes && reversal_of(first.ofm) == reversal::none;
        if (!uses_accumulators(first) || !is_plain || first.ofm.shape.elements() < fewest_elements) return all;
        const feature_map* second_input = nullptr;  // of a later member, in memory
        for (int i = 1; i < min(count, longest_chain); ++i) {
            const operation &last = kernels[i - 1], &next = kernels[i];
            if (!last.feeds_only_next || next.kind != operation_kind::elementwise) break;
            const bool takes_ifm = next.ifm.coincides(last.ofm);
            if (!takes_ifm && !next.ifm2.coincides(last.ofm)) break;
            if (next.ofm.shape != first.ofm.shape || bytes_of(last.ofm.type) > 4) break;

            accesses touched = all.touched;
            const feature_map& other = takes_ifm ? next.ifm2 : next.ifm;
            if (other.exists()) {
                if (touched.ifm2.region >= 0 || other.shape != first.ofm.shape) break;
                touched.ifm2 = addresses_of(buffers, other);
                second_input = &other;
            }
            // The schedule takes the inputs of earlier members to be dead by the time that this one writes.
            touched.ofm = addresses_of(buffers, next.ofm);
            const bool in_place = second_input != nullptr && second_input->coincides(next.ofm);
            if (touched.ofm.meets(touched.ifm) || touched.ofm.meets(touched.weights) ||
                (touched.ofm.meets(touched.ifm2) && !in_place))
                break;
            touched.uses_luts = touched.uses_luts || next.lut.exists();
            all = {all.length + 1, touched};
        }
        return all;
    }
};

}  // namespace npuq::ethosu::u85
