// What a program can learn about a run: the PMU's counts, each step through a hook, the estimate and the summary.
#include "board.hpp"

#include <npuq/estimate.hpp>
#include <npuq/pmu.hpp>
#include <npuq/report.hpp>

using namespace test;

TEST_CASE_FIXTURE(board, "the PMU counts the jobs that succeed, and gives the NPU's power back") {
    counting_driver<Npu, write_back_cache> counting;
    Net counted{cached.working, counting, cached.weights};
    const u64 cycles_of_a_job = counted.job(cached.in).payload.size();
    counted.reset();
    CHECK(outcome(counted.run(cached.in), counted) == "6");
    CHECK(counting.start(counted.job(cached.in)).wait());
    CHECK(run() == "6");  // on another device
    registers.next_status = 1U << 2;
    CHECK(!counted.run(cached.in));
    CHECK(!counting.start(counted.job(cached.in)).cancel());
    registers.has_no_power = true;
    CHECK(!counted.run(cached.in).started());

    const npu_counts counts = counting.take_counts();
    CHECK(counts.jobs == 2);
    CHECK(counts.cycles == 2 * cycles_of_a_job);
    CHECK(counts.sram.read == 2 * ETHOSU_PMU_AXI0_RD_DATA_BEAT_RECEIVED);
    CHECK(counts.sram.written == 2 * ETHOSU_PMU_AXI0_WR_DATA_BEAT_WRITTEN);
    CHECK(counts.external.read == 2 * ETHOSU_PMU_AXI1_RD_DATA_BEAT_RECEIVED);
    CHECK(counts.external.written == 2 * ETHOSU_PMU_AXI1_WR_DATA_BEAT_WRITTEN);
    CHECK(counting.take_counts().cycles == 0);
    CHECK(registers.power_requests == 0);
    CHECK(!registers.counts);
}

TEST_CASE_FIXTURE(board, "each job is counted from zero while the application keeps the PMU on") {
    counting_driver<Npu, write_back_cache> counting;
    ETHOSU_PMU_Enable(&driver);
    const job work = net.job(cached.in);
    for (int i = 0; i < 2; ++i) CHECK(counting.invoke(work));
    const npu_counts counts = counting.take_counts();
    CHECK(counts.cycles == 2 * work.payload.size());
    CHECK(counts.sram.read == 2 * ETHOSU_PMU_AXI0_RD_DATA_BEAT_RECEIVED);
    CHECK(registers.power_requests == 1);
}

TEST_CASE_FIXTURE(board, "a hook sees each step, also one that fails") {
    struct {
        std::string seen;
        void before(const step_info& step) {
            seen += format(step.index, ' ', step.name, step.on_npu ? " NPU" : " CPU").view();
        }
        void after(const step_info& step) { seen += format(" of operator ", step.operator_index, "; ").view(); }
    } hook;
    registers.remapping = 0;
    core_driver<Npu, coherent_cache> plain;
    arena<Mixed> memory;
    Mixed mixed{memory, plain};
    std::ranges::fill(mixed.input<0>().raw(), 3);
    CHECK(outcome(mixed.run_with(hook), mixed) == "6");
    const std::string whole_run = std::exchange(hook.seen, {});
    CHECK(whole_run == "0 PassOn CPU of operator 1; 1 ADD NPU of operator 2; ");
    registers.next_status = 1U << 2;
    CHECK(!mixed.run_with(hook));
    CHECK(hook.seen == whole_run);
}

TEST_CASE("the estimate of a static model is a constant, and that of its report") {
    static_assert(estimated_cycles<Mixed> > 0);
    CHECK(estimated_cycles<Mixed> == summarize<Mixed>().estimated_cycles);
    CHECK(estimated_step_cycles<Mixed> == std::array<i64, 2>{0, estimated_cycles<Mixed>});
    using OnU85 = model<accumulator, ethos_u85<256>>;
    CHECK(estimated_cycles<OnU85> == summarize<OnU85>().estimated_cycles);
}

TEST_CASE("a static model has a summary") {
    const summary s = summarize<Net>();
    CHECK(s.size.flash_bytes == Net::flash_bytes);
    CHECK(s.cpp == "npuq::ethos_u55<128>, {.caller_inputs = true}");
    REQUIRE(s.layers.size() == 4);
    CHECK(s.layers[0].place == "none");
    CHECK(s.layers[1].place == "npu");
    CHECK(s.layers[1].estimated_cycles + s.layers[2].estimated_cycles + s.layers[3].estimated_cycles ==
          s.estimated_cycles);
    CHECK(to_text(s).find("ASSIGN_VARIABLE") != std::string::npos);
}
