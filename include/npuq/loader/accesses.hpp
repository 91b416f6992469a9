#pragma once

#include <npuq/backends/ethosu/npus.hpp>
#include <npuq/loader/registers.hpp>

#include <type_traits>

// Checks the memory that one command of the NPU reads and writes, from the registers at the time that it starts.
//
// A command names memory by a region and offsets in it. An operation reads an input feature map (IFM), perhaps a second
// one (IFM2), and streams of weights and scales, and writes an output feature map (OFM). The simulator works the same
// addresses out by itself, and the tests compare the two.
namespace npuq::loader {

/// The regions that a file in Vela's form has: the constants, the arena and the fast memory.
struct region_sizes {
    static constexpr int count = ethosu::fast_region + 1;

    int bytes[count]{};
};

/// The bytes from `begin` up to `end`. Counts have at most 31 bits and strides 32, so no sum here can overflow.
struct byte_range {
    i64 begin = 0, end = 0;

    static constexpr byte_range at(i64 first, i64 bytes) { return {first, first + bytes}; }

    /// Grows to hold `count` copies of itself, each `stride` bytes after the one before.
    constexpr void repeat(i64 count, i64 stride) { (stride < 0 ? begin : end) += (count - 1) * stride; }
};

/// `Npu` is an NPU index.
template <int Npu>
class access_checker {
    static constexpr bool is_u85 = ethosu::is_u85(Npu);

  public:
    using code = std::conditional_t<is_u85, ethosu::u85::code, ethosu::code>;

    constexpr explicit access_checker(const region_sizes& sizes) : sizes_(sizes) {}

    /// Checks a convolution, a pool, an elementwise operation or a RESIZE. `mode` is the command's parameter.
    constexpr void check_operation(code what, int mode) {
        const volume ofm{registers.count(code::ofm_height_m1), registers.count(code::ofm_width_m1),
                         registers.count(code::ofm_depth_m1)};
        const bool has_window = what == code::conv || what == code::depthwise || what == code::pool;
        if (has_window) check_window_inputs(what, mode, ofm);
        else if (what == code::elementwise) check_operands(mode, ofm);
        else check_resize_input(mode, ofm);
        check_output(ofm, has_window);
        check_lut();
    }

    constexpr void check_dma() {
        namespace bits = ethosu::u85::dma_region;
        // Only the Ethos-U85 has DMAs of several dimensions, and with indices.
        constexpr int of_either = is_u85 ? bits::region(-1) | bits::indexed(-1) : bits::region(-1);
        const int from = registers.parameter(code::dma_src_region, of_either | (is_u85 ? bits::stride_mode(-1) : 0));
        const int dimensions = 1 + bits::stride_mode.of(from);
        const i64 length = registers.wide(code::dma_len);
        byte_range source = byte_range::at(registers.wide(code::dma_src), length),
                   target = byte_range::at(registers.wide(code::dma_dst), length);
        registers.require_known(length > 0);
        if (!has_wide_addresses) require_aligned(source.begin | target.begin | length, stream_alignment, "its DMA");

        if (registers.parameter(code::dma_dst_region) == ethosu::shram_region) {
            registers.require_known(from == bits::region.of(from));
            fault.require(target.begin >= first_lut && target.end <= first_lut + lut_memory_bytes,
                          "the target of its DMA", "lies outside the memory for LUTs");
        } else {
            const int to = registers.parameter(code::dma_dst_region, of_either);
            if constexpr (is_u85) add_dma_dimensions(dimensions, from, to, source, target);
            check_write(bits::region.of(to), target, "the target of its DMA");
        }
        check_read(bits::region.of(from), source, "the source of its DMA");
    }

    stream_fault fault;
    register_values<code> registers{fault};
    bool uses_fast_memory = false;

  private:
    using volume = ethosu::volume;
    using port = ethosu::port;

    static constexpr const auto& npu = ethosu::configuration_of<Npu>();
    static constexpr bool has_wide_addresses = npu.product != 0;
    static constexpr int stream_alignment = 16, region_bits = 7, lut_memory_bytes = 2048, direct_entries = 256;

    /// The address of the LUTs in the NPU's own memory.
    static constexpr int first_lut = [](const auto& own) {
        if constexpr (requires { own.banks; }) return own.banks * ethosu::bank_bytes - lut_memory_bytes;
        else return 0;
    }(npu);

    constexpr void check_read(int region, byte_range bytes, const char* what) {
        fault.require(region < region_sizes::count, what, "lies in a region that the file does not have");
        if (fault) return;
        fault.require(bytes.begin >= 0 && bytes.end <= sizes_.bytes[region], what, "lies outside its region");
        uses_fast_memory = uses_fast_memory || region == ethosu::fast_region;
    }

