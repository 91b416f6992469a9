#include "support.hpp"

#include <npuq/backends/ethosu/dependencies.hpp>
#include <npuq/schedule/allocation.hpp>

using namespace test;

namespace {

constexpr kind data{int8, 0.05F, -3};

net chain() {
    net n;
    int x = n.input(data, {1, 32, 32, 16});
    n.g.tensors[x].name = {reinterpret_cast<const u8*>("image"), 5};
    for (const int depth : {32, 40, 16})
        x = n.apply(op::conv_2d{},
                    {x, n.weights({depth, 3, 3,
                                   depth == 32   ? 16
                                   : depth == 40 ? 32
                                                 : 40})},
                    {int8, 2.0F});
    return n;
}

}  // namespace

TEST_CASE("allocations that are live together never overlap") {
    std::mt19937 generator{1};
    for (int trial = 0; trial < 300; ++trial) {
        list<plan::allocation> all;
        for (int i = 0; i < 1 + trial % 40; ++i) {
            const int first = static_cast<int>(generator() % 20);
            all.add(
                {i, static_cast<i64>(16 + generator() % 50 * 16), {first, first + static_cast<int>(generator() % 5)}});
        }
        const i64 size = schedule::place_all(all);
        CHECK(size >= schedule::peak_of(all).bytes);
        for (const plan::allocation& a : all) {
            REQUIRE((a.offset >= 0 && a.offset + a.bytes <= size));
            for (const plan::allocation& b : all)
                REQUIRE((&a == &b || !a.live.meets(b.live) || a.offset + a.bytes <= b.offset ||
                         b.offset + b.bytes <= a.offset));
        }
    }
}

TEST_CASE("a chain needs only its two largest neighbours") {
    list<plan::allocation> all;
    for (const int bytes : {48, 80, 32, 96, 16, 112, 16}) all.add({all.size(), bytes, {all.size(), all.size() + 1}});
    CHECK(schedule::place_all(all) == 128);
}

TEST_CASE("a reshape costs neither memory nor a step") {
    net n;
    n.apply(op::reshape{{4, -1}}, {n.input(data, {1, 8, 8})});
    CHECK(run_everywhere(n) == n.some_inputs());
    CHECK(run(n, u55_128).size.arena_bytes == 64);
    CHECK(run(n, u55_128).size.flash_bytes == 0);
}

TEST_CASE("every goal and memory mode gives the same outputs") {
    const net n = chain();
    const bytes wanted = run_everywhere(n);
    for (const goal optimise : {goal::speed, goal::size})
        for (const memory_mode memory : {memory_mode::shared_sram, memory_mode::sram_only, memory_mode::dedicated_sram})
            CHECK(run_everywhere(n, {}, {.optimise = optimise, .memory = memory}) == wanted);
    CHECK(run(n, u55_128, {.optimise = goal::size}).size.sram_bytes < run(n, u55_128).size.sram_bytes);
    const plan::statistics dedicated = run(n, u55_128, {.memory = memory_mode::dedicated_sram}).size;
    CHECK(dedicated.sram_bytes == dedicated.arena_bytes - dedicated.fast_start);
}

TEST_CASE("an SRAM limit is met if it can be, and otherwise the message gives one that can") {
    const net n = chain();
    const std::string first = refusal(n, u55_128, {.sram_limit = 1});
    const int smallest = std::stoi(first.substr(first.find("works is ") + 9));
    CHECK(smallest <= run(n, u55_128, {.optimise = goal::size}).size.sram_bytes);
    CHECK(run(n, u55_128, {.sram_limit = smallest}).size.sram_bytes == smallest);
    const std::string message = refusal(n, u55_128, {.sram_limit = smallest - 1});
    CHECK(message.find("the smallest limit that works is " + std::to_string(smallest)) != std::string::npos);
    CHECK(message.find("the peak is at operator") != std::string::npos);
}

TEST_CASE("a device's failure ends the run with its message") {
    const net n = chain();
    const outcome result = run_with(portable, n.g, u55_128, {},
                                    {[](const job&) { return status::failure("bus fault"); }}, n.some_inputs());
    CHECK(result.failure == "bus fault");
}

TEST_CASE("a command waits for one that writes what it writes, or the tables that it uses") {
    const auto waits = [](const ethosu::accesses& first, const ethosu::accesses& second) {
        ethosu::running started{2};
        started.start(first);
        return started.wait_for(second) == 0;
    };
    CHECK(waits({.ofm = {1, {0, 15}}}, {.ofm = {1, {15, 30}}}));
    CHECK(!waits({.ofm = {1, {0, 15}}}, {.ofm = {1, {16, 30}}}));
    CHECK(waits({.uses_luts = true}, {.writes_luts = true}));
    CHECK(waits({.writes_luts = true}, {.uses_luts = true}));
    CHECK(!waits({.uses_luts = true}, {.uses_luts = true}));
}

TEST_CASE("a result does not overwrite an input that is also read through a view") {
    net n;
    const int x = n.input(data, {4, 64});
    n.apply(op::add{}, {x, n.apply(op::slice{{0, 0}, {1, 64}}, {x})}, {int8, 0.2F});
    run_everywhere(n);
}
