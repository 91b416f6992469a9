#pragma once

#include <npuq/simulator/kernel.hpp>

#include <cstring>

namespace npuq::simulation {

inline void check_block_shape(const kernel& k, const ethosu::hardware& npu) {
    const volume &block = k.block, &unit = npu.micro_block, &limit = ethosu::largest_block;
    const text shape = format("the block is ", block.height, 'x', block.width, 'x', block.depth);
    expect(block.height % unit.height == 0 && block.width % unit.width == 0 && block.depth % unit.depth == 0,
           hazard::block_shape, shape, ", not a multiple of ", unit.height, 'x', unit.width, 'x', unit.depth);
    expect(block.height <= limit.height && block.width <= limit.width && block.depth <= limit.depth,
           hazard::block_shape, shape, ", above 32x64x128");
    expect(block.depth >= k.output.shape.depth || block.depth % 16 == 0, hazard::block_shape, shape,
           ": a depth below the output's must be a multiple of 16");
}

/// The NPU's internal memory: output, input and accumulator banks for each operation, then the lookup tables.
class shram {
  public:
    explicit shram(const ethosu::hardware& npu) : npu_(npu) {}

    void check_layout(const kernel& k, const register_file& registers) const {
        const int usable = npu_.banks - (k.table_slot >= 0 || !npu_.tables_share_banks() ? ethosu::table_banks : 0);
        const int input_end = registers.parameter(code::ifm_ib_end);
        const int accumulators = registers.parameter(code::ab_start);
        expect(input_end <= accumulators && accumulators <= usable, hazard::shram, "input ends at bank ", input_end,
               " and accumulators start at ", accumulators, ", which must be in this order and within ", usable);
        const auto check_area = [](const char* name, int begin, int end, int needed) {
            expect(end - begin >= needed, hazard::shram, "the ", name, " needs ", needed, " banks and has ",
                   end - begin);
        };
        const int second = k.reads_second ? registers.parameter(code::ifm2_ib_start) : input_end;
        check_area("input", ethosu::output_banks, second, input_banks(k));
        if (k.reads_second) check_area("second input", second, input_end, input_banks(k));
        if (k.what != code::elementwise)
            check_area("accumulator", accumulators, usable, accumulator_banks(k, registers));
    }

    /// The bytes that the operation's table takes; none without a table.
    extent table_of(const kernel& k) const {
        if (k.table_slot < 0) return {};
        const int begin = tables_start() + k.table_slot * ethosu::table_slot_bytes;
        return {ethosu::shram_region, begin, begin + k.table_bytes()};
    }

    /// Where operations can overwrite the tables, each counts as writing them.
    extent overwritten() const {
        return {ethosu::shram_region, 0, npu_.tables_share_banks() ? npu_.banks * ethosu::bank_bytes : 0};
    }

    void load_table(const extent& target, byte_view bytes) {
        const i64 offset = target.begin - tables_start();
        expect(offset >= 0 && offset + bytes.size <= table_area, hazard::table, "bytes ", target.begin, " to ",
               target.end, " of SHRAM are outside its table area, the 2048 from ", tables_start());
        std::memcpy(tables_ + offset, bytes.data, static_cast<std::size_t>(bytes.size));
        std::fill_n(loaded_ + offset, bytes.size, true);
    }

    /// The table that the operation looks up, if any.
    byte_view use(const kernel& k) {
        if (k.table_slot < 0) {
            if (npu_.tables_share_banks()) std::fill_n(loaded_, table_area, false);
            return {};
        }
        const int offset = k.table_slot * ethosu::table_slot_bytes, size = k.table_bytes();
        expect(offset % size == 0, hazard::table, "a table of ", size, " bytes cannot start in slot ", k.table_slot);
        expect(std::count(loaded_ + offset, loaded_ + offset + size, false) == 0, hazard::table, "the table in slot ",
               k.table_slot, " was never loaded, or an operation without a table has overwritten it");
        return {tables_ + offset, size};
    }

  private:
    static constexpr int table_area = ethosu::table_banks * ethosu::bank_bytes;

    int tables_start() const { return npu_.banks * ethosu::bank_bytes - table_area; }

    /// Every area holds two blocks, so that one fills while the other is used.
    static int banks_for(int bytes, int granule) { return round_up(2 * divide_up(bytes, ethosu::bank_bytes), granule); }

    int input_banks(const kernel& k) const {
        const auto along = [&](const window_axis& axis, int block, int unit) {
            int size = (block - 1) * axis.stride + min(axis.size, ethosu::sub_kernel_size);
            if (k.upscale == ethosu::upscale_mode::nearest) ++size;
            return round_up(divide_up(size, k.upscale_factor()), unit);
        };
        const int pixels = along(k.rows, k.block.height, npu_.micro_block.height) *
                           along(k.columns, k.block.width, npu_.micro_block.width);
        return banks_for(pixels * round_up(k.input_block_depth() * k.input.element_bytes, 8),
                         k.input.element_bytes == 4 ? npu_.wide_input_granule : npu_.input_granule);
    }

    int accumulator_banks(const kernel& k, const register_file& registers) const {
        const bool wide =
            registers.parameter(code::acc_format, {0, 1}) == static_cast<int>(ethosu::accumulator_format::int40);
        expect(!wide || k.input.element_bytes < 4, hazard::shram, "32-bit input cannot use 40-bit accumulators");
        const bool one_row = k.output.shape.height == 1 && k.rows.size == 1 && npu_.micro_block.height == 2;
        const int count = (one_row ? 1 : k.block.height) * k.block.width * round_up(k.block.depth, 8);
        return wide ? banks_for(5 * count, npu_.wide_accumulator_granule)
                    : banks_for(4 * count, npu_.accumulator_granule);
    }

    ethosu::hardware npu_;
    u8 tables_[table_area]{};
    bool loaded_[table_area]{};
};

}  // namespace npuq::simulation
