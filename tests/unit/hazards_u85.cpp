// Each test takes a sound stream for the Ethos-U85, written by hand, and then breaks one thing.
#include "hazards.hpp"

#include <npuq/simulator/u85/machine.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

using namespace npuq;
namespace u85 = ethosu::u85;
using u85::code;
using u85::elementwise_mode;
using u85::pooling_mode;
using u85::port;

namespace {

constexpr int u85_256 = 1, u85_512 = 2;
constexpr int scales_at = 0, weights_at = 256, lut_at = 2048;
constexpr int map_bytes = 1024;

constexpr int ifm_int8 = u85::precision::is_signed(1);
constexpr int ofm_int8 = ifm_int8 | u85::precision::global_scale(1);
constexpr int chained = u85::precision::storage(u85::storage_mode::chained);
constexpr int no_storage = u85::precision::storage(u85::storage_mode::none);
constexpr int for_pools = u85::acc_format::micro_block(u85::micro_block_code::u1x2);
constexpr int two_by_two = u85::acc_format::micro_block(u85::micro_block_code::u2x2);
constexpr int keep = u85::acc_format::input(u85::accumulator_input::keep);
constexpr int fast = u85::weight_format::fast(1), sparse = u85::weight_format::sparse(1);

/// Registers for a 1x1 window from 8x8x16 int8 values at byte 0 of the arena to as many at byte 1024.
class stream {
  public:
    explicit stream(int npu = u85_256) : npu_(u85::configurations[npu]) {
        for (const port p : {port::ifm, port::ofm, port::ifm2}) in_memory(p, p == port::ofm ? map_bytes : 0);
        for (const code c : {code::ifm_pad_top, code::ifm_pad_left, code::ifm_pad_bottom, code::ifm_pad_right,
                             code::ifm_upscale, code::ofm_zero_point, code::kernel_width_m1, code::kernel_height_m1,
                             code::kernel_stride, code::activation, code::blockdep, code::weight_region,
                             code::scale_region, code::ifm_broadcast, code::ifm2_broadcast})
            set(c, 0);
        for (const code c : {code::ifm_scale, code::ifm2_scale, code::ofm_scale}) set(c, 1);
        set(code::activation_min, -128).set(code::activation_max, 127).set(code::acc_format, for_pools);
        set(code::ifm_depth_m1, 15).set(code::ofm_depth_m1, 15).set(code::ofm_height_m1, 7).set(code::ofm_width_m1, 7);
        block(2, 8, 16)
            .set(code::scale_base, scales_at)
            .set(code::scale_length, 160)
            .set(code::weight_base, weights_at);
        for (int channel = 0; channel < 16; ++channel) constants[10 * channel + 4] = 1;
        for (int i = 0; i < map_bytes; ++i) arena[i] = static_cast<i8>(i % 23 - 11);
    }

    /// `parameter` is for a command with a second word, which then holds `value`.
    stream& set(code c, int value = 0, int parameter = 0) {
        words_.push_back(static_cast<u32>(c) | static_cast<u32>(has_second_word(c) ? parameter : value) << 16);
        if (has_second_word(c)) words_.push_back(static_cast<u32>(value));
        return *this;
    }

    stream& in_memory(port p, int base) {
        set(at_port(code::ifm_region, p), 1).set(at_port(code::ifm_base0, p), base);
        set(at_port(code::ifm_width0_m1, p), 7).set(at_port(code::ifm_height0_m1, p), 7);
        set(at_port(code::ifm_stride_x, p), 16)
            .set(at_port(code::ifm_stride_y, p), 128)
            .set(at_port(code::ifm_stride_c, p), 128);
        if (p == port::ofm) return set(code::ofm_precision, ofm_int8);
        return set(at_port(code::ifm_precision, p), ifm_int8).set(at_port(code::ifm_zero_point, p), 0);
    }

    stream& from_buffer(port p, int buffer) {
        return set(at_port(code::ifm_precision, p), ifm_int8 | chained)
            .set(at_port(code::ifm_region, p), buffer)
            .set(at_port(code::ifm_zero_point, p), 0);
    }

    stream& to_buffer(int buffer) { return set(code::ofm_precision, ofm_int8 | chained).set(code::ofm_region, buffer); }

    stream& block(int height, int width, int depth) {
        return set(code::ofm_blk_height_m1, height - 1)
            .set(code::ofm_blk_width_m1, width - 1)
            .set(code::ofm_blk_depth_m1, depth - 1);
    }

