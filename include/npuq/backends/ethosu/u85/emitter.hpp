#pragma once

#include <npuq/backends/ethosu/basic_emitter.hpp>
#include <npuq/backends/ethosu/u85/chains.hpp>
#include <npuq/backends/ethosu/u85/lowering.hpp>

namespace npuq::ethosu::u85 {

/// Turns operations whose buffers are placed into one payload, with the LUT loads and waits that they need.
class emitter : public basic_emitter<code> {
  public:
    constexpr emitter(const hardware& npu, const list<plan::buffer>& buffers, list<u32>& out)
        : basic_emitter({.configuration_word = npu.configuration_word(),
                         .architecture = architecture,
                         .dmas_in_flight = dmas_in_flight},
                        buffers, out),
          npu_(npu) {}

    /// Call this before `emit`, with the kernels that could run next without a DMA between them. Returns how many form
    /// a chain, which may be one. Those get the block of the first, and must stay where they are until the next chain
    /// has started.
    constexpr int start_chain(operation* kernels, int count) {
        const operation& first = kernels[0];
        const accesses of_first{.ifm = addresses_of(buffers_, first.ifm),
                                .ifm2 = addresses_of(buffers_, first.ifm2),
                                .weights = first.weights.exists()
                                               ? addresses_of_weights(first.weights, 1 + npu_.decoders)
                                               : address_range{},
                                .ofm = addresses_of(buffers_, first.ofm),
                                .uses_luts = first.lut.exists()};
        chain_ = chain::from(kernels, count, of_first, buffers_);
        for (int i = 1; i < chain_.length; ++i) kernels[i].block = first.block;
        member_ = 0;
        if (first.kind == operation_kind::gather) return 1;
        micro_block_ = micro_block_of(first, first.block, npu_).name;
        block_dependency_ = block_dependency_of(first, chain_.touched);
        return chain_.length;
    }

    /// Emits the next member of the chain.
    constexpr void emit(const operation& op) {
        constexpr code commands[] = {code::conv, code::depthwise, code::pool, code::elementwise, code::resize};
        if (op.kind == operation_kind::gather) return gather(op, chain_.touched);
        const int lut_slot = load_lut(op);
        if (std::exchange(follows_chain_, chain_.length > 1) || chain_.length > 1) forget_lost_registers();
        out_.set(code::ifm_upscale, static_cast<int>(upscale_mode::none));
        out_.set(code::ifm_depth_m1, op.ifm.shape.depth - 1);
        if (op.kind == operation_kind::elementwise) set_operands(op);
        else if (op.kind == operation_kind::resize) set_resize(op);
        else set_window_inputs(op);
        if (op.weights.exists()) set_weights(op.weights, weight_registers, 1 + npu_.decoders);
        set_ofm(op);
        set_activation(op, lut_slot);
        set_block(op);
        out_.set(code::blockdep, block_dependency_);
        if (member_ == 0) {
            wait(code::dma_wait, dmas_, chain_.touched);
            kernels_.start(chain_.touched);
        }
        out_.command(commands[static_cast<int>(op.kind)], op.mode);
        ++member_;
        previous_ = &op;
        previous_accesses_ = chain_.touched;
        has_previous_ = true;
    }

  private:
    static constexpr stream_registers weight_registers[] = {{code::scale_base, code::scale_length},
                                                            {code::weight_base, code::weight_length},
                                                            {code::weight1_base, code::weight1_length},
                                                            {code::weight2_base, code::weight2_length},
                                                            {code::weight3_base, code::weight3_length}};

    constexpr int block_dependency_of(const operation& op, const accesses& touched) const {
        if (!has_previous_) return 0;
        // Unless both follow their windows, nothing simple says which blocks a job reads.
        const bool in_order = previous_->follows_window() && op.follows_window() && !has_weights_in_ifm2(op);
        if (!in_order && touched.reads(previous_accesses_.ofm)) return 0;
        return block_dependency(
            *previous_, previous_accesses_, op, touched,
            {.largest = largest_block_dependency,
             .jobs_per_block = op.sums_depth() ? divide_up(op.ifm.shape.depth, ifm_slice_depth(op)) : 1});
    }

    constexpr void forget_lost_registers() {
        for (const port p : {port::ifm, port::ifm2})
            for (const code lost : input_registers_lost_in_chains) out_.forget(at_port(lost, p));
        out_.forget(code::ofm_precision);
    }

