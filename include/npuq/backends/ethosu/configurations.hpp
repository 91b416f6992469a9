#pragma once

#include <npuq/backends/ethosu/generation.hpp>

// The configuration of an operation is its block, and the depth slices of its weights. This is the one place where
// those are chosen.
namespace npuq::ethosu {

/// What the operations that share a set of weights must agree on.
struct weight_format {
    int readers = 0;
    bool part_kernel = false;
    int block_depth = 0;      ///< 0 if the one reader is free to choose
    int estimated_bytes = 0;  ///< with the biases and multipliers
    int first_buffer = -1;    ///< once they are encoded
};

/// Lists the configurations of one operation, or of one stripe of it.
template <generation Npu>
class configurator {
  public:
    /// `weights` is null for an operation that has none.
    constexpr configurator(const Npu& npu, const plan::memory_system& memory, operation& op,
                           const weight_format* weights, const plan::situation& asked,
                           const list<plan::buffer>& buffers)
        : npu_(npu),
          memory_(memory),
          op_(op),
          asked_(asked),
          has_weights_(op.weights.exists()),
          weights_(has_weights_ ? *weights : weight_format{}),
          from_(op, weights_.estimated_bytes, buffers, memory) {
        op.part_kernel = weights_.part_kernel;
        for (traffic* each : {&from_.direct, &from_.staged}) {
            if (asked.fast_output) each->ofm = sram_port;
            if (asked.fast_inputs[0]) each->ifm = sram_port;
            if (asked.fast_inputs[1]) each->ifm2 = sram_port;
        }
    }

    constexpr list<plan::configuration> run() {
        const priced_block best = price(npu_.choose_block(op_, from_.staged, memory_, weights_.block_depth));
        add(best, op_.ofm.shape.depth);
        if (!has_weights_ || from_.constant_bytes == 0) return std::move(all_);

        // Weights that stay in flash call for a block that covers more of the plane, since each reads them again.
        const bool rereads = best.block.height < op_.ofm.shape.height || best.block.width < op_.ofm.shape.width;
        if (asked_.crowded && rereads && best.direct.cycles() > best.staged.cycles())
            if (const volume flat = npu_.choose_block(op_, from_.direct, memory_, weights_.block_depth);
                flat != best.block)
                add(price(flat), op_.ofm.shape.depth);
        // Stripes gain by slices only if they copy their weights each time, and that pays only if they reread them.
        if (weights_.readers == 1 && (asked_.rows == 0 || rereads)) add_slicings(best);
        return std::move(all_);
    }

  private:
    /// A smaller slice would not pay for its commands and its DMA.
    static constexpr int smallest_slice_bytes = 640;
    static constexpr int most_slices = 32;
    /// An IFM2 that saves fewer cycles in SRAM is not worth a plan. The staging may still copy it.
    static constexpr int least_planned_saving = 512;

    struct priced_block {
        volume block;
        kernel_cost direct, staged;
    };

    constexpr priced_block price(volume block) {
        op_.block = block;
        const kernel_cost direct = npu_.cost(op_, from_.direct, memory_);
        return {block, direct, from_.constant_bytes > 0 ? npu_.cost(op_, from_.staged, memory_) : direct};
    }

    /// Two slices, four and so on. Each is a whole number of blocks deep, so the thinnest need a shallower block.
    constexpr void add_slicings(priced_block now) {
        const int channels = op_.ofm.shape.depth;
        for (int slices = 2, previous = channels; slices <= most_slices && previous > brick_depth; slices *= 2) {
            if (from_.constant_bytes / slices < smallest_slice_bytes) return;
            const int wanted = round_up(divide_up(channels, slices), brick_depth);
            if (now.block.depth > wanted) now = price(npu_.choose_block(op_, from_.staged, memory_, wanted));
            const int depth = wanted / now.block.depth * now.block.depth;
            if (depth < previous && depth % brick_depth == 0) add(now, previous = depth);
        }
    }

    constexpr void add(const priced_block& whole, int slice_depth) {
        const int channels = op_.ofm.shape.depth, slices = divide_up(channels, slice_depth);
        const auto share = [slices](const kernel_cost& c) {
            return kernel_cost{c.compute / slices, {c.bus[0] / slices, c.bus[1] / slices}, c.fill, c.drain};
        };
        plan::configuration one{.parameters = {whole.block.height, whole.block.width, whole.block.depth, slice_depth},
                                .slices = slices,
                                .direct = share(whole.direct),
                                .staged = share(whole.staged),
                                .readers = max(weights_.readers, 1),
                                .lut_bytes = op_.lut.exists() ? op_.lut_bytes() : 0};
        if (from_.constant_bytes > 0 &&
            (has_weights_ || whole.direct.cycles() - whole.staged.cycles() >= least_planned_saving)) {
            const i64 bytes = i64{from_.constant_bytes} * slice_depth / channels;
            one.slice_bytes = static_cast<int>(has_weights_ ? with_margin(bytes) : round_up(bytes, 16));
            one.constant = has_weights_ ? 2 * op_.weights.set : 2 * op_.ifm2.at.buffer + 1;
        }
        all_.add(one);
    }

    /// A slice that turns out larger than its room stays in flash, which can be many times slower.
    constexpr i64 with_margin(i64 estimate) const {
        constexpr int error_share = 20, stream_padding = 16;
        return round_up(estimate + estimate / error_share + stream_padding * npu_.buffers_per_slice(), 16);
    }

    const Npu& npu_;
    const plan::memory_system& memory_;
    operation& op_;
    const plan::situation& asked_;
    bool has_weights_;
    weight_format weights_;
    operand_placement from_;
    list<plan::configuration> all_;
};

}  // namespace npuq::ethosu
