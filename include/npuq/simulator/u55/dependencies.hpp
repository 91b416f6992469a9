#pragma once

#include <npuq/simulator/pipeline.hpp>
#include <npuq/simulator/u55/kernel.hpp>

namespace npuq::simulation {

inline footprint job_reads(const kernel& k, int index) {
    const job_area area = area_of_job(k, index, k.sums_depth() ? k.ifm_block_depth() : 0);
    footprint bytes;
    if (!area.exists()) return bytes;
    k.ifm.add_to(bytes, area.ifm);
    if (k.reads_ifm2) k.ifm2.add_to(bytes, broadcast_source(area.ofm, k.ifm2.shape));
    return bytes;
}

inline void check_block_dependency(const kernel& before, const kernel& next, int allowed, const ethosu::hardware& npu) {
    expect(allowed == 0 || !npu.tables_share_banks() || before.lut_slot < 0 || next.lut_slot >= 0, hazard::lut,
           "it overwrites the table that the operation before still uses: BLOCKDEP must be 0");
    check_jobs(before, allowed, [&](footprint& bytes, box block) { before.ofm.add_to(bytes, block); },
               [&](int job) { return job_reads(next, job); });
}

inline void check_self_overlap(const kernel& k, const footprint& written) {
    const bool pointwise = !k.has_weights() && k.taps() == 1 && k.upscale_factor() == 1;
    check_overlap(k.ifm, k.ofm, written, pointwise);
    if (k.reads_ifm2) check_overlap(k.ifm2, k.ofm, written, pointwise);
}

}  // namespace npuq::simulation
