#pragma once

#include <npuq/backends/ethosu/configurations.hpp>
#include <npuq/backends/ethosu/division.hpp>
#include <npuq/backends/ethosu/indexing.hpp>
#include <npuq/backends/ethosu/log_softmax.hpp>
#include <npuq/backends/ethosu/logic.hpp>
#include <npuq/backends/ethosu/lstm.hpp>
#include <npuq/backends/ethosu/matmul.hpp>
#include <npuq/backends/ethosu/nhcwb16.hpp>
#include <npuq/backends/ethosu/pooling.hpp>
#include <npuq/backends/ethosu/resize.hpp>
#include <npuq/backends/ethosu/softmax.hpp>
#include <npuq/backends/ethosu/stream.hpp>
#include <npuq/backends/ethosu/summing.hpp>
#include <npuq/backends/ethosu/weight_size.hpp>
#include <npuq/ops/traits.hpp>

// The back end of an Ethos-U. Its tasks are operations. The configuration of one is its block, and for a convolution
// also the order of its weights and their depth slices. What differs from one NPU to another is its `generation`.
namespace npuq::ethosu {

template <generation Npu>
class backend {
  public:
    using work = operation;

    /// One that is never asked anything, for a compiler that chooses among several at run time.
    constexpr backend() = default;

    constexpr backend(const Npu& npu, const options& chosen)
        : npu_(npu), memory_(npu.memory_system(chosen.memory, chosen.timings)) {}

    constexpr plan::backend_traits traits() const {
        return {.name = "npu", .takes_views = true, .fuses_luts = true, .stages_constants = true, .memory = memory_};
    }

    template <an_operator Op>
    static constexpr auto rules_for(const Op& op) {
        if constexpr (borrows_support_rules<Op>) return Npu::rules_for(typename Op::supported_like{});
        else return Npu::rules_for(op);
    }

    constexpr typename Npu::lowering context(plan::lowering_context base) {
        return npu_.context({std::move(base), works, weight_sets_});
    }

    static constexpr void for_each_address(operation& op, auto visit) {
        for (address* at : {&op.ifm.at, &op.ifm2.at, &op.ofm.at, &op.lut})
            if (at->buffer >= 0) visit(*at);
    }

    static constexpr plan::footprint footprint_of(const operation& op, const list<plan::buffer>& buffers) {
        return ethosu::footprint_of(op, buffers);
    }

    constexpr void choose_layouts(list<plan::buffer>& buffers, const list<bool>& shared, bool may_pad) {
        layout_chooser{buffers, shared}.run(works, may_pad);
        if constexpr (chaining_generation<Npu>) npu_.mark_chains(works, buffers, shared);
    }

    constexpr list<plan::configuration> configurations(int index, const plan::situation& asked,
                                                       const plan::builder& plan) {
        operation op = works[index];
        if (asked.rows > 0) keep_rows(op, (op.ofm.shape.height - asked.rows) / 2, asked.rows);
        else lay_column_flat(op);
        const weight_format* shared = op.weights.exists() ? &format_of(op.weights.set, plan) : nullptr;
        return configurator<Npu>{npu_, memory_, op, shared, asked, plan.result.buffers}.run();
    }

    constexpr void encode(int index, const plan::configuration& chosen, plan::builder& plan) {
        operation& op = works[index];
        const auto& [height, width, depth, slice_depth] = chosen.parameters;
        op.block = {height, width, depth};
        if (!op.weights.exists()) return;
        weight_format& shared = formats_[op.weights.set];
        op.part_kernel = shared.part_kernel;
        op.weights.slice_depth = slice_depth;
        if (shared.first_buffer < 0) shared.first_buffer = add_weights(op, plan);
        op.weights.first_buffer = shared.first_buffer;
    }

    constexpr void emit(const list<plan::scheduled_stripe>& stripes, plan::link_context& link) const {
        stream_writer<Npu>{npu_, memory_, link}.write_stream(works, stripes);
    }

    static constexpr text print(const operation& op) {
        constexpr std::string_view kinds[] = {"convolution", "depthwise", "pool", "elementwise", "resize", "gather"};
        const auto print_map = [](const feature_map& map) {
            return format(shape{map.shape.height, map.shape.width, map.shape.depth},
                          map.is_nhcwb16() ? " NHCWB16" : " NHWC");
        };
        text words = format(kinds[static_cast<int>(op.kind)], " from ", print_map(op.ifm), " to ", print_map(op.ofm));
        if (op.block != volume{}) words << ", block " << shape{op.block.height, op.block.width, op.block.depth};
        if (op.weights.slice_depth > 0) words << ", depth slices of " << op.weights.slice_depth;
        return op.lut.exists() ? words << ", with a LUT" : words;
    }

    list<operation> works;

  private:
    constexpr const weight_format& format_of(int set_index, const plan::builder& plan) {
        if (formats_.empty()) {
            formats_.resize(weight_sets_.size());
            for (const operation& op : works)
                if (op.weights.exists()) ++formats_[op.weights.set].readers;
        }
        weight_format& shared = formats_[set_index];
        if (shared.estimated_bytes > 0) return shared;
        const weight_set& set = weight_sets_[set_index];
        operation op = works[set.owner];
        shared.part_kernel = op.part_kernel = npu_.prefers_part_kernel(op);
        const i64 bytes = set.weights.with_values(plan.g.bytes(set.from.data), [&](auto values) {
            return estimate_weight_bytes(set.weights, values, npu_.padded_weight_count(op, set.weights));
        });
        shared.estimated_bytes =
            static_cast<int>(min(bytes + i64{op.ofm.shape.depth} * scale_record_bytes, limits::tensor_bytes));
        if (shared.readers > 1) {
            const operand_placement from{op, shared.estimated_bytes, plan.result.buffers, memory_};
            shared.block_depth = npu_.choose_block(op, from.staged, memory_, 0).depth;
        }
        return shared;
    }

    /// Returns the first buffer of the first slice.
    constexpr int add_weights(const operation& op, plan::builder& plan) const {
        const weight_set& set = weight_sets_[op.weights.set];
        plan.begin_constant(set.from);
        for (int first = 0; first < op.ofm.shape.depth; first += op.weights.slice_depth) {
            if (first > 0) plan.next_buffer();
            npu_.add_weights(op, set, first, min(op.weights.slice_depth, op.ofm.shape.depth - first), plan);
        }
        return plan.end_constant().buffer;
    }

    Npu npu_{};
    plan::memory_system memory_{};
    list<weight_set> weight_sets_;
    list<weight_format> formats_;  ///< for each of those
};

}  // namespace npuq::ethosu