    constexpr void check_write(int region, byte_range bytes, const char* what) {
        fault.require(region != ethosu::constant_region, what, "would overwrite the constants");
        check_read(region, bytes, what);
    }

    /// What the NPU makes of a misaligned address is not known. `all_bits` is the bitwise OR of some addresses.
    constexpr void require_aligned(i64 all_bits, int alignment, const char* what) {
        fault.require((all_bits & (alignment - 1)) == 0, what, "is not aligned");
    }

    constexpr int stride(code c) const { return registers.stride(c, has_wide_addresses); }

    constexpr int precision_of(port p) const {
        return registers.parameter(p == port::ofm ? code::ofm_precision : at_port(code::ifm_precision, p));
    }

    constexpr int element_bytes(port p) const {
        return 1
               << (p == port::ofm ? ethosu::precision::output_size : ethosu::precision::input_size).of(precision_of(p));
    }

    constexpr ethosu::u85::storage_mode storage_of(port p) const {
        return static_cast<ethosu::u85::storage_mode>(is_u85 ? ethosu::u85::precision::storage.of(precision_of(p)) : 0);
    }

    /// A feature map has up to four tiles: 0 and 1 above, 2 and 3 below, the even ones on the left. A tile is in NHWC
    /// order, or in NHCWB16, whose bricks of 16 channels count whole here.
    constexpr void check_map(port p, volume shape) {
        const char* const what = p == port::ofm ? "its output" : p == port::ifm ? "its input" : "its second input";
        const int layout = ethosu::precision::bricks.of(precision_of(p));
        registers.require_known(layout <= 1 && storage_of(p) == ethosu::u85::storage_mode::tile2x2);
        const bool bricks = layout == 1;
        const int region = registers.parameter(at_port(code::ifm_region, p), region_bits);
        const int bytes = element_bytes(p), pixel_bytes = (bricks ? ethosu::brick_depth : shape.depth) * bytes;
        const int stride_y = stride(at_port(code::ifm_stride_y, p));
        const int stride_x = bricks ? pixel_bytes : stride(at_port(code::ifm_stride_x, p));
        const int stride_c = bricks ? stride(at_port(code::ifm_stride_c, p)) : 0;
        const int left_width = min(registers.count(at_port(code::ifm_width0_m1, p)), shape.width);
        for (int tile = 0; tile < 4; ++tile) {
            const int side = tile % 2, columns = side == 0 ? left_width : shape.width - left_width;
            if (columns == 0) continue;
            const int upper_height = min(registers.count(at_port(code::ifm_height0_m1, p, side)), shape.height);
            const int rows = tile < 2 ? upper_height : shape.height - upper_height;
            if (rows == 0) continue;
            byte_range range = byte_range::at(registers.wide(at_port(code::ifm_base0, p, tile)), pixel_bytes);
            require_aligned(range.begin | stride_y | stride_x | stride_c, bricks ? stream_alignment : bytes, what);
            range.repeat(rows, stride_y);
            range.repeat(columns, stride_x);
            range.repeat(divide_up(shape.depth, ethosu::brick_depth), stride_c);
            if (p == port::ofm) check_write(region, range, what);
            else check_read(region, range, what);
        }
    }

    /// No register holds the IFM's height or width. They follow from the OFM, the window and the padding.
    constexpr volume ifm_under_windows(volume ofm, int depth) const {
        using namespace ethosu::kernel_stride;
        constexpr int known_bits =
            x_low(1) | y_low(1) | part_kernel(1) | dilate_x(1) | dilate_y(1) | x_high(1) | y_high(1);
        constexpr int leading_bits = 0x7f, trailing_bits = 0xff, last_upscale_mode = 2;
        const int word = registers.parameter(code::kernel_stride, known_bits);
        const int upscale = registers.parameter(code::ifm_upscale);
        registers.require_known(upscale <= last_upscale_mode);
        const auto extent = [&](int outputs, int step, int dilates, code size_m1, code before, code after) {
            const int dilated_size = registers.count(size_m1);
            registers.require_known(dilates == 0 || dilated_size % 2 == 1);
            const int padding = registers.parameter(before, leading_bits) + registers.parameter(after, trailing_bits);
            return divide_up(max((outputs - 1) * step + dilated_size - padding, 1), upscale == 0 ? 1 : 2);
        };
        return {extent(ofm.height, 1 + y_low.of(word) + 2 * y_high.of(word), dilate_y.of(word), code::kernel_height_m1,
                       code::ifm_pad_top, code::ifm_pad_bottom),
                extent(ofm.width, 1 + x_low.of(word) + 2 * x_high.of(word), dilate_x.of(word), code::kernel_width_m1,
                       code::ifm_pad_left, code::ifm_pad_right),
                depth};
    }

