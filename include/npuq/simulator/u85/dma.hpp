#pragma once

#include <npuq/simulator/pipeline.hpp>
#include <npuq/simulator/u85/commands.hpp>

namespace npuq::simulation::u85 {

/// The source or the target of a DMA. Row i of plane j starts at `base + i * row_stride + j * plane_stride`. If the
/// side is indexed, an entry of the index list takes the place of i.
struct dma_side {
    int region = 0;
    i64 base = 0;
    i64 row_stride = 0;
    i64 plane_stride = 0;
    bool indexed = false;
};

/// A DMA, as the registers describe it when it starts: planes of rows of bytes.
struct dma {
    static constexpr int index_bytes = 4;

    dma_side source, target;
    i64 row_bytes = 0;
    int rows = 1;
    int planes = 1;

    int index_region = 0;
    i64 index_base = 0;
    i64 index_skip = 0;  ///< bytes between the indices of two planes
    i64 max_index = 0;

    constexpr bool is_indexed() const { return source.indexed || target.indexed; }
    constexpr bool loads_lut() const { return target.region == isa::lut_region; }
    constexpr i64 bytes() const { return row_bytes * rows * planes; }

    extent index_at(int plane, int row) const {
        const i64 begin = index_base + (i64{plane} * rows + row) * index_bytes + plane * index_skip;
        return {index_region, begin, begin + index_bytes};
    }
};

constexpr dma read_dma(const register_file& registers) {
    namespace bits = isa::dma_region;
    const int from = registers.parameter(code::dma_src_region), to = registers.parameter(code::dma_dst_region);
    const int dimensions = 1 + bits::stride_mode.of(from);
    expect(dimensions <= 3 && bits::internal.of(from) == 0, hazard::registers, "dma_src_region holds ", from);
    expect(bits::internal.of(to) == 0 || (to == isa::lut_region && dimensions == 1), hazard::registers,
           "the only internal target is the table memory, in one dimension");
    const auto read_side = [&](int word, code base, code stride0, code stride1) {
        const bool indexed = bits::indexed.of(word) != 0;
        return dma_side{.region = word == isa::lut_region ? word : bits::region.of(word),
                        .base = registers.address(base),
                        .row_stride = dimensions > 1 || indexed ? registers.stride(stride0) : 0,
                        .plane_stride = dimensions > 2 ? registers.stride(stride1) : 0,
                        .indexed = indexed};
    };
    dma d{.source = read_side(from, code::dma_src, code::dma_src_stride0, code::dma_src_stride1),
          .target = read_side(to, code::dma_dst, code::dma_dst_stride0, code::dma_dst_stride1),
          .row_bytes = registers.address(code::dma_len),
          .rows = dimensions > 1 ? registers.parameter(code::dma_size0) : 1,
          .planes = dimensions > 2 ? registers.parameter(code::dma_size1) : 1};
    expect(d.row_bytes > 0 && d.rows > 0 && d.planes > 0, hazard::registers, "the DMA is empty");
    expect(d.row_bytes <= max_elements, hazard::memory, "a row has ", d.row_bytes, " bytes");
    if (!d.is_indexed()) return d;
    expect(!d.source.indexed || !d.target.indexed, hazard::registers, "only one side of a DMA can be indexed");
    d.index_region = registers.parameter(code::dma_idx_region);
    d.index_base = registers.address(code::dma_idx);
    d.index_skip = dimensions > 2 ? registers.stride(code::dma_idx_skip1) : 0;
    d.max_index = registers.data(code::dma_idx_max);
    expect((d.index_base | d.index_skip) % dma::index_bytes == 0, hazard::alignment,
           "the indices are not aligned to 4");
    return d;
}

/// Calls `visit(source, target)` with the bytes of each row.
void for_each_row(const dma& d, const memory& from, auto visit) {
    for (int plane = 0; plane < d.planes; ++plane)
        for (int row = 0; row < d.rows; ++row) {
            const i64 index = d.is_indexed() ? from.read(d.index_at(plane, row)).load<i32>(0) : 0;
            expect(index >= 0 && index <= d.max_index, hazard::memory, "an index is ", index, ", outside 0 to ",
                   d.max_index);
            const auto bytes_of = [&](const dma_side& side) {
                const i64 begin =
                    side.base + (side.indexed ? index : row) * side.row_stride + plane * side.plane_stride;
                return extent{side.region, begin, begin + d.row_bytes};
            };
            visit(bytes_of(d.source), bytes_of(d.target));
        }
}

inline accesses accesses_of(const dma& d, const memory& from, int offset) {
    accesses touched{.offset = offset};
    for_each_row(d, from, [&](const extent& source, const extent& target) {
        touched.reads.add(source);
        touched.writes.add(target);
    });
    for (int plane = 0; d.is_indexed() && plane < d.planes; ++plane)
        touched.reads.add(extent{d.index_region, d.index_at(plane, 0).begin, d.index_at(plane, d.rows - 1).end});
    return touched;
}

}  // namespace npuq::simulation::u85
