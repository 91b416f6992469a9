#pragma once

#include <npuq/simulator/basic_machine.hpp>
#include <npuq/simulator/u85/blocks.hpp>
#include <npuq/simulator/u85/chain.hpp>
#include <npuq/simulator/u85/dependencies.hpp>
#include <npuq/simulator/u85/disassembler.hpp>
#include <npuq/simulator/u85/dma.hpp>
#include <npuq/simulator/u85/elementwise.hpp>
#include <npuq/simulator/u85/output_steps.hpp>
#include <npuq/simulator/u85/read_kernel.hpp>
#include <npuq/simulator/u85/weights.hpp>
#include <npuq/simulator/u85/windows.hpp>

#include <algorithm>
#include <optional>
#include <utility>

namespace npuq::simulation::u85 {

/// The state of an Ethos-U85 during one stream.
class execution {
  public:
    using hardware = isa::hardware;

    static parsed_payload parse(std::span<const std::byte> payload) { return parse_payload(payload); }
    static text in_words(const command& c) { return describe(c); }

    /// Whether a command does more than to store a value, or fails.
    static bool acts(const command& c) { return !sets_register(c.what) || has_reserved_bits(c); }

    execution(const hardware& npu, const job& work, weight_cache& weights, race_policy& races)
        : npu_(npu), from_vela_(work.from_vela), races_(races), memory_(work), weights_(weights) {}

    void run(const command& c) {
        expect(!has_reserved_bits(c), hazard::registers, "it has reserved bits set");
        const bool ends_chain = c.what == code::dma_start || c.what == code::kernel_wait || c.what == code::stop;
        expect(!ends_chain || !chain_.is_open(), hazard::chains, "it stands inside a chain");
        switch (c.what) {
        case code::conv:
        case code::depthwise:
        case code::pool:
        case code::elementwise:
        case code::resize: run_kernel(c); break;
        case code::dma_start: run_dma(c); break;
        case code::dma_wait: running_.wait_for_dmas(c.parameter); break;
        case code::kernel_wait: running_.wait_for_kernels(c.parameter); break;
        case code::branch: fail(hazard::registers, "branches are not simulated");
        case code::stop:
        case code::irq:
        case code::pmu_mask: break;
        default: registers_.set(c); set_since_kernel_.add(c.what);
        }
    }

  private:
    void run_kernel(const command& c) {
        const bool continues = chain_.is_open();
        if (continues || is_chained(isa::precision::storage.of(registers_.parameter(code::ofm_precision))) ||
            follows_chain_)
            forget_lost_registers();
        set_since_kernel_.clear();
        const kernel k = read_kernel(c, registers_, npu_);
        memory_.check_size(max(k.ifm.shape.elements(), k.ofm.shape.elements()));
        chain_.add(k);
        check_layout(k);
        if (k.what == code::resize) check_resize(k, npu_);
        if (!continues) check_block_shape(k, npu_);
        check_buffers(k, npu_);
        kept_.check(k);
        check_order(k, c.offset, continues);
        compute(k);
        if (k.ofm_at.chained()) return;
        chain_.close();
        follows_chain_ = continues;
        previous_ = k;
    }

    static bool is_chained(int storage) { return static_cast<storage_mode>(storage) == storage_mode::chained; }

    /// In and around a chain, some registers count only if they have been set since the operation before. Older
    /// releases of Vela do not set them again, and their files ship on boards.
    void forget_lost_registers() {
        if (from_vela_) return;
#define NPUQ_CODE(name, value) code::name,
        static constexpr code all[] = {NPUQ_ETHOSU85_COMMANDS(NPUQ_CODE)};
#undef NPUQ_CODE
        for (const code c : all)
            if (isa::is_lost_in_chains(c) && !set_since_kernel_.contains(c)) registers_.forget(c);
    }

    /// H3 and H4.
    void check_order(const kernel& k, int offset, bool continues) {
        if (!continues) overlaps_previous_ = running_.kernel_running();
        if (previous_ && overlaps_previous_) races_.check([&] { check_block_dependency(*previous_, k); });
        accesses touched = accesses_of(k, offset);
        if (k.ofm_at.in_memory()) check_self_overlap(chain_.members(), touched.writes);
        races_.check([&] {
            if (continues) running_.extend_kernel(touched);
            else running_.start_kernel(std::move(touched));
        });
    }