    constexpr void check_window_inputs(code what, int mode, volume ofm) {
        using ethosu::u85::pooling_mode;
        constexpr auto last_pool = static_cast<int>(is_u85 ? pooling_mode::argmax_y : pooling_mode::reduce_sum);
        const bool pools = what == code::pool;
        registers.require_known(mode <= (pools ? last_pool : is_u85 && what == code::conv ? 1 : 0));
        const bool sums_depth = what == code::conv || (pools && mode == static_cast<int>(pooling_mode::reduce_sum));
        const int depth = sums_depth ? registers.count(code::ifm_depth_m1) : ofm.depth;
        if (!pools || mode != static_cast<int>(pooling_mode::none)) check_map(port::ifm, ifm_under_windows(ofm, depth));

        const bool has_scale_records = ethosu::precision::global_scale.of(precision_of(port::ofm)) == 0;
        if constexpr (is_u85) {
            constexpr code weights[] = {code::weight_base, code::weight1_base, code::weight2_base, code::weight3_base};
            const bool weights_from_ifm2 = !pools && ethosu::u85::weights_ifm2.of(mode) != 0;
            if (weights_from_ifm2) check_map(port::ifm2, {.height = 1, .width = ofm.depth, .depth = depth});
            for (int decoder = 0; !pools && !weights_from_ifm2 && decoder < npu.decoders; ++decoder)
                check_stream(code::weight_region, weights[decoder]);
            if (has_scale_records && storage_of(port::ofm) != ethosu::u85::storage_mode::none)
                check_stream(code::scale_region, code::scale_base);
            const int first_values = ethosu::u85::acc_format::input.of(registers.parameter(code::acc_format));
            if (first_values >= static_cast<int>(ethosu::u85::accumulator_input::ifm2)) check_map(port::ifm2, ofm);
        } else {
            for (int core = 0; !pools && core < npu.cores; ++core) {
                check_stream(code::weight_region, core == 0 ? code::weight_base : code::weight1_base);
                if (has_scale_records)
                    check_stream(code::scale_region, core == 0 ? code::scale_base : code::scale1_base);
            }
        }
    }

    /// The register of a stream's length follows that of its base. An idle core or decoder has the length 0.
    constexpr void check_stream(code region, code base) {
        const u32 length = registers.data(static_cast<code>(static_cast<int>(base) + 1));
        if (length == 0) return;
        const char* const what = region == code::weight_region ? "its weight stream" : "its scale stream";
        require_aligned(length, stream_alignment, what);
        check_read(registers.parameter(region, region_bits), byte_range::at(registers.wide(base), length), what);
    }

    constexpr void check_operands(int mode, volume ofm) {
        using enum ethosu::u85::elementwise_mode;
        const auto what = static_cast<ethosu::u85::elementwise_mode>(mode);
        registers.require_known(what <= (is_u85 ? and_not : shl));
        if constexpr (is_u85) {
            registers.require_known(ethosu::precision::global_scale.of(precision_of(port::ofm)) != 0);
            check_operand(port::ifm, code::ifm_broadcast, ofm);
        } else {
            check_map(port::ifm, ofm);
        }
        const bool is_unary = what == leaky_relu || what == abs || what == clz || what == bit_not;
        if (!is_unary) check_operand(port::ifm2, code::ifm2_broadcast, ofm);
    }

    /// An operand of an elementwise operation may be broadcast, be a scalar, or come from a chain buffer.
    constexpr void check_operand(port p, code broadcast, volume ofm) {
        namespace bits = ethosu::broadcast;
        using enum ethosu::u85::storage_mode;
        const int word = registers.parameter(broadcast);
        if ((is_u85 ? ethosu::u85::broadcast::scalar : bits::scalar).of(word) != 0)
            return registers.require_known(!is_u85 || storage_of(p) == none);
        if (storage_of(p) == chained) return;
        const auto along = [&](ethosu::field axis, int extent) { return axis.of(word) != 0 ? 1 : extent; };
        check_map(p, {along(bits::height, ofm.height), along(bits::width, ofm.width), along(bits::depth, ofm.depth)});
    }

