#pragma once

#include <npuq/backends/ethosu/u55/shram.hpp>
#include <npuq/plan/options.hpp>

// An estimate of one kernel's cycles. The rates of the multipliers, the output stage and the bursts are those that Vela
// assumes. docs/performance.md compares the estimate with Vela's and with a board.
namespace npuq::ethosu {

/// The NPU has one port to SRAM, and one to the memory that holds the constants.
enum port_index : int { sram_port, external_port };

/// An NPU in its memory system.
struct system {
    hardware npu;
    memory_mode mode = memory_mode::shared_sram;
    memory_timings timings{};

    constexpr port_index port_of(plan::region where) const {
        const bool external =
            mode == memory_mode::dedicated_sram ? where != plan::region::fast : where == plan::region::constants;
        return external ? external_port : sram_port;
    }

    constexpr const memory_timing& timing(port_index port) const {
        return port == sram_port || mode == memory_mode::sram_only ? timings.sram : timings.external;
    }

    /// A burst takes as long as the longest, however short it is.
    constexpr i64 cycles_for(i64 bytes, port_index port, int burst = 1 << 30) const {
        const memory_timing& memory = timing(port);
        const i64 padded = burst < memory.burst_bytes ? bytes * memory.burst_bytes / burst : bytes;
        const int bus = npu.bus_bytes();
        return static_cast<i64>(static_cast<double>(padded) / (memory.bytes_per_cycle < static_cast<float>(bus)
                                                                   ? double{memory.bytes_per_cycle}
                                                                   : bus));
    }
};

/// Where a kernel's operands are.
struct traffic {
    port_index input = sram_port, second = sram_port, output = sram_port, weights = sram_port;
    int weight_bytes = 0;  ///< with the scale records
};

struct kernel_cost {
    i64 compute = 0;
    i64 bus[2]{};             ///< for each port
    i64 fill = 0, drain = 0;  ///< before the first block and after the last, unless kernels overlap

    constexpr i64 cycles() const { return max(compute, max(bus[0], bus[1])); }
};

/// The cost of an operation, for any block.
class kernel_model {
  public:
    constexpr kernel_model(const operation& op, const traffic& from, const system& in)
        : op_(op),
          from_(from),
          system_(in),
          budget_(op, in.npu),
          element_(bytes_of(op.input.type)),
          micro_(in.npu.micro_block) {
        const volume& out = op.output.shape;
        if (micro_.height == 2 && op.what == code::conv && out.height == 1 && out.width % 2 == 0 &&
            op.rows.kernel_size == 1)
            micro_.height = 1, micro_.width = 4;
        output_rate_ = output_rate();
        if (op.what == code::elementwise) return;
        for (int top = 0; top < op.rows.kernel_size; top += sub_kernel_size)
            for (int left = 0; left < op.columns.kernel_size; left += sub_kernel_size, ++sub_kernels_) {
                const int taps = min(op.rows.kernel_size - top, sub_kernel_size) *
                                 min(op.columns.kernel_size - left, sub_kernel_size);
                steps_ += op.what == code::depthwise ? divide_up(taps, 4)
                          : op.part_kernel           ? divide_up(taps, 4 / element_)
                          : op.sums_depth()          ? taps
                                                     : max(taps, 4);
            }
        if (op.sums_depth()) steps_ *= divide_up(op.input.shape.depth, op.part_kernel ? 8 : element_ == 2 ? 16 : 32);
    }

    constexpr kernel_cost cost(volume block) const {
        const volume &out = op_.output.shape, &in = op_.input.shape, held = budget_.input_block(block);
        const volume made{min(block.height, out.height), min(block.width, out.width), min(block.depth, out.depth)};
        const i64 places = i64{divide_up(out.height, made.height)} * divide_up(out.width, made.width);
        const int slices = divide_up(out.depth, made.depth),
                  pixels = min(held.height, in.height) * min(held.width, in.width);
        const i64 results =
            i64{out.height} * out.width *
            (op_.output.bricks() && op_.what == code::elementwise ? round_up(out.depth, brick_depth) : out.depth);
        i64 output = results * output_rate_ / 16;
        if (from_.weight_bytes > 0)
            output = max(output, places * out.depth * scale_record_bytes * system_.timing(from_.weights).latency / 256);
        const i64 multiplying = op_.what == code::elementwise ? 0 : multiplier_cycles(made), blocks = places * slices;

        kernel_cost c{multiplying > output ? multiplying : output + multiplying / blocks};
        const i64 fetches = op_.what == code::elementwise
                                ? i64{out.height} * out.width
                                : places * pixels * sub_kernels_ * (op_.sums_depth() ? slices : 1);
        const i64 reading = read_cycles(op_.input, from_.input, fetches, held),
                  writing =
                      system_.cycles_for(out.elements() * bytes_of(op_.output.type), from_.output, write_burst(made));
        c.bus[from_.input] += reading;
        c.bus[from_.output] += writing;
        if (op_.second.exists())
            c.bus[from_.second] +=
                read_cycles(op_.second, from_.second, op_.second.shape.elements() == 1 ? 1 : fetches, held);
        c.bus[from_.weights] += system_.cycles_for(places * from_.weight_bytes, from_.weights);
        c.fill = system_.timing(from_.input).latency +
                 reading / blocks / (op_.sums_depth() ? divide_up(in.depth, held.depth) : 1);
        c.drain =
            system_.timing(from_.output).latency + (multiplying > output ? max(output, writing) : writing) / blocks;
        return c;
    }

