#pragma once

#include <npuq/backends/ethosu/lstm.hpp>
#include <npuq/backends/ethosu/matmul.hpp>
#include <npuq/backends/ethosu/nhcwb16.hpp>
#include <npuq/backends/ethosu/pooling.hpp>
#include <npuq/backends/ethosu/resize.hpp>
#include <npuq/backends/ethosu/softmax.hpp>
#include <npuq/backends/ethosu/stream.hpp>
#include <npuq/backends/ethosu/weight_size.hpp>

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

    static constexpr plan::backend_traits traits() {
        return {.name = "npu", .takes_views = true, .fuses_luts = true, .stages_constants = true};
    }

    static constexpr auto rules_for(const an_operator auto& op) { return Npu::rules_for(op); }

    constexpr typename Npu::lowering context(plan::lowering_context base) {
        return {lowering{std::move(base), works, weight_sets_}};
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
    }

    constexpr plan::task_cost cost(int index, int rows, const plan::builder& plan) {
        const operation op = configured(index, rows, plan);
        const operand_placement from = placement_of(op, plan);
        const int stripes = rows == 0 ? 1 : divide_up(works[index].ofm.shape.height, rows);
        const int slices = op.weights.exists() ? divide_up(op.ofm.shape.depth, op.weights.slice_depth) : 1;
        const auto cycles = [&](const traffic& how) {
            const kernel_cost all = npu_.cost(op, how, memory_);
            return stripes * (all.cycles() + slices * (schedule::cycles_alone(all) - all.cycles()));
        };
        const i64 direct = cycles(from.direct);
        if (from.constant_bytes == 0) return {direct, direct};
        // About half of a DMA hides behind other kernels. A whole operation needs one slice at a time.
        const i64 staged = cycles(from.staged) + memory_.cycles_for(from.constant_bytes, external_port) / 2;
        if (staged >= direct) return {direct, direct};
        return {direct, staged, rows == 0 ? divide_up(from.constant_bytes, slices) : from.constant_bytes};
    }

    constexpr void encode(int index, int rows, plan::builder& plan) {
        const operation usual = configured(index, rows, plan);
        operation& op = works[index];
        op.block = usual.block;
        if (!op.weights.exists()) return;
        weight_format& shared = formats_[op.weights.set];
        op.part_kernel = usual.part_kernel;
        op.weights.slice_depth = shared.slice_depth;
        if (shared.first_buffer < 0) shared.first_buffer = add_weights(op, plan);
        op.weights.first_buffer = shared.first_buffer;
    }

    constexpr void emit(const list<plan::scheduled_stripe>& stripes, plan::link_context& link) const {
        stream_writer<Npu>{npu_, memory_, link}.write_stream(works, stripes);
    }

    static constexpr text print(const operation& op) {
        constexpr std::string_view kinds[] = {"convolution", "depthwise", "pool", "elementwise"};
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
    /// What the operations that share a set of weights must agree on.
    struct weight_format {
        volume block{};  ///< of the owner, when it runs whole. The others keep its depth
        bool part_kernel = false;
        int slice_depth = 0;
        int estimated_bytes = 0;
        int first_buffer = -1;
    };

    /// A kernel that runs once over its weights gains only by hiding their DMA, for which large slices serve. One that
    /// reads them again for each block needs them in SRAM, so its slices must fit into small gaps.
    static constexpr int dense_slice_bytes = 128 * 1024, streamed_slice_bytes = 12 * 1024,
                         reread_slice_bytes = 3 * 1024;
    /// Each slice costs commands and a filling of the pipeline.
    static constexpr int most_slices = 12;

    constexpr operand_placement placement_of(const operation& op, const plan::builder& plan) const {
        return {op, op.weights.exists() ? formats_[op.weights.set].estimated_bytes : 0, plan.result.buffers, memory_};
    }

    /// The usual stripe of an operation, or all of it for no rows, in its best configuration. This is the one place
    /// where blocks are chosen.
    constexpr operation configured(int index, int rows, const plan::builder& plan) {
        operation op = works[index];
        if (rows > 0) keep_rows(op, (op.ofm.shape.height - rows) / 2, rows);
        if (op.weights.exists()) {
            const weight_format& shared = format_of(op.weights.set, plan);
            op.block = shared.block;
            op.part_kernel = shared.part_kernel;
            op.weights.slice_depth = shared.slice_depth;
            if (rows == 0 && index == weight_sets_[op.weights.set].owner) return op;
        }
        op.block =
            npu_.choose_block(op, placement_of(op, plan).staged, memory_, op.weights.exists() ? op.block.depth : 0);
        return op;
    }

    constexpr const weight_format& format_of(int set_index, const plan::builder& plan) {
        formats_.resize(weight_sets_.size());
        weight_format& shared = formats_[set_index];
        if (shared.slice_depth > 0) return shared;
        const weight_set& set = weight_sets_[set_index];
        operation op = works[set.owner];
        shared.part_kernel = op.part_kernel = npu_.prefers_part_kernel(op);
        const int channels = op.ofm.shape.depth;
        const i64 bytes =
            estimate_weight_bytes(set.weights, plan.g.bytes(set.from.data), npu_.padded_weight_count(op, set.weights));
        shared.estimated_bytes = static_cast<int>(
            min(round_up(bytes, 16) + round_up(channels * scale_record_bytes, 16), limits::tensor_bytes));
        shared.block = npu_.choose_block(op, placement_of(op, plan).staged, memory_, 0);
        shared.slice_depth = slice_depth_for(op, shared.block);
        return shared;
    }

    constexpr int slice_depth_for(const operation& op, volume block) const {
        const volume& out = op.ofm.shape;
        if (op.kind != operation_kind::convolution || block.depth >= out.depth ||
            memory_.mode == memory_mode::sram_only)
            return out.depth;
        const bool rereads = block.height < out.height || block.width < out.width;
        const int slice_bytes = out.elements() == out.depth ? dense_slice_bytes
                                : rereads                   ? reread_slice_bytes
                                                            : streamed_slice_bytes;
        const int channel_bytes =
            scale_record_bytes + op.rows.kernel_size * op.columns.kernel_size * op.ifm.shape.depth;
        return min(
            even_part(out.depth, max(slice_bytes / channel_bytes, divide_up(out.depth, most_slices)), block.depth),
            out.depth);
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
