#pragma once

#include <npuq/base/device.hpp>
#include <npuq/simulator/disassembler.hpp>
#include <npuq/simulator/elementwise.hpp>
#include <npuq/simulator/pipeline.hpp>
#include <npuq/simulator/shram.hpp>
#include <npuq/simulator/windows.hpp>

#include <cstring>
#include <optional>
#include <utility>

namespace npuq::simulation {

/// The state of the NPU during one stream.
class execution {
  public:
    execution(const ethosu::hardware& npu, const job& work, weight_cache& weights)
        : npu_(npu), tolerates_races_(work.from_vela), memory_(work), weights_(weights), shram_(npu), running_(npu) {}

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

    /// The first race that was tolerated since the last call.
    std::optional<fault> take_race() { return std::exchange(race_, std::nullopt); }

  private:
    /// A race is a hazard between commands that may overlap in time. The simulator runs them in program order, so it
    /// can go on after one. It does for Vela's streams, since files with such races ship on boards.
    void check_for_race(std::invocable auto check) {
        try {
            check();
        } catch (const fault& race) {
            if (!tolerates_races_) throw;
            if (!race_) race_ = race;
        }
    }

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
            check_for_race([&] { check_block_dependency(*previous_, k, dependency, npu_); });
        accesses touched = accesses_of(k, c.offset);
        check_self_overlap(k, touched.writes);
        check_for_race([&] { running_.start_kernel(std::move(touched)); });
        k.ofm.store(memory_, compute(k, output_stage{k, registers_, memory_, shram_.use(k)}));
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
        return k.has_weights() ? convolve(k, memory_, weights_.find(k, memory_, npu_), stage, bits)
                               : pool(k, memory_, stage, bits);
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
        check_for_race([&] { running_.start_dma(std::move(touched)); });
        const byte_view bytes = memory_.read(source);
        if (to_shram) shram_.load_lut(target, bytes);
        else std::copy_n(bytes.data, bytes.size, memory_.write(target));
    }

    ethosu::hardware npu_;
    bool tolerates_races_;
    std::optional<fault> race_;
    memory memory_;
    weight_cache& weights_;
    register_file registers_;
    shram shram_;
    in_flight running_;
    std::optional<kernel> previous_;
};

/// A simulated Ethos-U whose configuration is chosen at run time. It knows only the bytes of the job.
class machine {
  public:
    explicit machine(const ethosu::hardware& npu) : npu_(npu) {}

    /// The message of a failure is valid until the next call.
    status invoke(const job& work) {
        text position;
        try {
            const parsed_payload payload = parse_payload(work.payload);
            expect(!payload.configuration || npu_.accepts(*payload.configuration), hazard::payload,
                   "the stream was compiled for another NPU than ", npu_.name);
            execution state{npu_, work, weights_};
            for (const command& c : payload.commands) {
                if (!sets_register(c.what) || c.what == code::parallel_mode)
                    position = format(describe(c), " at byte ", c.offset, ": ");
                expect((c.what == code::stop) == (&c == &payload.commands.back()), hazard::registers,
                       "the last command, and no other, must be STOP");
                state.run(c);
                if (const std::optional<fault> race = state.take_race(); race && race_.empty())
                    race_ = in_words(position, *race);
            }
            expect(!payload.commands.empty(), hazard::payload, "the payload has no commands");
            return {};
        } catch (const fault& problem) {
            message_ = in_words(position, problem);
            return position.empty() ? status::not_started(message_.data()) : status::failure(message_.data());
        }
    }

    /// The first hazard of the kinds H3 and H4 in any stream from Vela that has run. Empty if there was none. Such a
    /// stream runs in program order and succeeds, but on a board its result may depend on timing.
    std::string_view tolerated_hazard() const { return race_.view(); }

  private:
    static text in_words(const text& position, const fault& problem) {
        text words = format(position, problem.words);
        if (problem.kind != hazard::payload) words << " (H" << static_cast<int>(problem.kind) << ')';
        return words;
    }

    ethosu::hardware npu_;
    weight_cache weights_;
    text message_, race_;
};

}  // namespace npuq::simulation