    stream& pool(pooling_mode mode = pooling_mode::sum) { return set(code::pool, static_cast<int>(mode)); }
    stream& copy(int from, int to) { return set(code::ifm_base0, from).set(code::ofm_base0, to).pool(); }
    stream& elementwise(elementwise_mode mode) { return set(code::elementwise, static_cast<int>(mode)); }

    stream& dma(int from_region, int from, int to_region, int to, int length) {
        set(code::dma_src_region, from_region)
            .set(code::dma_src, from)
            .set(code::dma_dst_region, to_region)
            .set(code::dma_dst, to);
        return set(code::dma_len, length).set(code::dma_start);
    }

    /// Two rows of 16 bytes, chosen from the first eight of the arena.
    stream& gather(i32 first, i32 second) {
        constexpr int indices_at = 3072;
        const i32 indices[] = {first, second};
        std::memcpy(constants + indices_at, indices, sizeof indices);
        set(code::dma_idx_region, 0).set(code::dma_idx, indices_at).set(code::dma_idx_max, 7).set(code::dma_size0, 2);
        set(code::dma_src_stride0, 16).set(code::dma_dst_stride0, 16);
        return dma(1 | u85::dma_region::stride_mode(1) | u85::dma_region::indexed(1), 0, 1, map_bytes, 16);
    }

    /// Sets up a convolution with raw weights in the fast format: one slice of 64 IFM channels for 16 OFM channels.
    /// The first `ones` weights are 1, which are those of OFM channel 0, and the others are 0.
    stream& weights(int ones = 2, int format = fast) {
        constants[weights_at] = 1;
        std::fill_n(constants + weights_at + u85::fast_header::bytes, ones, 1);
        set(code::acc_format, two_by_two).set(code::ofm_precision, ifm_int8).set(code::weight_format, format);
        return set(code::weight_length, u85::fast_header::bytes + 64 * 16);
    }

    /// Sets up a RESIZE that doubles the top left 4x4 pixels.
    stream& doubling() {
        const int steps = u85::resize_step::one_mod(1);
        block(1, 8, 16).set(code::kernel_height_m1, 3).set(code::kernel_width_m1, 3).set(code::ofm_scale, 1, 16);
        set(code::resize_x_scale_n_m1, 1)
            .set(code::resize_y_scale_n_m1, 1)
            .set(code::resize_x_offset, 0)
            .set(code::resize_y_offset, 0);
        return set(code::resize_y_step, steps)
            .set(code::resize_x_step, steps | u85::resize_step::block_mod(1), u85::resize_step::block_int(3));
    }

    stream& resize() { return set(code::resize, static_cast<int>(u85::resize_mode::nearest)); }

    /// The first operation of a chain, which copies the IFM to buffer 0.
    stream& start_chain() { return to_buffer(0).pool(); }

    /// Adds the values at byte 0 to those in a buffer.
    stream& add_to_buffer(int buffer) {
        return from_buffer(port::ifm, buffer).in_memory(port::ifm2, 0).elementwise(elementwise_mode::add);
    }

    /// A sum of one block whose output is disabled.
    stream& accumulate() {
        block(8, 8, 16).set(code::ofm_precision, ofm_int8 | no_storage);
        return set(code::acc_format, for_pools | u85::acc_format::output_disabled(1))
            .pool()
            .set(code::ofm_precision, ofm_int8);
    }

    std::string run() {
        set(code::stop, 0xffff);
        namespace action = ethosu::payload;
        std::vector<u32> payload{action::magic,   action::configuration,
                                 configuration,   architecture,
                                 action::nothing, action::nothing,
                                 action::nothing, action::stream | static_cast<u32>(words_.size()) << 16};
        payload.insert(payload.end(), words_.begin(), words_.end());
        listing = simulation::u85::disassemble(std::as_bytes(std::span{payload}));
        simulation::u85::machine machine{npu_};
        const status result = machine.invoke({.payload = std::as_bytes(std::span{payload}),
                                              .constants = std::as_bytes(std::span{constants}),
                                              .arena = std::as_writable_bytes(std::span{arena}),
                                              .fast_memory = {},
                                              .from_vela = from_vela});
        tolerated = machine.tolerated_hazard();
        return result.message();
    }

    int ifm(int y, int x, int c) const { return arena[128 * y + 16 * x + c]; }
    int ofm(int y, int x, int c) const { return arena[map_bytes + 128 * y + 16 * x + c]; }

