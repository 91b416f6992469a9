#pragma once

#include <npuq/backends/ethosu/u55/command_writer.hpp>
#include <npuq/backends/ethosu/u55/dependencies.hpp>
#include <npuq/backends/ethosu/u55/lut_slots.hpp>
#include <npuq/backends/ethosu/u55/shram.hpp>

namespace npuq::ethosu::u55 {

/// Turns operations whose buffers are placed into one payload, with the LUT loads and waits that they need.
class emitter {
  public:
    constexpr emitter(const hardware& npu, const list<plan::buffer>& buffers, list<u32>& out)
        : npu_(npu), buffers_(buffers), out_(npu, out), dmas_(npu.dmas_in_flight), luts_(npu.tables_share_banks()) {
        if (npu.product == 1) out_.set(code::parallel_mode, npu.cores - 1);
    }

    /// Copies a constant to SRAM.
    constexpr void stage(address from, address to, int bytes) { dma(range_at(from, bytes), range_at(to, bytes)); }

    /// Returns the slot of the operation's LUT, after loading it if need be. `emit` does this too, if it is not done.
    constexpr int load_lut(const operation& op) {
        const auto [slot, is_new] = luts_.use(op);
        if (!is_new) return slot;
        const int start = (npu_.banks - table_banks) * bank_bytes + slot * table_slot_bytes;
        dma(range_at(op.lut, op.lut_bytes()), {shram_region, {start, start + op.lut_bytes() - 1}});
        return slot;
    }

    /// The operation must stay where it is until the next kernel has been emitted.
    constexpr void emit(const operation& op) {
        constexpr code commands[] = {code::conv, code::depthwise, code::pool, code::elementwise};
        const int lut_slot = load_lut(op);
        accesses touched{.ifm = addresses_of(buffers_, op.ifm),
                         .ifm2 = addresses_of(buffers_, op.ifm2),
                         .ofm = addresses_of(buffers_, op.ofm),
                         .uses_luts = op.lut.exists(),
                         .writes_luts = npu_.tables_share_banks()};
        set_ifm(op);
        set_ofm(op, lut_slot);
        if (op.kind == operation_kind::elementwise) set_elementwise(op);
        else set_window(op);
        if (op.weights.exists()) touched.weights = set_weights(op.weights);
        set_block(op);
        out_.set(code::blockdep,
                 has_previous_ ? block_dependency(*previous_, previous_accesses_, op, touched, npu_) : 0);
        wait(code::dma_wait, dmas_, touched);
        out_.command(commands[static_cast<int>(op.kind)], op.mode);
        kernels_.start(touched);
        previous_ = &op;
        previous_accesses_ = touched;
        has_previous_ = true;
    }

    constexpr int finish() { return out_.finish(); }

  private:
    constexpr address_range range_at(address at, int bytes) const {
        return u55::range_at(buffers_, at.buffer, {at.offset, at.offset + bytes - 1});
    }

    constexpr void wait(code how, running& others, const accesses& next) {
        if (const int remaining = others.wait_for(next); remaining >= 0) out_.command(how, remaining);
    }

    constexpr void dma(const address_range& from, const address_range& to) {
        out_.set(code::dma_src_region, from.region);
        out_.set_wide(code::dma_src, from.bytes.low);
        out_.set(code::dma_dst_region, to.region);
        out_.set_wide(code::dma_dst, to.bytes.low);
        out_.set_wide(code::dma_len, from.bytes.high - from.bytes.low + 1);
        const accesses touched{.ifm = from, .ofm = to, .writes_luts = to.region == shram_region};
        wait(code::dma_wait, dmas_, touched);
        // DMA_START would wait for room in the queue by itself, but no stream of Vela's relies on that.
        if (dmas_.full()) out_.command(code::dma_wait, npu_.dmas_in_flight - 1);
        wait(code::kernel_wait, kernels_, touched);
        out_.command(code::dma_start);
        dmas_.start(touched);
    }

