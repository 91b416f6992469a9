// Each test takes a stream written by hand that is sound, and then breaks one thing.
#include "hazards.hpp"

#include "support.hpp"

#include <npuq/simulator/machine.hpp>

#include <memory>

#include <random>

using namespace test;
using ethosu::code;

namespace {

constexpr int u55_64 = 1, u65_256 = 4, u65_512 = 5;
constexpr int scales_at = 0, weights_at = 160, table_at = 2048;

/// Registers for a 1x1 window from 8x8x16 int8 values at byte 0 of the arena to as many at byte 1024.
class stream {
  public:
    explicit stream(int npu = u55_128) : npu_(ethosu::configurations[npu]) {
        if (npu_.product == 1) set(code::parallel_mode, npu_.cores - 1);
        for (const ethosu::port p : {ethosu::port::ifm, ethosu::port::ofm, ethosu::port::ifm2}) {
            set(at_port(code::ifm_region, p), 1).set(at_port(code::ifm_base0, p), p == ethosu::port::ofm ? 1024 : 0);
            set(at_port(code::ifm_width0_m1, p), 7).set(at_port(code::ifm_height0_m1, p), 7);
            set(at_port(code::ifm_stride_x, p), 16)
                .set(at_port(code::ifm_stride_y, p), 128)
                .set(at_port(code::ifm_stride_c, p), 128);
        }
        for (const code c : {code::ifm_pad_top, code::ifm_pad_left, code::ifm_pad_bottom, code::ifm_pad_right,
                             code::ifm_upscale, code::ifm_zero_point, code::ofm_zero_point, code::kernel_width_m1,
                             code::kernel_height_m1, code::kernel_stride, code::acc_format, code::activation,
                             code::blockdep, code::weight_region, code::scale_region})
            set(c, 0);
        set(code::ifm_precision, 1)
            .set(code::ofm_precision, 1)
            .set(code::activation_min, -128)
            .set(code::activation_max, 127);
        set(code::ifm_depth_m1, 15).set(code::ofm_depth_m1, 15).set(code::ofm_height_m1, 7).set(code::ofm_width_m1, 7);
        block(2, 8, 16)
            .set(code::ifm_ib_end, npu_.banks == 48 ? 10 : 6)
            .set(code::ab_start, npu_.banks == 16   ? 10
                                 : npu_.banks == 24 ? 14
                                                    : 30);
        set(code::scale_base, scales_at).set(code::scale_length, 160).set(code::weight_base, weights_at);
        for (int channel = 0; channel < 16; ++channel) constants_[10 * channel + 5] = 1;
    }

    stream& set(code c, int value = 0) {
        words_.push_back(static_cast<u32>(c) | (has_second_word(c) ? 0 : static_cast<u32>(value) << 16));
        if (has_second_word(c)) words_.push_back(static_cast<u32>(value));
        return *this;
    }

    stream& block(int height, int width, int depth) {
        return set(code::ofm_blk_height_m1, height - 1)
            .set(code::ofm_blk_width_m1, width - 1)
            .set(code::ofm_blk_depth_m1, depth - 1);
    }

    stream& pool(int from = 0, int to = 1024) {
        return set(code::ifm_base0, from).set(code::ofm_base0, to).set(code::pool);
    }

    stream& transfer(int from_region, int from, int to_region, int to, int length) {
        set(code::dma_src_region, from_region)
            .set(code::dma_src, from)
            .set(code::dma_dst_region, to_region)
            .set(code::dma_dst, to);
        return set(code::dma_len, length).set(code::dma_start);
    }

    stream& load_table() {
        return transfer(0, table_at, ethosu::shram_region, (npu_.banks - 2) * 1024, 256).set(code::dma_wait);
    }

    /// Stores a weight stream given as pairs of a value and its bits, and ends it.
    stream& weight_bits(const std::vector<std::pair<u64, int>>& fields) {
        const auto bits = std::make_unique<plan::bit_string>();
        for (const auto& [value, size] : fields) bits->put(value, size);
        for (int i = 0; i < 3; ++i) bits->put(~u64{0}, 64);
        std::memcpy(constants_ + weights_at, bits->words, static_cast<std::size_t>(bits->count / 2) * 16);
        return set(code::weight_length, bits->count / 2 * 16);
    }

