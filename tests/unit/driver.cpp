// The devices for Arm's driver against a double of it, and what a model does when its device fails.
#include <npuq/blocking_driver.hpp>
#include <npuq/core_driver.hpp>
#include <npuq/estimate.hpp>
#include <npuq/npuq.hpp>
#include <npuq/pmu.hpp>
#include <npuq/report.hpp>
#include <npuq/simulator.hpp>

#include <doctest/doctest.h>

#include <atomic>
#include <cstring>
#include <thread>

using namespace npuq;
using namespace std::string_literals;

namespace {

using Npu = ethos_u55<128>;
using Row = tensor<qint8<1.0F>, 1, 16>;

/// Twice the sum of all inputs so far.
constexpr auto total = layer<op::add{}, Row::element>(layer<op::read_variable{}>(state<Row>), input<Row>);
constexpr network accumulator{layer<op::add{}, Row::element>(total, total),
                              layer<op::assign_variable{}>(total, state<Row>)};
using Net = model<accumulator, Npu, {.caller_inputs = true}>;

/// An operator for the CPU, which passes its input on.
struct pass_on {
    static constexpr std::string_view name = "PassOn";
    static constexpr signature takes{.types = {element_type::int8}, .keeps_scaling = true};

    struct kernel {
        int count;
        void run(const kernels::operands& memory) const { std::copy_n(memory.get<i8>(0), count, memory.get<i8>(1)); }
    };

    static constexpr inferred infer(const call& c) { return c.input().shape; }
    static constexpr kernel cpu_kernel(const call& c) { return {c.input().elements()}; }
};

/// The same sum, with a step on the CPU before the stream.
constexpr auto late_total =
    layer<op::add{}, Row::element>(layer<op::read_variable{}>(state<Row>), layer<pass_on{}>(input<Row>));
constexpr network late_accumulator{layer<op::add{}, Row::element>(late_total, late_total),
                                   layer<op::assign_variable{}>(late_total, state<Row>)};
using Mixed = model<late_accumulator, with_operators<Npu, pass_on>, {.allow_cpu = {pass_on{}}}>;

constexpr std::size_t line = cache_line_bytes;

struct memories {
    constants<Net> weights;
    arena<Net> working;
    alignas(line) Row in;  ///< the first half of a line
    Row neighbour;         ///< the second half
};

/// The CPU sees only the first, and the NPU only the second.
memories cached, behind_the_cache;

struct write_back_cache {
    /// Copies every line that the range touches. Like many a board's hook, it rounds an empty range out too.
    static void copy_lines(memories& to, const memories& from, std::uintptr_t address, std::size_t bytes) {
        const std::size_t offset = address - reinterpret_cast<std::uintptr_t>(&cached);
        REQUIRE(offset <= sizeof cached - bytes);
        const std::size_t first = offset - offset % line, end = round_up(offset + bytes, line);
        std::memcpy(reinterpret_cast<char*>(&to) + first, reinterpret_cast<const char*>(&from) + first, end - first);
    }
    static void flush_hook(std::uintptr_t at, std::size_t bytes) { copy_lines(behind_the_cache, cached, at, bytes); }
    static void invalidate_hook(std::uintptr_t at, std::size_t bytes) {
        copy_lines(cached, behind_the_cache, at, bytes);
    }

    static void clean(std::span<const std::byte> bytes) {
        if (!bytes.empty()) flush_hook(reinterpret_cast<std::uintptr_t>(bytes.data()), bytes.size());
        cleaned += bytes.size();
    }
    static void invalidate(std::span<const std::byte> bytes) {
        if (!bytes.empty()) invalidate_hook(reinterpret_cast<std::uintptr_t>(bytes.data()), bytes.size());
    }

    static inline std::size_t cleaned = 0;
};

/// A cache that needs no maintenance, neither by the device nor by the hooks.
struct coherent_cache : no_cache {};

/// An NPU that the driver hands out before all others, for as long as it exists.
struct chip {
    NPU_REG registers{.configuration = Npu::npu};
    ethosu_driver driver{.dev = {&registers}};