    static constexpr int format_of(const feature_map& map, field size) {
        return precision::is_signed(map.type != element_type::uint8) | size(bytes_of(map.type) / 2) |
               precision::bricks(map.is_nhcwb16());
    }

    /// Every tile register gets a value, as in Vela's streams. The lower left tile has the rows that wrap round.
    constexpr void set_map(port p, const feature_map& map) {
        const plan::buffer& buffer = buffers_[map.at.buffer];
        const auto at = [p](code c, int tile = 0) { return at_port(c, p, tile); };
        out_.set(at(code::ifm_region), static_cast<int>(buffer.where));
        out_.set_wide(at(code::ifm_base0), buffer.offset + map.at.offset);
        out_.set(at(code::ifm_base0, 1), 0);
        out_.set_wide(at(code::ifm_base0, 2), map.rolling_rows == 0 ? 0 : buffer.offset + map.at.offset % map.stride_y);
        out_.set(at(code::ifm_base0, 3), 0);
        out_.set(at(code::ifm_height0_m1), map.rows_before_wrap() - 1);
        out_.set(at(code::ifm_height1_m1), map.rows_before_wrap() - 1);
        out_.set(at(code::ifm_width0_m1), map.shape.width - 1);
        // Strides must be positive even along an axis of extent 1, where no step is taken.
        const int stride_x =
            map.shape.width == 1 && map.stride_x <= 0 ? map.shape.depth * bytes_of(map.type) : map.stride_x;
        const int stride_y =
            map.shape.height == 1 && map.stride_y <= 0 ? map.shape.width * abs(stride_x) : map.stride_y;
        out_.set_wide(at(code::ifm_stride_y), stride_y);
        out_.set_wide(at(code::ifm_stride_x), stride_x);
        out_.set_wide(at(code::ifm_stride_c), map.is_nhcwb16() ? map.stride_c : bytes_of(map.type));
    }

    constexpr void set_ifm(const operation& op) {
        set_map(port::ifm, op.ifm);
        out_.set(code::ifm_depth_m1, op.ifm.shape.depth - 1);
        out_.set(code::ifm_zero_point, op.ifm.zero_point);
        out_.set(code::ifm_precision,
                 format_of(op.ifm, precision::input_size) | precision::operand_scaling(op.scaling));
        out_.set(code::ifm_upscale, static_cast<int>(op.upscale));
    }

    constexpr void set_ofm(const operation& op, int lut_slot) {
        const feature_map& map = op.ofm;
        set_map(port::ofm, map);
        out_.set(code::ofm_height_m1, map.shape.height - 1);
        out_.set(code::ofm_width_m1, map.shape.width - 1);
        out_.set(code::ofm_depth_m1, map.shape.depth - 1);
        out_.set(code::ofm_zero_point, map.zero_point);
        const bool global_scale = op.kind == operation_kind::pool || op.is(elementwise_mode::add) ||
                                  op.is(elementwise_mode::sub) || op.is(elementwise_mode::mul) ||
                                  op.is(elementwise_mode::abs) || op.is(elementwise_mode::leaky_relu);
        out_.set(code::ofm_precision, format_of(map, precision::output_size) | precision::global_scale(global_scale) |
                                          precision::rounding(op.rounding));
        if (!op.weights.exists()) out_.set(code::ofm_scale, op.output_scale.shift, op.output_scale.value);

        constexpr int built_in[] = {activation_word::none, activation_word::tanh, activation_word::sigmoid};
        // A LUT of 32-bit entries is indexed by an int8.
        const bool as_int8 = lut_slot >= 0 && map.type == element_type::int32;
        const interval limits = range_of(as_int8 ? element_type::int8 : map.type);
        out_.set(code::activation, lut_slot < 0 ? built_in[static_cast<int>(op.function)]
                                                : activation_word::function(activation_word::first_table + lut_slot) |
                                                      activation_word::range(as_int8 ? activation_word::int8_range
                                                                                     : activation_word::output_range));
        out_.set(code::activation_min, static_cast<int>(max(limits.low, op.range.low)));
        out_.set(code::activation_max, static_cast<int>(min(limits.high, op.range.high)));
    }