    /// `count` plain weights of two bits. The first 8 x 16 are 1, and the others 0.
    stream& weights(int count = 512) {
        std::vector<std::pair<u64, int>> fields{{6, 3}, {count - 1, 15}, {7, 3}, {0, 1}, {1, 1}, {0, 13}};
        for (int i = 0; i < count; ++i) fields.emplace_back(i < 128 ? 2 : 0, 2);
        return weight_bits(fields);
    }

    std::string run(bool stop = true) {
        if (stop) set(code::stop, 0xffff);
        const auto count = static_cast<u32>(words_.size());
        std::vector<u32> payload{ethosu::payload::magic, 1, configuration, ethosu::payload::architecture, 5, 5, 5,
                                 2 | count << 16};
        payload.insert(payload.end(), words_.begin(), words_.end());
        simulation::machine machine{npu_};
        listing = simulation::disassemble(std::as_bytes(std::span{payload}));
        return machine
            .invoke({std::as_bytes(std::span{payload}),
                     std::as_bytes(std::span{constants_}),
                     std::as_writable_bytes(std::span{arena}).subspan(arena_skew),
                     {}})
            .message();
    }

  private:
    ethosu::hardware npu_;
    std::vector<u32> words_;
    alignas(16) u8 constants_[4096]{};

  public:
    alignas(16) i8 arena[4096]{};
    u32 configuration = npu_.configuration_word();
    std::size_t arena_skew = 0;
    std::string listing;
};

void sound(stream s) { CHECK(s.run() == "success"); }

}  // namespace

TEST_CASE("a convolution written by hand computes, and disassembles") {
    stream s;
    for (int c = 0; c < 16; ++c) s.arena[c] = static_cast<i8>(c - 5);
    REQUIRE(s.weights().set(code::conv).run() == "success");
    CHECK(s.arena[1024 + 7] == 40);
    CHECK(s.arena[1024 + 8] == 0);
    CHECK(s.listing.find("\tactivation_min -128\n") != std::string::npos);
    CHECK(s.listing.ends_with("\tstop 65535\n"));
}

TEST_CASE("a stream for another NPU is refused") {
    stream s;
    s.configuration = ethosu::configurations[u55_64].configuration_word();
    CHECK(s.pool().run() == "the stream was compiled for another NPU than ethos-u55-128");
}

TEST_CASE("H1: every area of SHRAM holds two blocks") {
    sound(stream{}.block(8, 8, 16).pool());
    faulty(stream{}.block(8, 10, 16).pool(), "pool", "accumulator needs 16 banks and has 8", 1);
    faulty(stream{}.set(code::ifm_ib_end, 5).pool(), "pool", "input needs 4 banks and has 3", 1);
    faulty(stream{}.set(code::ifm_ib_end, 15).pool(), "pool", "in this order", 1);
    faulty(stream{}.set(code::acc_format, 1).pool(), "pool", "accumulator needs 12", 1);
    stream add;
    add.set(code::ifm2_precision, 1).set(code::ifm2_zero_point).set(code::ifm2_broadcast).set(code::ifm2_ib_start, 6);
    faulty(stream{add}.set(code::elementwise, 4), "elementwise max", "second input needs 4", 1);
    sound(add.set(code::ifm_ib_end, 10).set(code::elementwise, 4));
}

TEST_CASE("H2: blocks are whole micro-blocks, and split the depth at 16") {
    faulty(stream{}.block(2, 7, 16).pool(), "pool", "not a multiple of 1x2x8", 2);
    faulty(stream{}.block(33, 2, 16).pool(), "pool", "above 32x64x128", 2);
    faulty(stream{}.block(2, 8, 8).pool(), "pool", "multiple of 16", 2);
}

TEST_CASE("H3: a kernel reads no block that is not yet written") {
    const auto two = [](int height, int dependency) {
        return stream{}.block(height, 8, 16).pool().set(code::blockdep, dependency).pool(1024, 2048);
    };
    sound(two(2, 3));
    sound(two(4, 1));
    faulty(two(4, 2), "pool", "BLOCKDEP 2", 3);
    faulty(two(8, 1), "pool", "BLOCKDEP 1", 3);
    sound(stream{}.pool(0, 0));
    faulty(stream{}.pool(16, 0), "pool", "not exactly in place", 3);
    faulty(stream{}.weights().set(code::ofm_base0, 0).set(code::conv), "conv", "not exactly in place", 3);
}