    chip() { driver.next = std::exchange(registered_drivers, &driver); }
    chip(const chip&) = delete;
    ~chip() { registered_drivers = driver.next; }
};

struct only_chip : chip {
    ethosu_driver* others = std::exchange(driver.next, nullptr);

    ~only_chip() { driver.next = others; }
};

/// The last result, or else the failure.
std::string outcome(const status& result, const auto& net) {
    return result ? std::to_string(net.template output<0>().raw()[15]) : result.message();
}

bool says(const status& result, std::string_view words) {
    return std::string_view{result.message()}.find(words) != std::string_view::npos;
}

struct board : only_chip {
    core_driver<Npu, write_back_cache> npu;
    Net net{cached.working, npu, cached.weights};

    board() {
        std::memset(static_cast<void*>(&behind_the_cache), 0x55, sizeof behind_the_cache);
        std::ranges::fill(cached.in.raw(), 3);
        std::ranges::fill(cached.neighbour.raw(), 3);
        registers.remapping =
            reinterpret_cast<std::uintptr_t>(&behind_the_cache) - reinterpret_cast<std::uintptr_t>(&cached);
    }

    std::string run() { return outcome(net.run(cached.in), net); }

    /// Installs the board's cache hooks. Just before each invalidation, the CPU writes to both halves of the line.
    void write_during_jobs() {
        registers.on_flush = write_back_cache::flush_hook;
        registers.on_invalidate = [](std::uintptr_t at, std::size_t bytes) {
            cached.in.raw()[0] = cached.neighbour.raw()[0] = 9;
            write_back_cache::invalidate_hook(at, bytes);
            CHECK(cached.in.raw()[0] == 9);
            CHECK(cached.neighbour.raw()[0] == 9);
        };
    }
};

}  // namespace

TEST_CASE_FIXTURE(board, "the cache is cleaned before a job and invalidated after it, and constants are cleaned once") {
    CHECK(run() == "6");
    write_back_cache::cleaned = 0;
    CHECK(run() == "12");
    CHECK(write_back_cache::cleaned == Net::arena_bytes + Net::state_bytes + sizeof(Row));
    CHECK(cached.in.raw()[0] == 3);
}

TEST_CASE_FIXTURE(board, "the driver's cache hooks drop no write beside an input") {
    write_during_jobs();
    core_driver<Npu, no_cache> hooks_only;
    Net by_hooks{cached.working, hooks_only, cached.weights};
    for (Net* each : {&net, &by_hooks}) {
        CHECK(outcome(each->run(cached.in), *each) == "6");
        CHECK(outcome(each->run(cached.neighbour), *each) == "12");
    }
}

TEST_CASE_FIXTURE(board, "the hooks never get a null address, which stands for the whole cache") {
    registers.on_flush = registers.on_invalidate = [](std::uintptr_t at, std::size_t) { CHECK(at != 0); };
    job work = net.job(cached.in);
    work.fast_memory = {};
    CHECK(npu.invoke(work));
    CHECK(blocking_driver<write_back_cache>{}.invoke(work));
}

TEST_CASE_FIXTURE(board, "a blocking driver runs jobs, and refuses an input whose line the hooks would drop") {
    write_during_jobs();
    blocking_driver<write_back_cache> blocking;
    Net small{cached.working, blocking, cached.weights};
    CHECK(outcome(small.run(cached.in), small) == "6");
    CHECK(says(small.run(cached.neighbour), "32-byte"));
    CHECK(outcome(small.run(cached.in), small) == "12");
    CHECK(says(blocking_driver<no_cache>{}.invoke(small.job(cached.in)), "32-byte"));
    registers.next_status = 1U << 2;
    CHECK(!small.run(cached.in));
    CHECK(!driver.reserved);
    CHECK(outcome(small.run(cached.in), small) == "6");
}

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

TEST_CASE_FIXTURE(board, "a job can run while the program goes on") {
    auto job = npu.start(net.job(cached.in));
    CHECK(!job.done());
    CHECK(driver.reserved);
    ethosu_irq_handler(&driver);
    CHECK(job.done());
    REQUIRE(job.wait());
    CHECK(!driver.reserved);
    CHECK(net.output<0>().raw()[0] == 6);
}