  private:
    u85::hardware npu_;
    std::vector<u32> words_;

  public:
    alignas(16) u8 constants[4096]{};
    alignas(16) i8 arena[4096]{};
    u32 configuration = npu_.configuration_word();
    u32 architecture = u85::architecture;
    bool from_vela = false;
    std::string listing, tolerated;
};

/// Returns the stream after its run.
stream sound(stream s) {
    CHECK(s.run() == "success");
    return s;
}

}  // namespace

TEST_CASE("U85: the configuration words are the driver's") {
    constexpr u32 words[] = {0x20000117, 0x20000118, 0x20001119, 0x2000251a, 0x2000261b};
    for (int i = 0; i < 5; ++i) CHECK(u85::configurations[i].configuration_word() == words[i]);
    CHECK(u85::configurations[u85_512].accepts(0x20000119));
    stream other_size, other_generation;
    other_size.configuration = words[0];
    CHECK(other_size.pool().run().find("another NPU") != std::string::npos);
    other_generation.architecture = ethosu::payload::architecture;
    CHECK(other_generation.pool().run().find("another architecture") != std::string::npos);
}

TEST_CASE("U85: a convolution written by hand computes, and disassembles") {
    const stream s = sound(stream{}.weights().set(code::conv));
    CHECK(s.ofm(3, 2, 0) == s.ifm(3, 2, 0) + s.ifm(3, 2, 1));
    CHECK(s.ofm(3, 2, 1) == 0);
    CHECK(s.listing.find("\tofm_scale 1 shift 0 dbl_rnd 0 round_mode 0\n") != std::string::npos);
    CHECK(s.listing.find("\tconv\n") != std::string::npos);
}

TEST_CASE("U85: fast weights may be indices into a palette") {
    for (const int width : {2, 4}) {
        stream s;
        s.weights(0).set(code::weight_length, u85::fast_header::bytes + 64 * 16 * width / 8).set(code::conv);
        s.constants[weights_at] = width == 2 ? 2 : 0;
        s.constants[weights_at + u85::fast_header::palette / 8 + 1] = 7 << 1;  // Entry 1 is -3.
        s.constants[weights_at + u85::fast_header::bytes] = static_cast<u8>(1 << width);
        CHECK(sound(s).ofm(3, 2, 0) == -3 * s.ifm(3, 2, 1));
    }
}

TEST_CASE("U85 H1: the accumulators and the IFM block fit in their buffers") {
    sound(stream{}.block(16, 16, 16).pool());
    faulty(stream{}.block(17, 16, 16).pool(), "pool sum", "accumulators need 17408", 1);
    const auto strided = [](int height) {
        const int by_three = u85::kernel_stride::x_high(1) | u85::kernel_stride::y_high(1);
        return stream{}
            .weights()
            .set(code::ofm_height_m1, 2)
            .set(code::ofm_width_m1, 2)
            .set(code::kernel_stride, by_three)
            .block(height, 8, 16)
            .set(code::conv);
    };
    sound(strided(4));
    faulty(strided(6), "conv", "IFM block needs", 1);
}

TEST_CASE("U85 H2: a block is whole micro-blocks of a kind that suits the operation") {
    faulty(stream{}.block(2, 3, 16).pool(), "pool", "not a multiple of 1x2x16", 2);
    faulty(stream{}.weights().block(2, 2, 8).set(code::conv), "conv", "multiple of 16", 2);
    faulty(stream{}.set(code::acc_format, two_by_two).pool(), "pool", "cannot use the micro-block 2x2x8", 2);
    faulty(stream{}.weights().set(code::acc_format, for_pools).set(code::conv), "conv", "cannot use the micro-block",
           2);
    faulty(stream{u85_512}.pool(), "pool", "has no micro-block", 2);
    sound(stream{}.block(1, 64, 32).elementwise(elementwise_mode::add));
    faulty(stream{}.block(1, 66, 32).elementwise(elementwise_mode::add), "elementwise add", "at most 64 wide", 2);
    const int hcw = u85::precision::transpose(u85::transposition::hcw);
    faulty(stream{}.set(code::ofm_depth_m1, 7).set(code::ofm_precision, ofm_int8 | hcw).block(1, 2, 144).pool(), "pool",
           "after transposition", 2);
}

