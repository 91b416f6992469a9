#pragma once

#include <npuq/backends/ethosu/u55/blocks.hpp>
#include <npuq/backends/ethosu/u85/cycles.hpp>

#include <utility>

namespace npuq::ethosu::u85 {

/// RESIZE computes a row of one brick at a time, from pixels that must fit in a slot of the chain buffer.
constexpr volume resize_block(const operation& op, const hardware& npu) {
    const resize_steps across = resize_steps::across(op);
    const int widest = divide_up((bricks_in_slot(op, npu) - 2) * across.n() + 1, across.d);
    return {1, even_part(op.ofm.shape.width, clamp(widest, 1, largest_block.width), 1), brick_depth};
}

/// A row of an elementwise block must fit in the OFM buffer. Where an operand is repeated along the depth or the
/// height, it must fit in a slot of the chain buffer. The cost hardly depends on the block, so there is no search.
constexpr volume elementwise_block(const operation& op, const hardware& npu) {
    const volume &out = op.ofm.shape, &second = op.ifm2.shape;
    const volume unit = micro_block_of(op, {}, npu).shape;  // the one that is one row high
    const int elements = npu.ofm_buffer_bytes / bytes_of(op.ifm.type);
    const bool has_tensor = op.ifm2.exists() && second.elements() > 1;
    const bool repeats_depth = has_tensor && second.depth < out.depth;
    const bool repeats_height = has_tensor && second.height < out.height && !repeats_depth;

    int row = repeats_height ? bricks_in_slot(op, npu) * brick_depth : elements;
    const int depth = even_part(out.depth, clamp(row / unit.width, brick_depth, largest_block.depth), brick_depth);
    if (repeats_depth) row = min(row, bricks_in_slot(op, npu) * depth);
    const int widest = clamp(row / depth / unit.width * unit.width, unit.width, largest_block.width);
    const int width = even_part(out.width, widest, unit.width);
    // An odd height selects the micro-block of one row.
    const int height = clamp(elements / (width * depth), 1, min(out.height, largest_block.height));
    return {height - (height + 1) % 2, width, depth};
}

/// The width of a transposing block becomes a depth, so it fills whole bricks. This size fits the smallest NPU.
constexpr volume transposing_block(const operation& op, const hardware& npu) {
    constexpr int widest = 32, deepest = 64;
    const volume out = computed_shape(op);
    volume block{1, even_part(out.width, widest, brick_depth), even_part(out.depth, deepest, brick_depth)};
    block.height = micro_block_of(op, block, npu).shape.height;
    return block;
}

/// Looks for the fastest block of a convolution or a pool, among some that cut the output evenly.
class block_search {
  public:
    constexpr block_search(const operation& op, const traffic& from, const hardware& npu,
                           const plan::memory_system& memory)
        : op_(op), npu_(npu), weight_bytes_(from.weight_bytes), model_(op, from, npu, memory) {}

    /// The order of weights depends on the block's depth, so that can be fixed; 0 leaves it free.
    constexpr volume run(int fixed_depth) {
        // Vela's blocks for convolutions leave room for the next IFM block. Only a large kernel goes without that.
        for (ifm_copies_ = 2; ifm_copies_ > 0 && best_objective_ < 0; --ifm_copies_) {
            if (fixed_depth > 0) try_depth(fixed_depth);
            else try_depths();
        }
        return best_;
    }

  private:
    /// Deeper blocks are too small in their plane for the weights to be used well.
    static constexpr int deepest_tried = 256;

    constexpr void try_depths() {
        const int depth = op_.ofm.shape.depth;
        const int usual = micro_block_of(op_, {2, 2, largest_block.depth}, npu_).shape.depth;
        // On the larger NPUs a convolution with weights can also use the micro-block for pools, which is shallower.
        const int shallowest = op_.weights.exists() ? min(usual, brick_depth) : usual;
        for (int most = deepest_tried, last = 0; most >= max(shallowest, brick_depth); most /= 2) {
            const int unit = most >= usual && depth > usual / 2 ? usual : shallowest;
            const int even = even_part(depth, most, most >= depth ? unit : max(unit, brick_depth));
            if (std::exchange(last, even) != even) try_depth(even);
        }
    }

    constexpr void try_depth(int depth) {
        const int rows = op_.ofm.shape.height;
        const int unit = micro_block_of(op_, {4, 4, depth}, npu_).shape.height;
        if (unit > 1 && rows % 2 != 0 && micro_block_of(op_, {1, 4, depth}, npu_).shape.height == 1) {
            // An odd height selects the micro-block of one row, which leaves no row idle.
            const bool fits = try_block(1, depth);
            if (rows == 1 && fits) return;
            if (rows > 1 && rows < largest_block.height) try_block(rows, depth);
        }
        for (int most = unit, last = 0; last < rows && most <= largest_block.height; most *= 2) {
            const int height = even_part(rows, most, unit);
            if (std::exchange(last, height) != height && !try_block(height, depth)) break;
        }
    }

    /// Tries the widest block of this height and depth. False if there is none.
    constexpr bool try_block(int height, int depth) {
        const volume& out = op_.ofm.shape;
        const micro_block& micro = micro_block_of(op_, {height, 1, depth}, npu_);
        const int widest = widest_block(op_, micro, height, depth, ifm_copies_, npu_);
        if (widest == 0) return false;
        const volume block{height, even_part(out.width, widest, micro.shape.width), depth};
        const i64 in_plane = i64{divide_up(out.height, height)} * divide_up(out.width, block.width);
        const i64 objective = block_objective(model_.load(block, micro.shape).cost(), in_plane, weight_bytes_);
        if (best_objective_ < 0 || objective < best_objective_) {
            best_ = block;
            best_objective_ = objective;
        }
        return true;
    }

    const operation& op_;
    const hardware& npu_;
    int weight_bytes_;
    kernel_model model_;
    int ifm_copies_ = 1;
    volume best_{};
    i64 best_objective_ = -1;
};

constexpr volume choose_block(const operation& op, const traffic& from, const hardware& npu,
                              const plan::memory_system& memory, int fixed_depth) {
    if (op.kind == operation_kind::gather) return {};
    if (op.kind == operation_kind::resize) return resize_block(op, npu);
    if (op.kind == operation_kind::elementwise) return elementwise_block(op, npu);
    if (op.transposes) return transposing_block(op, npu);
    return block_search{op, from, npu, memory}.run(fixed_depth);
}

}  // namespace npuq::ethosu::u85
