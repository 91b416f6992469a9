// tests/compile/test_same_bytes.py also runs this under ThreadSanitizer.
#include "accumulators.hpp"

#include <npuq/simulator.hpp>

#include <doctest/doctest.h>

#include <thread>

using namespace test;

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