TEST_CASE("U85 H3: no job reads what is unwritten, and an OFM overlaps its IFM only exactly in place") {
    const auto two_copies = [](int blockdep) { return stream{}.pool().set(code::blockdep, blockdep).copy(1024, 2048); };
    sound(two_copies(3));
    faulty(two_copies(4), "pool", "with BLOCKDEP 4", 3);
    sound(stream{}.copy(0, 0));
    faulty(stream{}.copy(0, 16), "pool", "not exactly in place", 3);

    // A reversed OFM has its first rows written last.
    const int upside_down = u85::precision::reverse(u85::reversal::height);
    faulty(stream{}.set(code::ofm_precision, ofm_int8 | upside_down).pool().set(code::blockdep, 1).copy(1024, 2048),
           "pool", "with BLOCKDEP 1", 3);

    stream shipped = two_copies(4);
    shipped.from_vela = true;
    CHECK(sound(shipped).tolerated.ends_with("(H3)"));
}

TEST_CASE("U85 H4: waits separate a DMA from what shares its memory") {
    sound(stream{}.dma(0, 0, 1, 0, 16).set(code::dma_wait).pool());
    faulty(stream{}.dma(0, 0, 1, 0, 16).pool(), "pool", "DMA_WAIT", 4);
    sound(stream{}.pool().copy(2048, 3072).set(code::kernel_wait, 1).dma(0, 0, 1, 0, 16));
    faulty(stream{}.pool().copy(2048, 3072).dma(0, 0, 1, 0, 16), "dma_start", "KERNEL_WAIT", 4);

    // A chain is one kernel, and a later operation of it may wait for its own operand.
    const auto chain = [] { return stream{}.start_chain().in_memory(port::ofm, 1024).add_to_buffer(0); };
    faulty(chain().set(code::kernel_wait, 1).dma(0, 0, 1, 0, 16), "dma_start", "KERNEL_WAIT", 4);
    const auto late_operand = [] {
        return stream{}
            .dma(0, 0, 1, 2048, 16)
            .start_chain()
            .in_memory(port::ofm, 1024)
            .from_buffer(port::ifm, 0)
            .in_memory(port::ifm2, 2048);
    };
    sound(late_operand().set(code::dma_wait).elementwise(elementwise_mode::add));
    faulty(late_operand().elementwise(elementwise_mode::add), "elementwise add", "DMA_WAIT", 4);
}

TEST_CASE("U85 H5: a LUT is loaded, lies in its memory, and has the OFM's type") {
    using enum u85::activation_function;
    const auto look_up = [](u85::activation_function function, int table) {
        stream s;
        for (int i = 0; i < 256; ++i) s.constants[lut_at + i] = static_cast<u8>(128 - i);
        s.dma(0, lut_at, u85::lut_region, 256, 256).set(code::dma_wait);
        return s.set(code::activation, u85::activation::function(function) | u85::activation::table(table)).pool();
    };
    const stream negated = sound(look_up(lut_s8_s8, 1));
    CHECK(negated.ofm(0, 0, 1) == -negated.ifm(0, 0, 1));
    faulty(look_up(lut_s8_s8, 0), "pool", "never loaded", 5);
    faulty(look_up(lut_u8_u8, 1), "pool", "not of the OFM's type", 5);
    faulty(look_up(tanh, 1), "pool", "beyond the 2048", 5);
    faulty(stream{}.dma(0, lut_at, u85::lut_region, 1920, 256), "dma_start", "beyond the 2048", 5);
}

TEST_CASE("U85 H6: weights and scales are well formed") {
    faulty(stream{}.weights().set(code::weight_length, 1024).set(code::conv), "conv", "call for 1056", 6);
    faulty(stream{}.weights(129).set(code::conv), "conv", "padding is not zero", 6);
    faulty(stream{}.weights().set(code::scale_length, 144).set(code::conv), "conv", "too few for 16 records", 6);
    faulty(stream{}.weights().set(code::acc_format, for_pools).set(code::depthwise), "depthwise", "only a convolution",
           6);
    const auto pruned = [](int ones) {
        return stream{}
            .weights(ones, fast | sparse)
            .set(code::weight_length, u85::fast_header::bytes + 128 * 16)
            .set(code::conv);
    };
    sound(pruned(2));
    faulty(pruned(3), "conv", "two zeros in each four", 6);
    stream reserved = stream{}.weights().set(code::conv);
    reserved.constants[weights_at + 1] = 1;
    faulty(reserved, "conv", "header is reserved", 6);
}

