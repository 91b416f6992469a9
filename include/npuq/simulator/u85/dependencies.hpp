#pragma once

#include <npuq/simulator/pipeline.hpp>
#include <npuq/simulator/u85/kernel.hpp>

namespace npuq::simulation::u85 {

/// The memory that one operation touches.
inline accesses accesses_of(const kernel& k, int offset) {
    accesses touched{.offset = offset};
    if (k.ifm_at.in_memory()) touched.reads.add(k.ifm.bytes());
    if (k.ifm2_at.in_memory()) touched.reads.add(k.ifm2.bytes());
    if (k.ofm_at.in_memory()) touched.writes = k.stored_ofm.bytes();
    for (const extent& stream : k.weights) touched.reads.add(stream);
    touched.reads.add(k.scales);
    touched.reads.add(k.lut);
    return touched;
}

/// The pixels that RESIZE reads for a part of the OFM.
inline box resize_source(const kernel& k, box ofm) {
    const auto row = [&](int y) { return clamp(y, 0, k.ifm.shape.height - 1); };
    const auto column = [&](int x) { return clamp(x, 0, k.ifm.shape.width - 1); };
    return {
        {row(k.resize_rows.pixel(ofm.begin.height)), column(k.resize_columns.pixel(ofm.begin.width)), ofm.begin.depth},
        {row(k.resize_rows.pixel(ofm.end.height - 1) + 1) + 1,
         column(k.resize_columns.pixel(ofm.end.width - 1) + 1) + 1, ofm.end.depth}};
}

inline footprint job_reads(const kernel& k, int index) {
    const job_area area = area_of_job(k, index, k.sums_depth() ? k.slice_depth() : 0);
    footprint bytes;
    if (!area.exists()) return bytes;
    if (k.ifm_at.in_memory())
        k.ifm.add_to(bytes, k.what == code::resize        ? resize_source(k, area.ofm)
                            : k.what == code::elementwise ? broadcast_source(area.ofm, k.ifm.shape)
                                                          : area.ifm);
    if (k.weights_from_ifm2())
        k.ifm2.add_to(bytes,
                      {{0, area.ofm.begin.depth, area.ifm.begin.depth}, {1, area.ofm.end.depth, area.ifm.end.depth}});
    else if (k.ifm2_at.in_memory()) k.ifm2.add_to(bytes, broadcast_source(area.ofm, k.ifm2.shape));
    return bytes;
}

/// H3, between two kernels. `before` is the last operation of its chain, and `next` is any of the following chain.
inline void check_block_dependency(const kernel& before, const kernel& next) {
    if (!before.ofm_at.in_memory()) return;
    const auto add_writes = [&](footprint& bytes, box block) {
        before.stored_ofm.add_to(bytes, before.layout.stored(block, before.ofm.shape));
    };
    check_jobs(before, next.block_dependency, add_writes, [&](int job) { return job_reads(next, job); });
}

/// H3, within a chain: the OFM of its last operation against the inputs of all.
inline void check_self_overlap(const list<kernel>& chain, const footprint& written) {
    const kernel& last = chain.back();
    for (const kernel& k : chain) {
        const bool is_1x1_pool = k.what == code::pool && k.taps() == 1 && k.upscale_factor() == 1;
        const bool pointwise = (k.what == code::elementwise || is_1x1_pool) && last.layout.is_plain();
        if (k.ifm_at.in_memory()) check_overlap(k.ifm, last.stored_ofm, written, pointwise);
        if (k.ifm2_at.in_memory()) check_overlap(k.ifm2, last.stored_ofm, written, pointwise);
    }
}

}  // namespace npuq::simulation::u85
