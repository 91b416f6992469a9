#pragma once

#include <npuq/simulator/u85/kernel.hpp>

#include <optional>
#include <utility>

namespace npuq::simulation::u85 {

/// A chain is an operation and up to three elementwise ones after it, which pass each block on through buffers inside
/// the NPU. Only the last writes to memory, and the whole counts as one kernel. A lone operation is a chain of one.
class chain {
  public:
    bool is_open() const { return !members_.empty(); }
    const list<kernel>& members() const { return members_; }

    /// H11.
    void add(const kernel& k) {
        if (k.ofm_at.chained() || is_open()) check_member(k);
        members_.add(k);
    }

    void close() { *this = {}; }

    /// Keeps the results of the last operation, which wrap to its OFM's type, for a later one.
    void write(const kernel& k, list<i32> values) {
        buffers_[k.stored_ofm.region] = {.element_bytes = k.ofm.element_bytes, .values = std::move(values)};
    }

    /// The values in an operand's buffer, less its zero point.
    list<i32> read(const feature_map& operand) const {
        expect(operand.region < isa::chain_buffers && !buffers_[operand.region].values.empty(), hazard::chains,
               "no operation of this chain has written buffer ", operand.region);
        const buffer& source = buffers_[operand.region];
        expect(operand.shape.elements() == source.values.size(), hazard::chains,
               "a chained operand cannot be broadcast");
        expect(operand.element_bytes == source.element_bytes, hazard::chains, "buffer ", operand.region, " holds ",
               8 * source.element_bytes, "-bit values, and is read as ", 8 * operand.element_bytes, "-bit ones");
        list<i32> values = source.values;
        if (operand.element_bytes == 4) return values;
        const int mask = (1 << (8 * operand.element_bytes)) - 1;
        const int sign = operand.is_signed ? mask / 2 + 1 : 0;
        for (i32& value : values) value = ((value & mask) ^ sign) - sign - operand.zero_point;
        return values;
    }

  private:
    struct buffer {
        int element_bytes = 0;
        list<i32> values{};
    };

    static int inputs_in_memory(const kernel& k) {
        return (k.ifm_at.in_memory() ? 1 : 0) + (k.ifm2_at.in_memory() ? 1 : 0);
    }

    void check_member(const kernel& k) const {
        expect(members_.size() + (k.ofm_at.chained() ? 2 : 1) <= isa::longest_chain, hazard::chains,
               "a chain has at most 4 operations");
        expect(k.layout.is_plain(), hazard::chains, "no operation of a chain can transpose or reverse");
        if (k.ofm_at.chained()) {
            expect(k.stored_ofm.region == members_.size(), hazard::chains, "it writes buffer ", k.stored_ofm.region,
                   ", and it is the turn of ", members_.size());
            expect(k.ofm.element_bytes <= 4, hazard::chains, "a chained value has at most 32 bits");
        }
        if (!is_open()) {
            expect(k.what != code::resize && !k.is(pooling_mode::none), hazard::chains,
                   "RESIZE and pool NONE cannot start a chain");
            return;
        }
        const kernel& first = members_[0];
        expect(k.what == code::elementwise, hazard::chains, "only elementwise operations can continue a chain");
        expect(k.ifm_at.chained() || k.ifm2_at.chained(), hazard::chains, "it continues a chain, but reads no buffer");
        expect(k.ofm.shape == first.ofm.shape && k.block == first.block &&
                   k.micro_block.name == first.micro_block.name && k.block_dependency == first.block_dependency,
               hazard::chains, "the operations of a chain have one shape, block, micro-block and BLOCKDEP");
        int inputs = inputs_in_memory(k);
        for (const kernel& earlier : members_) inputs += inputs_in_memory(earlier);
        expect(inputs <= isa::max_chain_inputs, hazard::chains, "a chain reads at most 3 inputs from memory");
    }

    list<kernel> members_;
    buffer buffers_[isa::chain_buffers];
};

/// The accumulators that an operation of one block leaves behind, for the next to add to.
class kept_accumulators {
  public:
    static bool is_one_block(const kernel& k) { return k.block_counts().elements() == 1; }

    /// H12.
    void check(const kernel& k) const {
        expect(!k.is(pooling_mode::reduce_sum) || k.accumulator_bits == 32, hazard::kept_accumulators,
               "REDUCE_SUM cannot use 48-bit accumulators");
        const bool continues = k.accumulators_from == accumulator_input::keep;
        expect(is_one_block(k) || (k.has_output() && !continues), hazard::kept_accumulators,
               "accumulators can be kept only if the OFM is one block");
        if (!continues) return;
        if (!owner_) fail(hazard::kept_accumulators, "the operation before has left no accumulators");
        expect(k.ofm.shape == owner_->ofm.shape && k.block == owner_->block &&
                   k.micro_block.name == owner_->micro_block.name && k.accumulator_bits == owner_->accumulator_bits,
               hazard::kept_accumulators,
               "kept accumulators need the same shape, block, micro-block and format throughout");
    }

    const list<i64>& values() const { return values_; }

    void keep(const kernel& k, list<i64> values) {
        owner_ = k;
        values_ = std::move(values);
    }

    void drop() { owner_.reset(); }

  private:
    std::optional<kernel> owner_;
    list<i64> values_;
};

}  // namespace npuq::simulation::u85
