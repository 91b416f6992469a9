#pragma once

#include <npuq/backends/ethosu/command_writer.hpp>
#include <npuq/backends/ethosu/dependencies.hpp>
#include <npuq/backends/ethosu/lut_slots.hpp>

namespace npuq::ethosu {

/// What the shared part of an emitter must know of its NPU.
struct emitter_traits {
    u32 configuration_word = 0, architecture = 0;
    int dmas_in_flight = 1;
    int lut_address = 0;           ///< in the NPU's own memory
    bool overwrites_luts = false;  ///< a kernel without a LUT destroys those that are loaded
};

/// The commands that all generations have in common: DMAs, waits, and the registers of feature maps and windows.
template <command_code Code>
class basic_emitter {
  public:
    constexpr basic_emitter(const emitter_traits& traits, const list<plan::buffer>& buffers, list<u32>& out)
        : traits_(traits),
          buffers_(buffers),
          out_(traits.configuration_word, traits.architecture, out),
          dmas_(traits.dmas_in_flight),
          luts_(traits.overwrites_luts) {}

    /// Copies a constant to SRAM.
    constexpr void stage(address from, address to, int bytes) { dma(range_at(from, bytes), range_at(to, bytes)); }

    /// Returns the slot of the operation's LUT, after loading it if need be. `emit` does this too, if it is not done.
    constexpr int load_lut(const operation& op) {
        const auto [slot, is_new] = luts_.use(op);
        if (!is_new) return slot;
        const int start = traits_.lut_address + slot * table_slot_bytes;
        dma(range_at(op.lut, op.lut_bytes()), {shram_region, {start, start + op.lut_bytes() - 1}});
        return slot;
    }

    /// Ends the stream, and returns the bytes of the payload.
    constexpr int finish() { return out_.finish(); }

  protected:
    /// Where the NPU finds one stream of scale records or of weights.
    struct stream_registers {
        Code base, length;
    };

    constexpr address_range range_at(address at, int bytes) const {
        return ethosu::range_at(buffers_, at.buffer, {at.offset, at.offset + bytes - 1});
    }

    constexpr void wait(Code how, running& others, const accesses& next) {
        if (const int remaining = others.wait_for(next); remaining >= 0) out_.command(how, remaining);
    }

    constexpr void dma(const address_range& from, const address_range& to) {
        set_dma(from, to, from.bytes.high - from.bytes.low + 1);
        start_dma({.ifm = from, .ofm = to, .writes_luts = to.region == shram_region});
    }

    constexpr void set_dma(const address_range& from, const address_range& to, i64 bytes) {
        out_.set(Code::dma_src_region, from.region);
        out_.set_wide(Code::dma_src, from.bytes.low);
        out_.set(Code::dma_dst_region, to.region);
        out_.set_wide(Code::dma_dst, to.bytes.low);
        out_.set_wide(Code::dma_len, bytes);
    }

    constexpr void start_dma(const accesses& touched) {
        wait(Code::dma_wait, dmas_, touched);
        // DMA_START would wait for room in the queue by itself, but no stream of Vela's relies on that.
        if (dmas_.full()) out_.command(Code::dma_wait, traits_.dmas_in_flight - 1);
        wait(Code::kernel_wait, kernels_, touched);
        out_.command(Code::dma_start);
        dmas_.start(touched);
    }