TEST_CASE("H4: transfers and kernels that share memory wait for each other") {
    faulty(stream{}.transfer(0, 0, 1, 0, 16).pool(), "pool", "DMA_WAIT", 4);
    faulty(stream{}.transfer(0, 0, 1, 0, 16).set(code::dma_wait, 1).pool(), "pool", "DMA_WAIT", 4);
    sound(stream{}.transfer(0, 0, 1, 0, 16).set(code::dma_wait).pool());
    sound(stream{}.transfer(0, 0, 1, 2048, 16).pool());

    faulty(stream{}.pool().transfer(0, 0, 1, 0, 16), "dma_start", "KERNEL_WAIT", 4);
    faulty(stream{}.pool().pool(2048, 3072).transfer(0, 0, 1, 0, 16), "dma_start", "KERNEL_WAIT", 4);
    sound(stream{}.pool().pool(2048, 3072).set(code::kernel_wait, 1).transfer(0, 0, 1, 0, 16));
    sound(stream{}.pool().pool(2048, 3072).pool(2048, 3072).transfer(0, 0, 1, 0, 16));

    faulty(stream{}.transfer(0, 0, 1, 0, 16).transfer(1, 0, 1, 64, 16), "dma_start", "DMA_WAIT", 4);
    const auto two_in_flight = [](int npu) {
        return stream{npu}.transfer(0, 0, 1, 0, 16).transfer(0, 0, 1, 2048, 16).pool();
    };
    sound(two_in_flight(u55_128));
    faulty(two_in_flight(u65_256), "pool", "DMA_WAIT", 4);
}

TEST_CASE("H5: a table is loaded where it belongs, and is still there") {
    sound(stream{}.load_table().pool().set(code::activation, 16).pool());
    faulty(stream{}.load_table().set(code::activation, 17).pool(), "pool", "slot 1 was never loaded", 5);
    faulty(stream{}.transfer(0, 0, ethosu::shram_region, 14336, 256), "dma_start", "outside its table area", 5);
    faulty(stream{u55_64}.load_table().pool().set(code::activation, 16).pool(), "pool", "overwritten", 5);
    faulty(stream{u55_64}.pool().load_table(), "dma_start", "KERNEL_WAIT", 4);
    const auto after_table = [](int dependency) {
        return stream{u55_64}
            .load_table()
            .set(code::activation, 16)
            .pool()
            .set(code::activation, 0)
            .set(code::blockdep, dependency)
            .pool(0, 2048);
    };
    sound(after_table(0));
    faulty(after_table(1), "pool", "BLOCKDEP must be 0", 5);
}

TEST_CASE("H6: a weight stream is one that Arm's encoder could write, and fits its operation") {
    const auto conv = [](stream s) { return s.set(code::conv); };
    faulty(conv(stream{}.weights(511)), "conv", "holds 511 weights", 6);
    faulty(conv(stream{}.weights(513)), "conv", "more than 512", 6);
    faulty(conv(stream{}.weights().set(code::kernel_stride, 4)), "conv", "call for 1024", 6);
    faulty(conv(stream{}.weights().set(code::scale_length, 144)), "conv", "ends before channel 14", 6);
    faulty(conv(stream{}.weights().set(code::weight_length, 16)), "conv", "ends inside a slice", 6);
    faulty(conv(stream{}.weight_bits({{4, 3}})), "conv", "zero-run divisor is 4", 6);
    faulty(conv(stream{}.weight_bits({{6, 3}, {0, 15}, {6, 3}})), "conv", "weight divisor is 6", 6);
    faulty(conv(stream{}.weight_bits({{6, 3}, {32767, 15}})), "conv", "longer than 32767", 6);
    faulty(conv(stream{}.weight_bits({{6, 3}, {0, 20}})), "conv", "first slice has no palette", 6);
    faulty(conv(stream{}.weight_bits({{6, 3}, {0, 19}, {1, 1}, {0, 13}})), "conv", "quotient is above 31", 6);
    faulty(conv(stream{}.weight_bits({{6, 3}, {0, 19}, {1, 1}, {0, 13}, {0, 12}, {0, 23}})), "conv",
           "without a new palette", 6);
    faulty(conv(stream{}.weight_bits({{7, 3}, {0, 1}})), "conv", "only 1-bits", 6);
}

