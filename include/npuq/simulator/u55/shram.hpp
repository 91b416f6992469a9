#pragma once

#include <npuq/simulator/u55/kernel.hpp>

namespace npuq::simulation {

inline void check_block_shape(const kernel& k, const ethosu::hardware& npu) {
    const volume& block = k.block;
    const volume& unit = npu.micro_block;
    const volume& limit = ethosu::largest_block;
    const text shape = format("the block is ", block.height, 'x', block.width, 'x', block.depth);
    expect(block.height % unit.height == 0 && block.width % unit.width == 0 && block.depth % unit.depth == 0,
           hazard::block_shape, shape, ", not a multiple of ", unit.height, 'x', unit.width, 'x', unit.depth);
    expect(block.height <= limit.height && block.width <= limit.width && block.depth <= limit.depth,
           hazard::block_shape, shape, ", above 32x64x128");
    expect(block.depth >= k.ofm.shape.depth || block.depth % brick_depth == 0, hazard::block_shape, shape,
           ": a depth below the output's must be a multiple of 16");
}

/// The NPU's internal memory: OFM, IFM and accumulator banks for each operation, then the LUTs.
class shram {
  public:
    explicit shram(const ethosu::hardware& npu) : npu_(npu) {}

    void check_layout(const kernel& k, const register_file& registers) const {
        const int usable = npu_.banks - (k.lut_slot >= 0 || !npu_.tables_share_banks() ? ethosu::table_banks : 0);
        const int ifm_end = registers.parameter(code::ifm_ib_end);
        const int accumulators = registers.parameter(code::ab_start);
        expect(ifm_end <= accumulators && accumulators <= usable, hazard::buffers, "input ends at bank ", ifm_end,
               " and accumulators start at ", accumulators, ", which must be in this order and within ", usable);
        const auto check_area = [](const char* name, int begin, int end, int needed) {
            expect(end - begin >= needed, hazard::buffers, "the ", name, " needs ", needed, " banks and has ",
                   end - begin);
        };
        const int ifm2_start = k.reads_ifm2 ? registers.parameter(code::ifm2_ib_start) : ifm_end;
        check_area("input", ethosu::output_banks, ifm2_start, ifm_banks(k));
        if (k.reads_ifm2) check_area("second input", ifm2_start, ifm_end, ifm_banks(k));
        if (k.what != code::elementwise)
            check_area("accumulator", accumulators, usable, accumulator_banks(k, registers));
    }

    /// The bytes that the operation's LUT takes; none without one.
    extent lut_of(const kernel& k) const {
        if (k.lut_slot < 0) return {};
        const int begin = lut_area_start() + k.lut_slot * ethosu::table_slot_bytes;
        return {ethosu::shram_region, begin, begin + k.lut_bytes()};
    }

    /// Where operations can overwrite the LUTs, each counts as writing them.
    extent overwritten() const {
        return {ethosu::shram_region, 0, npu_.tables_share_banks() ? npu_.banks * ethosu::bank_bytes : 0};
    }

    void load_lut(const extent& target, byte_view bytes) {
        const i64 offset = target.begin - lut_area_start();
        expect(offset >= 0 && offset + bytes.size <= lut_area_bytes, hazard::lut, "bytes ", target.begin, " to ",
               target.end, " of SHRAM are outside its table area, the 2048 from ", lut_area_start());
        luts_.load(static_cast<int>(offset), bytes);
    }

    /// The LUT that the operation looks up, if any.
    byte_view use(const kernel& k) {
        if (k.lut_slot < 0) {
            if (npu_.tables_share_banks()) luts_.destroy();
            return {};
        }
        const int offset = k.lut_slot * ethosu::table_slot_bytes, size = k.lut_bytes();
        expect(offset % size == 0, hazard::lut, "a table of ", size, " bytes cannot start in slot ", k.lut_slot);
        expect(luts_.is_loaded(offset, size), hazard::lut, "the table in slot ", k.lut_slot,
               " was never loaded, or an operation without a table has overwritten it");
        return luts_.view(offset, size);
    }

  private:
    static constexpr int lut_area_bytes = ethosu::table_banks * ethosu::bank_bytes;

    int lut_area_start() const { return npu_.banks * ethosu::bank_bytes - lut_area_bytes; }

    /// Every area holds two blocks, so that one fills while the other is used.
    static int banks_for(int bytes, int granule) { return round_up(2 * divide_up(bytes, ethosu::bank_bytes), granule); }

    int ifm_banks(const kernel& k) const {
        const int pixels = round_up(k.ifm_block_side(k.rows, k.block.height), npu_.micro_block.height) *
                           round_up(k.ifm_block_side(k.columns, k.block.width), npu_.micro_block.width);
        return banks_for(pixels * round_up(k.ifm_block_depth() * k.ifm.element_bytes, 8),
                         k.ifm.element_bytes == 4 ? npu_.wide_input_granule : npu_.input_granule);
    }

    int accumulator_banks(const kernel& k, const register_file& registers) const {
        const bool wide =
            registers.parameter(code::acc_format, {0, 1}) == static_cast<int>(ethosu::accumulator_format::int40);
        expect(!wide || k.ifm.element_bytes < 4, hazard::buffers, "32-bit input cannot use 40-bit accumulators");
        const bool one_row = k.ofm.shape.height == 1 && k.rows.dilated_size == 1 && npu_.micro_block.height == 2;
        const int count = (one_row ? 1 : k.block.height) * k.block.width * round_up(k.block.depth, 8);
        return wide ? banks_for(5 * count, npu_.wide_accumulator_granule)
                    : banks_for(4 * count, npu_.accumulator_granule);
    }

    ethosu::hardware npu_;
    lut_memory luts_;
};

}  // namespace npuq::simulation