    constexpr void set_window(const operation& op) {
        namespace bits = kernel_stride;
        const window_axis &y = op.rows, &x = op.columns;
        out_.set(code::ifm_pad_top, y.before);
        out_.set(code::ifm_pad_left, x.before);
        out_.set(code::ifm_pad_bottom, y.after());
        out_.set(code::ifm_pad_right, x.after());
        out_.set(code::kernel_height_m1, y.dilated_size() - 1);
        out_.set(code::kernel_width_m1, x.dilated_size() - 1);
        out_.set(code::kernel_stride, bits::x_low(x.stride - 1) | bits::x_high(x.stride / 3) |
                                          bits::y_low(y.stride - 1) | bits::y_high(y.stride / 3) |
                                          bits::dilate_x(x.dilation - 1) | bits::dilate_y(y.dilation - 1) |
                                          bits::part_kernel(op.part_kernel));
    }

    constexpr void set_elementwise(const operation& op) {
        if (op.is(elementwise_mode::add) || op.is(elementwise_mode::sub)) {
            out_.set(code::opa_scale, op.first_scale.shift, op.first_scale.value);
            out_.set(code::opb_scale, 0, op.second_scale.value);
        }
        if (!op.ifm2.exists() && !op.has_scalar) return;
        const volume &full = op.ofm.shape, &own = op.ifm2.shape;
        if (op.has_scalar) out_.set(code::ifm2_scalar, op.scalar);
        else set_map(port::ifm2, op.ifm2);
        out_.set(code::ifm2_zero_point, op.ifm2.zero_point);
        out_.set(code::ifm2_precision, format_of(op.ifm2, precision::input_size));
        out_.set(code::ifm2_broadcast,
                 broadcast::reversed(op.reversed) | (op.has_scalar ? broadcast::scalar(true)
                                                                   : broadcast::height(own.height != full.height) |
                                                                         broadcast::width(own.width != full.width) |
                                                                         broadcast::depth(own.depth != full.depth)));
    }

    /// Returns the bytes of all the streams.
    constexpr address_range set_weights(const weight_streams& streams) {
        constexpr code bases[] = {code::scale_base, code::weight_base, code::scale1_base, code::weight1_base};
        constexpr code lengths[] = {code::scale_length, code::weight_length, code::scale1_length, code::weight1_length};
        address_range all = range_at(streams.copy.exists() ? streams.copy : address{streams.first_buffer}, 0);
        out_.set(code::weight_region, all.region);
        out_.set(code::scale_region, all.region);
        for (int i = 0; i < 2 * npu_.cores; ++i) {
            const int bytes = buffers_[streams.first_buffer + i].bytes;
            if (bytes > 0) out_.set_wide(bases[i], all.bytes.high + 1);
            out_.set_wide(lengths[i], bytes);
            all.bytes.high += bytes;
        }
        return all;
    }

    constexpr void set_block(const operation& op) {
        const shram_budget budget{op, npu_};
        const int input_end = output_banks + budget.input_banks(op.block),
                  accumulators = budget.accumulator_start(op.block);
        out_.set(code::ofm_blk_height_m1, op.block.height - 1);
        out_.set(code::ofm_blk_width_m1, op.block.width - 1);
        out_.set(code::ofm_blk_depth_m1, op.block.depth - 1);
        out_.set(code::ifm_ib_end, op.kind == operation_kind::elementwise ? accumulators : input_end);
        out_.set(code::ab_start, accumulators);
        if (op.ifm2.exists() || op.has_scalar) out_.set(code::ifm2_ib_start, input_end);
        out_.set(code::acc_format,
                 static_cast<int>(op.wide_accumulators() ? accumulator_format::int40 : accumulator_format::int32));
    }

    const hardware& npu_;
    const list<plan::buffer>& buffers_;
    command_writer out_;
    running kernels_{kernels_in_flight}, dmas_;
    lut_slots luts_;
    const operation* previous_ = nullptr;
    accesses previous_accesses_;
    bool has_previous_ = false;
};

}  // namespace npuq::ethosu::u55
