#pragma once

#include <npuq/backends/ethosu/generation.hpp>
#include <npuq/backends/ethosu/stripes.hpp>
#include <npuq/schedule/staging.hpp>

namespace npuq::ethosu {

/// Writes one command stream. A kernel is one depth slice of one stripe of an operation, which the NPU runs by one
/// command. DMAs for staged constants and for LUTs stand between the kernels.
template <generation Npu>
class stream_writer {
  public:
    constexpr stream_writer(const Npu& npu, const plan::memory_system& memory, plan::link_context& link)
        : npu_(npu), memory_(memory), link_(link), luts_(npu.lut_slots()) {}

    constexpr void write_stream(const list<operation>& operations, const list<plan::scheduled_stripe>& stripes) {
        kernels_.reserve(stripes.size());
        needs_.reserve(stripes.size());
        for (const plan::scheduled_stripe& stripe : stripes)
            add_stripe(operations[link_.tasks[stripe.task].work], stripe);
        const int first_word = link_.out.commands.size();
        const int bytes = write(schedule::stage(needs_, memory_, link_.staging));
        if (bytes > largest_stream_bytes)
            link_.out.refusals.add({"size", format("a command stream has ", bytes, " bytes, above the NPU's 16 MiB")});
        link_.add_stream(nodes_[0], first_word, bytes);
    }

  private:
    constexpr void add_stripe(const operation& whole, const plan::scheduled_stripe& stripe) {
        const int depth = whole.ofm.shape.depth,
                  slice_depth = whole.weights.exists() ? whole.weights.slice_depth : depth;
        for (int first = 0; first < depth; first += slice_depth) {
            operation& op = kernels_[kernels_.add(whole)];
            if (stripe.rows > 0) {
                keep_rows(op, stripe.first_row, stripe.rows);
                for (feature_map* map : {&op.ifm, &op.ifm2, &op.ofm}) wrap_rows(*map, link_.out.buffers);
            } else {
                lay_column_flat(op);
            }
            if (slice_depth < depth) {
                op.ofm = op.ofm.channels(first, min(slice_depth, depth - first));
                if (op.kind == operation_kind::depthwise) op.ifm = op.ifm.channels(first, op.ofm.shape.depth);
                op.weights.first_buffer += first / slice_depth * npu_.buffers_per_slice();
            }
            op.block = npu_.clipped_block(op);
            nodes_.add(link_.tasks[stripe.task].node);
            needs_.add(needs_of(op, stripe));
            needs_.back().overlaps = first > 0 || (stripe.rows == 0 ? last_was_whole_ : stripe.task <= last_task_);
            last_task_ = stripe.task;
            last_was_whole_ = stripe.rows == 0 && slice_depth == depth;
        }
    }

    constexpr schedule::stream_kernel needs_of(const operation& op, const plan::scheduled_stripe& stripe) {
        int weight_bytes = 0;
        for (int i = 0; op.weights.exists() && i < npu_.buffers_per_slice(); ++i)
            weight_bytes += link_.out.buffers[op.weights.first_buffer + i].bytes;
        const operand_placement from{op, weight_bytes, link_.out.buffers, memory_};
        schedule::stream_kernel needs{.time = stripe.time,
                                      .plan = stripe.staging,
                                      .bytes = from.constant_bytes,
                                      .direct = npu_.cost(op, from.direct, memory_)};
        needs.staged = needs.bytes > 0 ? npu_.cost(op, from.staged, memory_) : needs.direct;
        if (needs.bytes > 0) needs.constant = op.weights.exists() ? op.weights.first_buffer : op.ifm2.at.buffer;
        if (luts_.use(op).is_new) needs.lut_bytes = op.lut_bytes();
        needs.lut_waits = std::exchange(last_had_lut_, op.lut.exists());
        return needs;
    }

    /// Returns the bytes of the payload.
    constexpr int write(const schedule::staged_stream& stream) {
        using enum schedule::stream_entry::action;
        const int first_copy = link_.out.buffers.size();
        for (const plan::allocation& copy : stream.copies) {
            const int buffer = link_.out.buffers.add({.where = link_.staging.where,
                                                      .bytes = static_cast<int>(copy.bytes),
                                                      .offset = static_cast<int>(copy.offset),
                                                      .node = nodes_[copy.live.last],
                                                      .is_staged = true});
            link_.staging.copies.add(
                {buffer, copy.bytes, {needs_[copy.live.first].time, needs_[copy.live.last].time}, copy.offset});
        }
        auto commands = npu_.emitter(link_.out.buffers, link_.out.commands);
        for (const auto& [what, kernel, copy] : stream.entries) {
            operation& op = kernels_[kernel];
            if (what != run || copy < 0) continue;
            if (op.weights.exists()) op.weights.copy = {first_copy + copy};
            else op.ifm2.at.buffer = first_copy + copy;
        }
        int emitted = 0;  // the later members of a chain run ahead of their entries
        for (int i = 0; i < stream.entries.size(); ++i) {
            const auto& [what, kernel, copy] = stream.entries[i];
            if (what == stage) commands.stage({needs_[kernel].constant}, {first_copy + copy}, needs_[kernel].bytes);
            if (what == load_lut) commands.load_lut(kernels_[kernel]);
            if (what != run || kernel < emitted) continue;
            int length = 1;
            if constexpr (chaining_generation<Npu>)
                length = commands.start_chain(&kernels_[kernel], ready_together(stream.entries, i));
            for (; emitted < kernel + length; ++emitted) {
                commands.emit(kernels_[emitted]);
                link_.mark_commands(nodes_[emitted]);
            }
        }
        return commands.finish();
    }

    /// How many kernels, from that of one entry on, feed each other and need no DMA of their own between them.
    constexpr int ready_together(const list<schedule::stream_entry>& entries, int first) const {
        int last = entries[first].kernel;
        for (int i = first + 1; i < entries.size() && kernels_[last].feeds_only_next; ++i) {
            const schedule::stream_entry& next = entries[i];
            if (next.kernel != last + 1) continue;
            if (next.what != schedule::stream_entry::action::run) break;
            ++last;
        }
        return last - entries[first].kernel + 1;
    }

    const Npu& npu_;
    const plan::memory_system& memory_;
    plan::link_context& link_;
    decltype(npu_.lut_slots()) luts_;
    int last_task_ = -1;
    bool last_had_lut_ = false, last_was_whole_ = false;
    // These three have an entry for each kernel.
    list<operation> kernels_;
    list<schedule::stream_kernel> needs_;
    list<int> nodes_;
};

}  // namespace npuq::ethosu