TEST_CASE("U85 H7: weights, scales and NHCWB16 are aligned") {
    faulty(stream{}.weights().set(code::weight_base, weights_at + 8).set(code::conv), "conv", "weights start at", 7);
    faulty(stream{}.weights().set(code::scale_base, 8).set(code::conv), "conv", "scales start at", 7);
    faulty(stream{}.weights().set(code::scale_length, 170).set(code::conv), "conv", "not a multiple of 16", 7);
    const int nhcwb16 = ifm_int8 | u85::precision::nhcwb16(1);
    sound(stream{}.set(code::ifm_precision, nhcwb16).copy(16, 2048));
    faulty(stream{}.set(code::ifm_precision, nhcwb16).copy(8, 2048), "pool", "multiples of 16", 7);
}

TEST_CASE("U85 H8: each decoder has a stream, but for the fast format") {
    sound(stream{u85_512}.weights().set(code::weight1_length, 0).set(code::conv));
    faulty(stream{u85_512}.weights().set(code::conv), "conv", "weight1_length has not been set", 8);
    faulty(stream{u85_512}.weights(2, 0).set(code::weight1_length, 0).set(code::conv), "conv",
           "decoder 1 has no weights", 8);
    faulty(stream{u85_512}.weights().set(code::weight1_base, 0).set(code::weight1_length, 16).set(code::conv), "conv",
           "length must be 0", 8);
}

TEST_CASE("U85 H9: registers are set, in range, and without reserved bits") {
    faulty(stream{}.set(code::conv), "conv", "weight_format has not been set", 9);
    faulty(stream{}.set(code::blockdep, 8), "blockdep 8", "reserved bits", 9);
    faulty(stream{}.set(code::ofm_scale, -1), "ofm_scale", "reserved bits", 9);
    faulty(stream{}.set(code::ifm_pad_top, 1).pool(), "pool", "padding must be smaller", 9);
    faulty(
        stream{}.set(code::ifm_precision, ifm_int8 | u85::precision::ifm_size(1)).set(code::ifm_zero_point, 1).pool(),
        "pool", "16-bit values cannot have", 9);
    faulty(stream{}.set(code::ifm_scale, 3).elementwise(elementwise_mode::mul), "elementwise mul", "no operand scales",
           9);
    faulty(stream{}.set(code::elementwise, 12), "elementwise ?", "unknown mode", 9);
    faulty(stream{}.set(code::branch), "branch", "not simulated", 9);
}

TEST_CASE("U85 H10: accesses lie in their regions, and indices within their limit") {
    sound(stream{}.copy(0, 3072));
    faulty(stream{}.copy(0, 3073), "pool", "outside region 1", 10);
    faulty(stream{}.set(code::ofm_region, 0).pool(), "pool", "read-only", 10);
    const stream gathered = sound(stream{}.gather(7, 2));
    CHECK(gathered.ofm(0, 0, 5) == gathered.ifm(0, 7, 5));
    CHECK(gathered.ofm(0, 1, 5) == gathered.ifm(0, 2, 5));
    faulty(stream{}.gather(8, 2), "dma_start", "an index is 8", 10);
    faulty(stream{}.gather(7, -1), "dma_start", "an index is -1", 10);
}

TEST_CASE("U85 H11: a chain is short, uniform, and sets its registers again") {
    const auto ending = [] { return stream{}.start_chain().in_memory(port::ofm, 1024); };
    const auto three = [] {
        return stream{}.start_chain().to_buffer(1).add_to_buffer(0).to_buffer(2).add_to_buffer(1);
    };
    const stream tripled =
        sound(three().in_memory(port::ofm, 1024).from_buffer(port::ifm, 2).elementwise(elementwise_mode::abs));
    CHECK(tripled.ofm(5, 4, 3) == 3 * abs(tripled.ifm(5, 4, 3)));
    faulty(three().to_buffer(3).from_buffer(port::ifm, 2).elementwise(elementwise_mode::abs), "elementwise abs",
           "at most 4 operations", 11);
    faulty(three().in_memory(port::ofm, 1024).add_to_buffer(2), "elementwise add", "at most 3 inputs", 11);
    faulty(stream{}.to_buffer(1).pool(), "pool", "the turn of 0", 11);
    faulty(ending().add_to_buffer(1), "elementwise add", "has written buffer 1", 11);
    faulty(ending().block(4, 8, 16).add_to_buffer(0), "elementwise add", "one shape, block", 11);
    faulty(ending().set(code::ifm_broadcast, u85::broadcast::height(1)).add_to_buffer(0), "elementwise add",
           "cannot be broadcast", 11);
    faulty(ending().in_memory(port::ifm, 0).pool(), "pool", "only elementwise", 11);
    faulty(stream{}.doubling().to_buffer(0).resize(), "resize", "cannot start a chain", 11);
    faulty(ending(), "stop", "inside a chain", 11);
    faulty(ending().from_buffer(port::ifm, 0).elementwise(elementwise_mode::add), "elementwise add",
           "ifm2_precision has not been set", 9);
    faulty(ending().add_to_buffer(0).in_memory(port::ifm, 0).pool(), "pool", "ofm_precision has not been set", 9);
}

