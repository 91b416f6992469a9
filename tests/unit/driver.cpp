// npuq::core_driver against a double of Arm's driver, and what a model does when its device fails.
#include <npuq/core_driver.hpp>
#include <npuq/npuq.hpp>
#include <npuq/report.hpp>
#include <npuq/simulator.hpp>

#include <doctest/doctest.h>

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

struct memories {
    constants<Net> weights;
    arena<Net> working;
    alignas(32) Row in;
};

/// The CPU sees only the first, and the NPU only the second.
memories cached, behind_the_cache;

struct write_back_cache {
    static std::byte* other(const std::byte* own) {
        return reinterpret_cast<std::byte*>(&behind_the_cache) + (own - reinterpret_cast<const std::byte*>(&cached));
    }
    static void clean(std::span<const std::byte> bytes) {
        std::memcpy(other(bytes.data()), bytes.data(), bytes.size()), cleaned += bytes.size();
    }
    static void invalidate(std::span<const std::byte> bytes) {
        std::memcpy(const_cast<std::byte*>(bytes.data()), other(bytes.data()), bytes.size());
    }

    static inline std::size_t cleaned = 0;
};

struct board {
    NPU_REG registers{};
    ethosu_driver driver{{&registers}, {}, 0, 0};
    core_driver<Npu, write_back_cache> npu{driver};
    Net net{cached.working, npu, cached.weights};

    board() {
        std::memset(static_cast<void*>(&behind_the_cache), 0x55, sizeof behind_the_cache);
        std::ranges::fill(cached.in.raw(), 3);
        registers.configuration = Npu::npu;
        registers.remapping =
            reinterpret_cast<std::uintptr_t>(&behind_the_cache) - reinterpret_cast<std::uintptr_t>(&cached);
    }

    /// The last result, or else the failure.
    std::string run() {
        const status result = net.run(cached.in);
        return result ? std::to_string(net.output<0>().raw()[15]) : result.message();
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

TEST_CASE_FIXTURE(board, "a job can run while the program goes on") {
    auto job = npu.start(net.job(cached.in));
    CHECK(!job.done());
    CHECK(npu.invoke({}).message() == "the NPU is busy"s);
    ethosu_irq_handler(&driver);
    CHECK(job.done());
    REQUIRE(job.wait());
    CHECK(net.output<0>().raw()[0] == 6);
}

TEST_CASE_FIXTURE(board, "a fault or a timeout fails the run, and the next starts afresh") {
    CHECK(run() == "6");
    registers.next_status = 1U << 2;
    CHECK(run() == "the NPU failed or timed out");
    CHECK(run() == "6");

    static board* hooked = nullptr;
    hooked = this, registers.on_end = [] { hooked->npu.note_end(); };
    for (const auto& [bit, words] :
         {std::pair{2, "bus fault"}, {4, "parse"}, {7, "weights"}, {8, "ECC"}, {0, "stopped early"}}) {
        registers.next_status = 1U << bit;
        CHECK(run().find(words) != std::string::npos);
    }
    registers.hangs = true;
    CHECK(run() == "the NPU timed out");
    registers.hangs = false;
    CHECK(run() == "6");
}

TEST_CASE_FIXTURE(board, "the position of a fault names its operator") {
    list<int> operators;
    for (registers.position = 0; registers.position < Net::flash_bytes; registers.position += 4) {
        registers.next_status = 1U << 4;
        auto job = npu.start(net.job(cached.in));
        ethosu_irq_handler(&driver);
        REQUIRE((job.done() && !job.wait()));
        if (const int index = net.operator_at(npu.position()); !operators.contains(index)) operators.add(index);
    }
    CHECK(operators == list<int>{1, 3, 2, -1});
}

TEST_CASE_FIXTURE(board, "other hardware and misplaced buffers are named") {
    CHECK(npu.check());
    for (const int other : {ethos_u55<64>::npu, ethos_u65<256>::npu}) {
        registers.configuration = other;
        CHECK(run() == "the NPU is not the model's target");
    }
    registers.configuration = ethos_u65<256>::npu;
    CHECK(!core_driver<ethos_u55<256>>{driver}.check());
    CHECK(net.run(Net::input_view<0>{cached.in.data() + 1}).message() == "a buffer is not aligned to 16 bytes"s);
    driver.fast_memory = 64, driver.fast_memory_size = 8;
    CHECK(npu.invoke({std::span{cached.working.bytes}, {}, cached.working.bytes, cached.working.bytes}).message() ==
          "the fast memory is too small"s);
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