    /// The kernel's size registers hold the IFM's height and width, beyond which RESIZE repeats the edges.
    constexpr void check_resize_input(int mode, volume ofm) {
        registers.require_known(mode <= static_cast<int>(ethosu::u85::resize_mode::nearest) &&
                                ethosu::precision::global_scale.of(precision_of(port::ofm)) != 0);
        check_map(port::ifm,
                  {registers.count(code::kernel_height_m1), registers.count(code::kernel_width_m1), ofm.depth});
    }

    /// An Ethos-U85 may pass its results on in a chain, keep them in the accumulators, or store them transposed.
    constexpr void check_output(volume ofm, [[maybe_unused]] bool has_accumulators) {
        if constexpr (is_u85) {
            namespace isa = ethosu::u85;
            if (storage_of(port::ofm) == isa::storage_mode::chained) return;
            if (storage_of(port::ofm) == isa::storage_mode::none)
                return registers.require_known(has_accumulators && isa::acc_format::output_disabled.of(
                                                                       registers.parameter(code::acc_format)) != 0);
            const auto order = static_cast<isa::transposition>(isa::precision::transpose.of(precision_of(port::ofm)));
            registers.require_known(order <= isa::transposition::wch || order >= isa::transposition::chw);
            ofm = isa::transposed(ofm, order);
        }
        check_map(port::ofm, ofm);
    }

    /// On an Ethos-U85 the function alone gives the size of a LUT, even where the OFM has another type.
    static constexpr int lut_bytes_of(ethosu::u85::activation_function function) {
        using enum ethosu::u85::activation_function;
        switch (function) {
        case none: return 0;
        case lut_u8_u8:
        case lut_s8_s8: return direct_entries;
        case lut_s8_s16: return 2 * direct_entries;
        case lut_s8_s32: return 4 * direct_entries;
        default: return lut_memory_bytes;
        }
    }

    /// A LUT of 16-bit values takes all the memory for LUTs. One of 8-bit values has a result for each.
    constexpr void check_lut() {
        const int word = registers.parameter(code::activation);
        const int function = ethosu::activation_word::function.of(word);
        int end = 0;
        if constexpr (is_u85) {
            end = (ethosu::u85::activation::table.of(word) + 1) *
                  lut_bytes_of(static_cast<ethosu::u85::activation_function>(function));
        } else {
            using namespace ethosu::activation_word;
            const bool interpolates =
                range.of(word) == int16_range || (range.of(word) == output_range && element_bytes(port::ofm) > 1);
            if (function >= first_table)
                end = (function - first_table) * ethosu::table_slot_bytes +
                      (interpolates ? lut_memory_bytes : direct_entries * element_bytes(port::ofm));
        }
        fault.require(end <= lut_memory_bytes, "its LUT", "lies outside the memory for LUTs");
    }

    /// A DMA copies planes of rows. On an indexed side, an int32 from a list takes the place of the row's number, and
    /// DMA_IDX_MAX bounds it. `from` and `to` are the region registers.
    constexpr void add_dma_dimensions(int dimensions, int from, int to, byte_range& source, byte_range& target) {
        constexpr ethosu::field indexed = ethosu::u85::dma_region::indexed;
        constexpr int index_bytes = 4;
        const int rows = dimensions > 1 ? registers.parameter(code::dma_size0) : 1;
        const int planes = dimensions > 2 ? registers.parameter(code::dma_size1) : 1;
        registers.require_known(dimensions <= 3 && rows > 0 && planes > 0 && indexed.of(from & to) == 0);
        const auto add_to = [&](byte_range& side, int word, code row_stride, code plane_stride) {
            if (indexed.of(word) != 0) {
                const auto highest_index = static_cast<i32>(registers.data(code::dma_idx_max));
                registers.require_known(highest_index >= 0);
                side.repeat(i64{highest_index} + 1, stride(row_stride));
            } else if (dimensions > 1) {
                side.repeat(rows, stride(row_stride));
            }
            if (dimensions > 2) side.repeat(planes, stride(plane_stride));
        };
        add_to(source, from, code::dma_src_stride0, code::dma_src_stride1);
        add_to(target, to, code::dma_dst_stride0, code::dma_dst_stride1);
        if (indexed.of(from | to) == 0) return;

        byte_range indices = byte_range::at(registers.wide(code::dma_idx), rows * index_bytes);
        const int skip = dimensions > 2 ? stride(code::dma_idx_skip1) : 0;
        require_aligned(indices.begin | skip, index_bytes, "the index list of its DMA");
        indices.repeat(planes, i64{rows} * index_bytes + skip);
        check_read(registers.parameter(code::dma_idx_region, region_bits), indices, "the index list of its DMA");
    }

    region_sizes sizes_;
};

}  // namespace npuq::loader