  private:
    /// In sixteenths of a cycle for each result.
    constexpr int output_rate() const {
        // For 32, 64, 128, 256 and 512 multipliers.
        constexpr int rates[][5] = {{32, 16, 12, 10, 5}, {48, 24, 20, 18, 9}, {48, 24, 12, 8, 4}, {48, 24, 12, 6, 3},
                                    {96, 48, 24, 12, 6}, {16, 8, 4, 2, 1},    {32, 16, 8, 4, 2}};
        enum : u8 { unary_int32, binary_int32, wide_product, product, sum, maximum, other } kind = other;
        if (op_.what == code::elementwise && element_ == 4)
            kind = op_.second.exists() || op_.has_scalar ? binary_int32 : unary_int32;
        else if (op_.is(elementwise_mode::mul)) kind = op_.output.type == element_type::int32 ? wide_product : product;
        else if (op_.is(elementwise_mode::add) || op_.is(elementwise_mode::sub)) kind = sum;
        else if (op_.is(pooling_mode::max)) kind = maximum;
        else if (op_.what != code::elementwise && op_.wide_accumulators()) kind = product;
        const int rate =
            rates[kind][bits_in(static_cast<u64>(system_.npu.macs) * static_cast<u64>(system_.npu.cores)) - 6];
        return op_.table.exists() || op_.function != activation_word::none ? max(rate, 16 / system_.npu.cores) : rate;
    }

    /// Each step takes some cycles for every micro-block of the block's plane, but no fewer than its weights take to
    /// arrive. The blocks at the edges are smaller.
    constexpr i64 multiplier_cycles(volume block) const {
        const volume& out = op_.output.shape;
        const bool pools = op_.what == code::pool && !op_.sums_depth();
        const int each = op_.what == code::depthwise || (pools && system_.npu.macs > 32) ? 4 * element_
                         : pools                                                         ? 1
                                                                                         : 4,
                  fewest = pools ? 0 : 4 * micro_.depth;
        const auto row_of_blocks = [&](int height) {
            const auto step = [&](int width) {
                return max(each * divide_up(height, micro_.height) * divide_up(width, micro_.width), fewest);
            };
            return i64{out.width / block.width} * step(block.width) +
                   (out.width % block.width == 0 ? 0 : step(out.width % block.width));
        };
        const i64 plane = out.height / block.height * row_of_blocks(block.height) +
                          (out.height % block.height == 0 ? 0 : row_of_blocks(out.height % block.height));
        return plane * steps_ * divide_up(out.depth, micro_.depth) / system_.npu.cores;
    }

    constexpr i64 read_cycles(const feature_map& map, port_index port, i64 pixels, volume block) const {
        const int depth = map.bricks() ? round_up(map.shape.depth, brick_depth) : map.shape.depth,
                  pixel = block.depth * element_;
        return system_.cycles_for(pixels * depth * element_, port,
                                  map.bricks()            ? brick_depth * element_ * block.width
                                  : map.stride_x == pixel ? pixel * block.width
                                                          : pixel);
    }

    constexpr int write_burst(volume block) const {
        const int element = bytes_of(op_.output.type), brick = brick_depth * element * system_.npu.cores,
                  pixel = block.depth * element;
        if (op_.output.bricks()) return brick * block.width;
        return block.depth <= brick_depth && op_.output.stride_x == pixel ? pixel * block.width
                                                                          : min(min(brick, 64), pixel);
    }

    const operation& op_;
    traffic from_;
    const system& system_;
    shram_budget budget_;
    int element_;
    volume micro_;
    int output_rate_ = 0, sub_kernels_ = 0;
    i64 steps_ = 0;  ///< for one micro-block of results
};

}  // namespace npuq::ethosu