TEST_CASE_FIXTURE(board, "a job that hangs ends at its deadline or when it is cancelled, and frees the NPU") {
    registers.hangs = true;
    int polls = 0;
    CHECK(npu.start(net.job(cached.in)).wait([&] { return ++polls == 5; }).message() == "the NPU timed out"s);
    CHECK(polls == 5);

    static board* hooked = nullptr;
    hooked = this;
    registers.on_end = [] { hooked->npu.note_end(); };
    auto job = npu.start(net.job(cached.in));
    registers.position = 8;
    CHECK(job.cancel().message() == "the job was cancelled"s);
    CHECK(npu.position() == net.job(cached.in).payload.data() + ethosu::payload::header_bytes + 8);
    CHECK(job.done());
    CHECK(job.wait().started());
    CHECK(!registers.running);
    CHECK(!driver.reserved);

    registers.hangs = false;
    net.reset();
    CHECK(run() == "6");
    auto ended = npu.start(net.job(cached.in));
    ethosu_irq_handler(&driver);
    CHECK(outcome(ended.cancel(), net) == "12");
}

TEST_CASE_FIXTURE(board, "waiting with a deadline names a fault without the hook") {
    registers.next_status = 1U << 2;
    const auto interrupt = [&] {
        ethosu_irq_handler(&driver);
        return false;
    };
    CHECK(says(npu.start(net.job(cached.in)).wait(interrupt), "bus fault"));
}

TEST_CASE_FIXTURE(board, "a fault or a timeout fails the run, and the next starts afresh") {
    CHECK(run() == "6");
    registers.next_status = 1U << 2;
    CHECK(run() == "the NPU failed or timed out");
    CHECK(run() == "6");

    static board* hooked = nullptr;
    hooked = this;
    registers.on_end = [] { hooked->npu.note_end(); };
    for (const auto& [bit, words] :
         {std::pair{2, "bus fault"}, {4, "parse"}, {7, "weights"}, {8, "ECC"}, {0, "stopped early"}}) {
        registers.next_status = 1U << bit;
        CHECK(run().find(words) != std::string::npos);
    }
    registers.hangs = true;
    CHECK(run() == "the NPU timed out");
    registers.hangs = false;
    CHECK(run() == "6");

    // The hook also runs after the jobs of other users.
    const std::byte* const own = npu.position();
    registers.position = 8;
    CHECK(blocking_driver<write_back_cache>{}.invoke(net.job(cached.in)));
    CHECK(npu.position() == own);
}

TEST_CASE_FIXTURE(board, "the position of a fault names its operator") {
    list<int> operators;
    for (u32 position = 0; position < Net::flash_bytes; position += 4) {
        registers.next_status = 1U << 4;
        registers.position = position;
        auto job = npu.start(net.job(cached.in));
        ethosu_irq_handler(&driver);
        REQUIRE((job.done() && !job.wait()));
        if (const int index = net.operator_at(npu.position()); !operators.contains(index)) operators.add(index);
    }
    CHECK(operators == list<int>{1, 3, 2, -1});
}

TEST_CASE_FIXTURE(board, "each refusal is named, keeps the state and releases the NPU") {
    CHECK(npu.check());
    CHECK(run() == "6");
    const auto refused = [&](const status& result, std::string_view words) {
        return says(result, words) && !result.started() && !driver.reserved;
    };
    for (const int other : {ethos_u55<64>::npu, ethos_u65<256>::npu, ethos_u85<128>::npu}) {
        registers.configuration = other;
        CHECK(refused(net.run(cached.in), "target must be"));
    }
    CHECK(refused(core_driver<ethos_u55<256>>{}.check(), "target must be"));
    CHECK(refused(core_driver<ethos_u55<256>>{driver}.check(), "target must be"));
    CHECK(core_driver<ethos_u85<128>>{}.check());
    CHECK(refused(core_driver<ethos_u85<256>>{}.check(), "target must be"));
    registers.configuration = ethos_u85<256>::npu;
    CHECK(refused(core_driver<ethos_u65<256>>{}.check(), "target must be"));
    registers.configuration = Npu::npu;

    CHECK(refused(net.run(Net::input_view<0>{cached.in.data() + 1}), "aligned to 16 bytes"));

    registers.has_no_power = true;
    CHECK(refused(net.run(cached.in), "the driver refused"));
    registers.has_no_power = false;

    registered_drivers = nullptr;
    CHECK(refused(net.run(cached.in), "ethosu_init"));
    registered_drivers = &driver;

    driver.job.state = ETHOSU_JOB_RUNNING;
    CHECK(refused(net.run(cached.in), "all users must reserve"));

    job large = net.job(cached.in);
    large.fast_memory = cached.working.bytes;
    driver.fast_memory = 64;
    driver.fast_memory_size = 8;
    CHECK(refused(npu.invoke(large), "the fast memory is too small"));
    driver.fast_memory = 0;

    CHECK(run() == "12");
}