TEST_CASE("H7: addresses and lengths are aligned") {
    faulty(stream{}.weights().set(code::weight_base, weights_at + 8).set(code::conv), "conv", "16-byte boundary", 7);
    faulty(stream{}.weights().set(code::scale_length, 168).set(code::conv), "conv", "scale_length is 168", 7);
    sound(stream{}.pool(1, 2048));
    sound(stream{}.set(code::ifm_precision, 0x41).pool(16, 2048));
    faulty(stream{}.set(code::ifm_precision, 0x41).pool(8, 2048), "pool", "multiples of 16", 7);
    faulty(stream{}.set(code::ifm_precision, 5).pool(1, 2048), "pool", "multiples of 2", 7);
    faulty(stream{}.transfer(0, 0, 1, 8, 16), "dma_start", "not aligned", 7);
    sound(stream{u65_256}.transfer(0, 3, 1, 8, 5));
    stream skewed;
    skewed.arena_skew = 8;
    CHECK(skewed.pool().run().ends_with("16-byte boundary (H7)"));
}

TEST_CASE("H8: both cores of an Ethos-U65-512 are set up") {
    const auto conv = [] { return stream{u65_512}.weights(256); };
    faulty(conv().set(code::conv), "conv", "both of its lengths", 8);
    faulty(conv().set(code::weight1_length, 0).set(code::scale1_length, 0).set(code::conv), "conv", "has no weights",
           8);
    stream both = conv()
                      .set(code::weight1_base, weights_at)
                      .set(code::weight1_length, 80)
                      .set(code::scale1_base, 0)
                      .set(code::scale1_length, 80);
    sound(stream{both}.set(code::conv));
    faulty(both.set(code::ofm_depth_m1, 0).set(code::conv), "conv", "is idle", 8);
    faulty(stream{}.set(code::parallel_mode, 0), "parallel_mode", "on Ethos-U65 only", 8);
    faulty(stream{u65_512}.set(code::parallel_mode, 1), "parallel_mode", "once", 8);
}

TEST_CASE("H9: registers are set, and in range") {
    faulty(stream{}.set(code::conv), "conv", "weight_length has not been set", 9);
    faulty(stream{}.set(code::kernel_stride, 0x41).pool(), "pool", "stride is 4", 9);
    faulty(stream{}.set(code::ifm_pad_top, 128).pool(), "pool", "ifm_pad_top is 128", 9);
    faulty(stream{}.set(code::kernel_width_m1, 8).set(code::ifm_pad_left, 8).set(code::pool, 1), "pool average",
           "at most 8x8", 9);
    faulty(stream{}.set(code::ifm_pad_bottom, 1).pool(), "pool", "padding must be smaller", 9);
    faulty(stream{}.set(code::kernel_width_m1, 1).set(code::ifm_width0_m1, 8).set(code::ofm_precision, 3).pool(),
           "pool", "must keep its type", 9);
    faulty(stream{}.set(code::ifm_depth_m1, 0).set(code::elementwise, 6), "elementwise abs", "only the second operand",
           9);
    faulty(stream{}.set(code::dma_src, 0).transfer(0x103, 0, 1, 0, 16), "dma_start", "dma_src_region", 9);
    CHECK(stream{}.pool().run(false).ends_with("must be STOP (H9)"));
}

TEST_CASE("H10: every access lies in its region, and constants are not written") {
    sound(stream{}.pool(0, 3072));
    faulty(stream{}.pool(0, 3073), "pool", "outside region 1", 10);
    faulty(stream{}.pool(3073, 0), "pool", "outside region 1", 10);
    faulty(stream{}.set(code::ofm_region, 0).pool(), "pool", "read-only", 10);
    faulty(stream{}.set(code::ifm_region, 5).pool(), "pool", "no region 5", 10);
    faulty(stream{}.transfer(0, 4096, 1, 0, 16), "dma_start", "outside region 0", 10);
}

TEST_CASE("the simulator's long products equal those of 128 bits") {
    __extension__ using wide = __int128;
    using simulation::rounding;
    std::mt19937_64 random{1};
    for (int round = 0; round < 100000; ++round) {
        const i64 scale = round % 3 == 0 ? 1 : static_cast<i64>(random() >> (32 + random() % 32));
        const i64 value = static_cast<i64>(random()) >> (scale == 1 ? 1 : 19) >> random() % 40;
        const int shift = static_cast<int>(random() % 64);
        const rounding mode{static_cast<rounding::rule>(random() % 6), 1 + static_cast<int>(random() % 31)};
        const wide exact = simulation::shift_down(wide{value} * scale, shift, mode), far = simulation::scaled_limit;
        REQUIRE(simulation::scale_down(value, scale, shift, mode) == static_cast<i64>(std::clamp(exact, -far, far)));
    }
}