    void compute(const kernel& k) {
        std::optional<output_stage> stage;
        if (k.has_output()) stage.emplace(read_output_steps(k, registers_, memory_, luts_));
        if (k.uses_accumulators()) return accumulate(k, stage ? &*stage : nullptr);
        kept_.drop();
        if (!stage) return;
        if (k.what == code::resize) return deliver(k, resize(k, memory_, *stage));
        const list<i32> ifm = operand(k, k.ifm, k.ifm_at);
        deliver(k, elementwise(k, ifm, k.is_unary() ? ifm : operand(k, k.ifm2, k.ifm2_at), *stage));
    }

    list<i32> operand(const kernel& k, const feature_map& map, const placement& at) const {
        if (at.chained()) return chain_.read(map);
        return broadcast(at.is_scalar ? list<i32>{at.scalar} : map.load(memory_), map.shape, k.ofm.shape);
    }

    /// Runs a convolution or a pool. `stage` is null if its output is disabled.
    void accumulate(const kernel& k, const output_stage* stage) {
        // The output stage gives 32 bits, so a 64-bit OFM is scaled from the accumulators afterwards.
        const bool is_wide = stage != nullptr && k.ofm.element_bytes == 8;
        const bool keeps = kept_accumulators::is_one_block(k);
        list<i64> first_values, sums;
        accumulators into{
            .bits = k.accumulator_bits, .kept = keeps || is_wide ? &sums : nullptr, .stage = is_wide ? nullptr : stage};
        if (k.accumulators_from == accumulator_input::keep) into.initial = &kept_.values();
        if (k.accumulators_from == accumulator_input::ifm2) {
            first_values = k.ifm2.load<i64>(memory_);
            for (i64& value : first_values) value = clamp(value, -scaled_limit, scaled_limit);
            into.initial = &first_values;
        }
        list<i32> results = k.what == code::pool ? run_pool(k, memory_, into)
                            : k.weights_from_ifm2()
                                ? convolve(k, memory_, weights_in_ifm2(k, memory_), into)
                                : convolve(k, memory_, find_weights(weights_, k, memory_, npu_), into);
        if (is_wide) store_wide(k, sums, stage->steps());
        else if (stage != nullptr) deliver(k, std::move(results));
        if (keeps) kept_.keep(k, std::move(sums));
        else kept_.drop();
    }

    void store_wide(const kernel& k, list<i64> sums, const output_steps& steps) const {
        for (int i = 0; i < sums.size(); ++i) {
            sums[i] = steps.scales[i % k.ofm.shape.depth].apply(sums[i], steps.round) + steps.zero_point;
            if (k.clamps) sums[i] = clamp(sums[i], steps.limits.low, steps.limits.high);
        }
        store_ofm(k, memory_, sums);
    }

    void deliver(const kernel& k, list<i32> results) {
        if (k.ofm_at.chained()) chain_.write(k, std::move(results));
        else store_ofm(k, memory_, results);
    }

    void run_dma(const command& c) {
        const dma d = read_dma(registers_);
        memory_.check_size(d.bytes());
        accesses touched = accesses_of(d, memory_, c.offset);
        expect(!touched.reads.meets(touched.writes), hazard::memory, "a transfer overlaps itself");
        races_.check([&] { running_.start_dma(std::move(touched)); });
        for_each_row(d, memory_, [&](const extent& source, const extent& target) {
            const byte_view bytes = memory_.read(source);
            if (d.loads_lut()) load_lut(target, bytes);
            else std::copy_n(bytes.data, bytes.size, memory_.write(target));
        });
    }

    void load_lut(const extent& target, byte_view bytes) {
        expect(target.end <= isa::lut_memory_bytes, hazard::lut, "bytes ", target.begin, " to ", target.end,
               " lie beyond the 2048 of the table memory");
        expect((target.begin | target.end) % alignment_bytes == 0, hazard::alignment,
               "a table is loaded in whole units of 16 bytes");
        luts_.load(static_cast<int>(target.begin), bytes);
    }

    hardware npu_;
    bool from_vela_;
    race_policy& races_;
    memory memory_;
    weight_cache& weights_;
    register_file registers_;
    list<code> set_since_kernel_;
    lut_memory luts_;
    chain chain_;
    kept_accumulators kept_;
    in_flight running_{isa::dmas_in_flight};
    std::optional<kernel> previous_;  ///< the last operation of the kernel before
    bool overlaps_previous_ = false;  ///< that kernel may still have been running when this one started
    bool follows_chain_ = false;
};

/// A simulated Ethos-U85.
class machine : public basic_machine<execution> {
  public:
    using basic_machine::basic_machine;
};

}  // namespace npuq::simulation::u85