    /// A map that does not exist is the scalar.
    static constexpr int format_of(const feature_map& map, field size, bool is_chained) {
        using enum storage_mode;
        return precision::is_signed(map.type != element_type::uint8) |
               size(bits_in(static_cast<u64>(bytes_of(map.type))) - 1) |
               precision::nhcwb16(map.is_nhcwb16() && !is_chained) |
               precision::storage(is_chained     ? chained
                                  : map.exists() ? tile2x2
                                                 : none);
    }

    constexpr void set_input(port p, const feature_map& map) {
        const bool is_chained = member_ > 0 && map.coincides(previous_->ofm);
        if (is_chained) out_.set(at_port(code::ifm_region, p), member_ - 1);
        else if (map.exists()) set_map(p, map);
        out_.set(at_port(code::ifm_zero_point, p), bytes_of(map.type) < 4 ? map.zero_point : 0);
        out_.set(at_port(code::ifm_precision, p), format_of(map, precision::ifm_size, is_chained));
    }

    constexpr void set_window_inputs(const operation& op) {
        set_input(port::ifm, op.ifm);
        set_window(op);
        if (op.kind != operation_kind::pool)
            out_.set(code::weight_format,
                     weight_format::sparse(op.weights.sparse) | weight_format::fast(op.weights.fast));
        if (has_weights_in_ifm2(op)) set_input(port::ifm2, op.ifm2);
    }

    /// Either operand can be broadcast or be the scalar, so they need no reversal.
    constexpr void set_operands(const operation& op) {
        const volume& full = op.ofm.shape;
        const auto set_operand = [&](port p, code broadcast_register, code scale_register_code, const feature_map& map,
                                     scale_register factor) {
            set_input(p, map);
            out_.set(scale_register_code,
                     scale::shift(factor.shift) |
                         (op.operands_round_once ? scale::operand_round_mode(true) : scale::dbl_rnd(op.headroom)),
                     factor.value);
            out_.set(broadcast_register, !map.exists() ? broadcast::scalar(true)
                                                       : broadcast::height(map.shape.height != full.height) |
                                                             broadcast::width(map.shape.width != full.width) |
                                                             broadcast::depth(map.shape.depth != full.depth));
        };
        set_operand(port::ifm, code::ifm_broadcast, code::ifm_scale, op.reversed ? op.ifm2 : op.ifm, op.first_scale);
        if (!op.ifm2.exists() && !op.has_scalar) return;
        set_operand(port::ifm2, code::ifm2_broadcast, code::ifm2_scale, op.reversed ? op.ifm : op.ifm2,
                    op.second_scale);
        if (op.has_scalar) out_.set(code::op_scalar, 0, static_cast<u32>(op.scalar));
    }

    /// The kernel's registers hold the size of the IFM.
    constexpr void set_resize(const operation& op) {
        const auto set_axis = [&](resize_steps steps, int block, code n_m1, code offset, code step) {
            using namespace resize_step;
            const int n = steps.n(), in_block = (block - 1) * steps.d;
            out_.set(n_m1, n - 1);
            out_.set(offset, resize_offset(steps.offset));
            out_.set(step, one_int(steps.d / n) | block_int(in_block / n),
                     static_cast<u32>(one_mod(steps.d % n) | block_mod(in_block % n)));
        };
        set_input(port::ifm, op.ifm);
        out_.set(code::ifm2_zero_point, 0);
        out_.set(code::kernel_height_m1, op.ifm.shape.height - 1);
        out_.set(code::kernel_width_m1, op.ifm.shape.width - 1);
        set_axis(resize_steps::down(op), op.block.height, code::resize_y_scale_n_m1, code::resize_y_offset,
                 code::resize_y_step);
        set_axis(resize_steps::across(op), op.block.width, code::resize_x_scale_n_m1, code::resize_x_offset,
                 code::resize_x_step);
    }

    static constexpr rounding_mode rounding_of(const operation& op) {
        if (op.kind == operation_kind::resize) return rounding_mode::symmetric;
        switch (op.rounding) {
        case ethosu::rounding_mode::truncate: return rounding_mode::truncate_to_lower;
        case ethosu::rounding_mode::natural: return rounding_mode::natural;
        case ethosu::rounding_mode::twice: break;
        }
        return rounding_mode::double_symmetric;
    }