TEST_CASE_FIXTURE(board, "constants reach memory although the first job was refused") {
    CHECK(!npu.start(net.job(Net::input_view<0>{cached.in.data() + 1})).wait().started());
    CHECK(run() == "6");
}

TEST_CASE_FIXTURE(only_chip, "a refused job keeps the state of a model that begins on the CPU") {
    static_assert(Mixed::cpu_operators == 1);
    core_driver<Npu> npu;
    arena<Mixed> memory;
    Mixed net{memory, npu};
    const auto run = [&] {
        std::ranges::fill(net.input<0>().raw(), 3);
        return outcome(net.run(), net);
    };
    CHECK(run() == "6");
    registers.has_no_power = true;
    CHECK(run() == "the driver refused the job: see its log");
    registers.has_no_power = false;
    CHECK(run() == "12");
}

TEST_CASE_FIXTURE(board, "a device that names its NPU runs only there, and only when that is free") {
    core_driver<Npu, write_back_cache> named{driver};
    Net pinned{cached.working, named, cached.weights};
    CHECK(outcome(pinned.run(cached.in), pinned) == "6");

    ethosu_driver* const held = ethosu_reserve_driver();
    CHECK(says(pinned.run(cached.in), "the NPU is busy"));
    CHECK(driver.reserved);
    ethosu_release_driver(held);

    const chip first_in_line;
    auto job = named.start(pinned.job(cached.in));
    CHECK(registers.running);
    CHECK(!first_in_line.driver.reserved);
    CHECK(says(pinned.run(cached.in), "the NPU is busy"));
    CHECK(outcome(job.wait(), pinned) == "12");
}

TEST_CASE_FIXTURE(only_chip, "tasks take turns on one NPU, and wait for another user's reservation") {
    core_driver<Npu> shared;
    blocking_driver<coherent_cache> blocking;
    std::atomic<int> runs = 0;
    const auto sum_of = [&](auto& npu, i8 value, int& result) {
        arena<Net> memory;
        Net net{memory, npu};
        alignas(line) Row in;
        std::ranges::fill(in.raw(), value);
        for (int i = 0; i < 20; ++i) {
            result = net.run(in) ? net.output<0>().raw()[0] : 0;
            ++runs;
        }
    };
    ethosu_driver* const held = ethosu_reserve_driver();
    int first = 0, second = 0, third = 0;
    std::thread tasks[] = {std::thread{[&] { sum_of(shared, 1, first); }},
                           std::thread{[&] { sum_of(shared, -2, second); }},
                           std::thread{[&] { sum_of(blocking, 3, third); }}};
    std::this_thread::sleep_for(std::chrono::milliseconds{50});
    CHECK(runs == 0);
    ethosu_release_driver(held);
    for (std::thread& task : tasks) task.join();
    CHECK(first == 40);
    CHECK(second == -80);
    CHECK(third == 120);
}

TEST_CASE("models run side by side in threads") {
    const auto sum_of = [](i8 value, int& result) {
        arena<Net> memory;
        simulator<Npu> npu;
        Net net{memory, npu};
        alignas(16) Row in;
        std::ranges::fill(in.raw(), value);
        for (int i = 0; i < 20; ++i) result = net.run(in) ? net.output<0>().raw()[0] : 0;
    };
    int first = 0, second = 0;
    std::thread other{sum_of, 1, std::ref(first)};
    sum_of(-2, second);
    other.join();
    CHECK(first == 40);
    CHECK(second == -80);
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
