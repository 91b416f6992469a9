#pragma once

#include <npuq/simulator/basic_machine.hpp>
#include <npuq/simulator/disassembler.hpp>
#include <npuq/simulator/u55/dependencies.hpp>
#include <npuq/simulator/u55/elementwise.hpp>
#include <npuq/simulator/u55/shram.hpp>
#include <npuq/simulator/u55/weights.hpp>
#include <npuq/simulator/windows.hpp>

#include <algorithm>
#include <optional>
#include <utility>

namespace npuq::simulation {

/// The state of an Ethos-U55 or U65 during one stream.
class execution {
  public:
    using hardware = ethosu::hardware;

    static parsed_payload parse(std::span<const std::byte> payload) { return parse_payload(payload); }
    static text in_words(const command& c) { return describe(c); }

    /// Whether a command does more than to store a value.
    static bool acts(const command& c) { return !sets_register(c.what) || c.what == code::parallel_mode; }

    execution(const hardware& npu, const job& work, weight_cache& weights, race_policy& races)
        : npu_(npu), races_(races), memory_(work), weights_(weights), shram_(npu), running_(npu.dmas_in_flight) {}

    void run(const command& c) {
        switch (c.what) {
        case code::conv:
        case code::depthwise:
        case code::pool:
        case code::elementwise: run_kernel(c); break;
        case code::dma_start: run_dma(c); break;
        case code::dma_wait: running_.wait_for_dmas(c.parameter); break;
        case code::kernel_wait: running_.wait_for_kernels(c.parameter); break;
        case code::stop:
        case code::irq: break;
        case code::parallel_mode:
            expect(is_u65() && c.offset == 0 && c.parameter == npu_.cores - 1, hazard::cores,
                   "PARALLEL_MODE is set once, at the start, on Ethos-U65 only, and to its number of cores less one");
            [[fallthrough]];
        default: registers_.set(c);
        }
    }

  private:
    bool is_u65() const { return npu_.product == 1; }

    void run_kernel(const command& c) {
        expect(npu_.cores == 1 || registers_.is_set(code::parallel_mode), hazard::cores,
               "PARALLEL_MODE has not been set");
        const kernel k = read_kernel(c, registers_, npu_);
        memory_.check_size(max(k.ifm.shape.elements(), k.ofm.shape.elements()));
        check_block_shape(k, npu_);
        shram_.check_layout(k, registers_);
        const int dependency = registers_.parameter(code::blockdep, {0, ethosu::largest_block_dependency});
        if (previous_ && running_.kernel_running())
            races_.check([&] { check_block_dependency(*previous_, k, dependency, npu_); });
        accesses touched = accesses_of(k, c.offset);
        check_self_overlap(k, touched.writes);
        races_.check([&] { running_.start_kernel(std::move(touched)); });
        k.ofm.store(memory_, compute(k, output_stage{read_output_steps(k, registers_, memory_, shram_.use(k))}));
        previous_ = k;
    }

    accesses accesses_of(const kernel& k, int offset) const {
        accesses touched{.offset = offset, .reads = k.ifm.bytes(), .writes = k.ofm.bytes()};
        if (k.reads_ifm2) k.ifm2.add_to(touched.reads, {.end = k.ifm2.shape});
        for (const core_streams& core : k.cores) {
            touched.reads.add(core.weights);
            touched.reads.add(core.scales);
        }
        touched.reads.add(shram_.lut_of(k));
        touched.writes.add(shram_.overwritten());
        return touched;
    }

    list<i32> compute(const kernel& k, const output_stage& stage) {
        if (k.what == code::elementwise) return elementwise(k, registers_, memory_, stage);
        const int bits =
            registers_.parameter(code::acc_format) == static_cast<int>(ethosu::accumulator_format::int40) ? 40 : 32;
        const accumulators sums{.bits = bits, .stage = &stage};
        if (k.has_weights()) return convolve(k, memory_, find_weights(weights_, k, memory_, npu_), sums);
        if (k.is(pooling_mode::max)) return pool(k, memory_, reduction::max, sums);
        if (k.is(pooling_mode::reduce_sum)) return pool(k, memory_, reduction::sum_of_channels, sums);
        // With padding the NPU divides by the count itself; without, the stream's scale does.
        return pool(k, memory_, k.padded() ? reduction::average : reduction::sum, sums);
    }

    void run_dma(const command& c) {
        const i64 length = registers_.address(code::dma_len);
        const i64 from = registers_.address(code::dma_src), to = registers_.address(code::dma_dst);
        const bool to_shram = registers_.parameter(code::dma_dst_region) == ethosu::shram_region;
        // Regions above 7 mean an internal source or more dimensions than one.
        const extent source{registers_.parameter(code::dma_src_region, region_numbers), from, from + length};
        const extent target{
            to_shram ? ethosu::shram_region : registers_.parameter(code::dma_dst_region, region_numbers), to,
            to + length};
        const i64 must_align = !is_u65() ? from | to | length : to_shram ? to | length : 0;
        expect(must_align % alignment_bytes == 0, hazard::alignment, "a transfer of ", length, " bytes from ", from,
               " to ", to, " is not aligned to 16");
        expect(!source.meets(target), hazard::memory, "a transfer overlaps itself");
        accesses touched{.offset = c.offset};
        touched.reads.add(source);
        touched.writes.add(target);
        races_.check([&] { running_.start_dma(std::move(touched)); });
        const byte_view bytes = memory_.read(source);
        if (to_shram) shram_.load_lut(target, bytes);
        else std::copy_n(bytes.data, bytes.size, memory_.write(target));
    }

    ethosu::hardware npu_;
    race_policy& races_;
    memory memory_;
    weight_cache& weights_;
    register_file registers_;
    shram shram_;
    in_flight running_;
    std::optional<kernel> previous_;
};

/// A simulated Ethos-U55 or U65.
class machine : public basic_machine<execution> {
  public:
    using basic_machine::basic_machine;
};

}  // namespace npuq::simulation