TEST_CASE("U85 H12: kept accumulators are one block of one form") {
    const stream doubled = sound(stream{}.accumulate().set(code::acc_format, for_pools | keep).pool());
    CHECK(doubled.ofm(7, 7, 15) == 2 * doubled.ifm(7, 7, 15));
    faulty(stream{}.accumulate().set(code::acc_format, for_pools | keep).block(4, 8, 16).pool(), "pool", "one block",
           12);
    faulty(stream{}.block(8, 8, 16).set(code::acc_format, for_pools | keep).pool(), "pool", "no accumulators", 12);
    const int wide = u85::acc_format::format(u85::accumulator_format::int48);
    faulty(stream{}.accumulate().set(code::acc_format, for_pools | keep | wide).pool(), "pool", "the same shape, block",
           12);
    faulty(stream{}.set(code::acc_format, two_by_two | wide).pool(pooling_mode::reduce_sum), "pool reduce_sum",
           "48-bit", 12);
}

TEST_CASE("U85 H13: transposition and reversal have their limits") {
    using enum u85::transposition;
    const auto laid_out = [](int bits) { return stream{}.set(code::ofm_precision, ofm_int8 | bits); };
    const int swapped = u85::precision::transpose(whc), backwards = u85::precision::reverse(u85::reversal::depth);
    const stream transposed = sound(laid_out(swapped).pool());
    CHECK(transposed.ofm(1, 6, 3) == transposed.ifm(6, 1, 3));
    const stream reversed = sound(laid_out(backwards).pool());
    CHECK(reversed.ofm(1, 6, 3) == reversed.ifm(1, 6, 12));
    faulty(laid_out(swapped | backwards).pool(), "pool", "both transposed and reversed", 13);
    faulty(laid_out(swapped).elementwise(elementwise_mode::add), "elementwise add", "only the orders", 13);
    faulty(laid_out(backwards).block(2, 8, 32).pool(), "pool", "at most 16 deep", 13);
    faulty(laid_out(u85::precision::transpose(hcw) | u85::precision::nhcwb16(1)).set(code::ofm_depth_m1, 7).pool(),
           "pool", "becomes its depth", 13);
    faulty(laid_out(swapped).doubling().resize(), "resize", "cannot transpose", 13);
}

TEST_CASE("U85 H14: RESIZE has flat blocks, and steps that suit them") {
    const stream doubled = sound(stream{}.doubling().resize());
    CHECK(doubled.ofm(4, 3, 9) == doubled.ifm(2, 2, 9));
    CHECK(doubled.ofm(7, 7, 9) == doubled.ifm(3, 3, 9));
    faulty(stream{}.doubling().block(2, 8, 16).resize(), "resize nearest", "must be 1 high", 14);
    faulty(stream{}.doubling().block(1, 6, 16).resize(), "resize", "block step is 7", 14);
    faulty(stream{}.doubling().set(code::resize_x_offset, 2).resize(), "resize", "offset is 2", 14);
    faulty(stream{}.doubling().set(code::ifm2_zero_point, 1).resize(), "resize", "ifm2_zero_point", 14);
    faulty(stream{}.doubling().set(code::ofm_scale, 3, 16).resize(), "resize", "only a shift", 14);
    const auto of_width = [](int width) {
        using namespace u85::resize_step;
        return stream{}
            .doubling()
            .block(1, width, 16)
            .set(code::resize_x_step, one_mod(1) | block_mod((width - 1) % 2), block_int((width - 1) / 2))
            .resize();
    };
    sound(of_width(29));
    faulty(of_width(30), "resize", "only 29 outputs", 14);
}