    /// Every tile register gets a value, as in Vela's streams. The lower left tile has the rows that wrap round.
    constexpr void set_map(port p, const feature_map& map) {
        const plan::buffer& buffer = buffers_[map.at.buffer];
        const auto at = [p](Code c, int tile = 0) { return at_port(c, p, tile); };
        out_.set(at(Code::ifm_region), static_cast<int>(buffer.where));
        out_.set_wide(at(Code::ifm_base0), buffer.offset + map.at.offset);
        out_.set(at(Code::ifm_base0, 1), 0);
        out_.set_wide(at(Code::ifm_base0, 2), map.rolling_rows == 0 ? 0 : buffer.offset + map.at.offset % map.stride_y);
        out_.set(at(Code::ifm_base0, 3), 0);
        out_.set(at(Code::ifm_height0_m1), map.rows_before_wrap() - 1);
        out_.set(at(Code::ifm_height1_m1), map.rows_before_wrap() - 1);
        out_.set(at(Code::ifm_width0_m1), map.shape.width - 1);
        // Strides must be positive even along an axis of extent 1, where no step is taken.
        const int stride_x =
            map.shape.width == 1 && map.stride_x <= 0 ? map.shape.depth * bytes_of(map.type) : map.stride_x;
        const int stride_y =
            map.shape.height == 1 && map.stride_y <= 0 ? map.shape.width * abs(stride_x) : map.stride_y;
        out_.set_wide(at(Code::ifm_stride_y), stride_y);
        out_.set_wide(at(Code::ifm_stride_x), stride_x);
        out_.set_wide(at(Code::ifm_stride_c), map.is_nhcwb16() ? map.stride_c : bytes_of(map.type));
    }

    constexpr void set_window(const operation& op) {
        namespace bits = kernel_stride;
        const window_axis &y = op.rows, &x = op.columns;
        out_.set(Code::ifm_pad_top, y.before);
        out_.set(Code::ifm_pad_left, x.before);
        out_.set(Code::ifm_pad_bottom, y.after());
        out_.set(Code::ifm_pad_right, x.after());
        out_.set(Code::kernel_height_m1, y.dilated_size() - 1);
        out_.set(Code::kernel_width_m1, x.dilated_size() - 1);
        out_.set(Code::kernel_stride, bits::x_low(x.stride - 1) | bits::x_high(x.stride / 3) |
                                          bits::y_low(y.stride - 1) | bits::y_high(y.stride / 3) |
                                          bits::dilate_x(x.dilation - 1) | bits::dilate_y(y.dilation - 1) |
                                          bits::part_kernel(op.part_kernel));
    }

    constexpr void set_ofm_shape(volume shape) {
        out_.set(Code::ofm_height_m1, shape.height - 1);
        out_.set(Code::ofm_width_m1, shape.width - 1);
        out_.set(Code::ofm_depth_m1, shape.depth - 1);
    }

    constexpr void set_block_shape(volume block) {
        out_.set(Code::ofm_blk_height_m1, block.height - 1);
        out_.set(Code::ofm_blk_width_m1, block.width - 1);
        out_.set(Code::ofm_blk_depth_m1, block.depth - 1);
    }

    /// The bytes of a depth slice, which is so many buffers.
    constexpr address_range addresses_of_weights(const weight_streams& streams, int count) const {
        int bytes = 0;
        for (int i = 0; i < count; ++i) bytes += buffers_[streams.first_buffer + i].bytes;
        return range_at(streams.copy.exists() ? streams.copy : address{streams.first_buffer}, bytes);
    }

    /// `registers` has an entry for each of the `count` buffers of a depth slice. Returns the bytes of them all.
    constexpr address_range set_weights(const weight_streams& streams, const stream_registers* registers, int count) {
        address_range all = addresses_of_weights(streams, 0);
        out_.set(Code::weight_region, all.region);
        out_.set(Code::scale_region, all.region);
        for (int i = 0; i < count; ++i) {
            const int bytes = buffers_[streams.first_buffer + i].bytes;
            if (bytes > 0) out_.set_wide(registers[i].base, all.bytes.high + 1);
            out_.set_wide(registers[i].length, bytes);
            all.bytes.high += bytes;
        }
        return all;
    }

    emitter_traits traits_;
    const list<plan::buffer>& buffers_;
    command_writer<Code> out_;
    running kernels_{kernels_in_flight}, dmas_;
    lut_slots luts_;
};

}  // namespace npuq::ethosu
