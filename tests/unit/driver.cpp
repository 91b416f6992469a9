// The devices for Arm's driver against a double of it, and what a model does when its device fails.
#include "board.hpp"

#include <npuq/blocking_driver.hpp>

#include <atomic>
#include <thread>

using namespace test;
using namespace std::string_literals;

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