    constexpr void set_ofm(const operation& op) {
        const reversal reverse = op.kind == operation_kind::pool ? reversal_of(op.ofm) : reversal::none;
        const auto [height, width, depth] = op.ofm.shape;
        const feature_map map = reverse == reversal::height  ? op.ofm.rows(height - 1, height, -1)
                                : reverse == reversal::width ? op.ofm.columns(width - 1, width, -1)
                                                             : op.ofm;
        const bool is_chained = member_ + 1 < chain_.length;
        if (is_chained) out_.set(code::ofm_region, member_);
        else set_map(port::ofm, map);
        set_ofm_shape(computed_shape(op));
        out_.set(code::ofm_zero_point, bytes_of(map.type) < 4 || op.lut.exists() ? map.zero_point : 0);
        out_.set(code::ofm_precision,
                 format_of(map, precision::ofm_size, is_chained) | precision::global_scale(!op.weights.exists()) |
                     precision::reverse(reverse) |
                     precision::transpose(op.transposes ? transposition::hcw : transposition::hwc));
        out_.set(code::ofm_scale, scale::shift(op.output_scale.shift) | scale::round_mode(rounding_of(op)),
                 op.output_scale.value);
    }

    static constexpr activation_function function_of(const operation& op) {
        using enum activation_function;
        if (op.function != built_in_function::none) return op.function == built_in_function::tanh ? tanh : sigmoid;
        if (!op.lut.exists()) return none;
        if (op.ofm.type == element_type::uint8) return lut_u8_u8;
        return op.ofm.type == element_type::int8    ? lut_s8_s8
               : op.ofm.type == element_type::int16 ? lut_s16_s16
                                                    : lut_s8_s32;
    }

    /// The clamp has 16 bits, and comes before a LUT. One of 32-bit entries is indexed by an int8.
    constexpr void set_activation(const operation& op, int lut_slot) {
        const bool is_wide = bytes_of(op.ofm.type) >= 4;
        const bool clamps = op.lut.exists() || (!is_wide && op.range != wrapping);
        out_.set(code::activation,
                 activation::function(function_of(op)) | activation::no_clamp(!clamps) |
                     activation::table(lut_slot < 0 ? 0 : lut_slot * table_slot_bytes / op.lut_bytes()));
        if (!clamps) return;
        const interval limits = range_of(is_wide ? element_type::int8 : op.ofm.type);
        out_.set(code::activation_min, static_cast<int>(max(limits.low, op.range.low)));
        out_.set(code::activation_max, static_cast<int>(min(limits.high, op.range.high)));
    }

    constexpr void set_block(const operation& op) {
        set_block_shape(op.block);
        out_.set(code::acc_format,
                 acc_format::format(op.has_48_bit_sums ? accumulator_format::int48 : accumulator_format::int32) |
                     acc_format::micro_block(micro_block_));
    }

    /// The DMA has a row for each int32 index. For int64 it has a plane of one row, and skips the upper half.
    constexpr void gather(const operation& op, const accesses& touched) {
        const int row_bytes = op.ofm.shape.depth, count = op.ofm.shape.height;
        const bool in_planes = op.ifm2.type == element_type::int64;
        set_dma({touched.ifm.region | dma_region::stride_mode(in_planes ? 2 : 1) | dma_region::indexed(true),
                 touched.ifm.bytes},
                touched.ofm, row_bytes);
        out_.set(code::dma_idx_region, touched.ifm2.region);
        out_.set_wide(code::dma_idx, touched.ifm2.bytes.low);
        out_.set_wide(code::dma_idx_max, op.ifm.shape.height - 1);
        out_.set(code::dma_size0, in_planes ? 1 : count);
        out_.set_wide(code::dma_src_stride0, row_bytes);
        out_.set_wide(code::dma_dst_stride0, row_bytes);
        if (in_planes) {
            out_.set(code::dma_size1, count);
            out_.set_wide(code::dma_src_stride1, 0);
            out_.set_wide(code::dma_dst_stride1, row_bytes);
            out_.set_wide(code::dma_idx_skip1, sizeof(i32));
        }
        start_dma(touched);
    }

    const hardware& npu_;
    const operation* previous_ = nullptr;
    accesses previous_accesses_;
    bool has_previous_ = false;
    bool follows_chain_ = false;
    // These are for the kernel that is being emitted.
    chain chain_;
    int member_ = 0;  ///< its position in the chain, which is also the number of the chain buffer that it may write
    micro_block_code micro_block_{};
    int block_dependency_ = 0;
};

}  // namespace npuq::ethosu::u85
