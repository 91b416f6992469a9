// The words of npuq_add_model, and the text that becomes a model's header.
#include <npuq/library/compiled_model.hpp>
#include <npuq/library/typed_model.hpp>

#include <doctest/doctest.h>

#include <cstdlib>
#include <limits>

using namespace npuq;
using library::read_words;

TEST_CASE("each word sets its option") {
    const library::choices chosen =
        read_words({"OPTIMISE",      "size",          "SRAM_LIMIT",    "1000",      "FLASH_LIMIT", "2000",
                    "MEMORY",        "sram-only",     "SRAM_TIMING",   "7.25",      "64",          "9",
                    "KEEP_INPUTS",   "CALLER_INPUTS", "INTEGER_EDGES", "ALLOW_CPU", "MAXIMUM",     "SOFTMAX",
                    "ALLOW_INEXACT", "TARGET",        "ethos-u85-256"});
    REQUIRE(chosen.valid());
    const options& o = chosen.options;
    CHECK(chosen.npu == ethos_u85<256>::npu);
    CHECK((o.optimise == goal::size && o.memory == memory_mode::sram_only));
    CHECK((o.sram_limit == 1000 && o.flash_limit == 2000));
    CHECK(o.timings == memory_timings{.sram = {.bytes_per_cycle = 7.25F, .burst_bytes = 64, .latency = 9}});
    CHECK((o.keep_inputs && o.caller_inputs && o.integer_edges && o.allow_inexact.everything));
    CHECK((o.allow_cpu.ids == operator_set{op::maximum{}, op::softmax{}}.ids && !o.allow_cpu.everything));

    CHECK(read_words({"TARGET", "cpu", "MEMORY", "dedicated-sram"}).options.memory == memory_mode::dedicated_sram);
    CHECK((read_words({"TARGET", "portable-cpu"}).portable && !read_words({"TARGET", "cpu"}).portable));
}

TEST_CASE("a mistake in the words is named") {
    const auto says = [](std::initializer_list<std::string_view> words, std::string_view part) {
        return read_words(words).mistake.requirement.view().find(part) != std::string_view::npos;
    };
    CHECK(says({}, "needs a TARGET"));
    CHECK(says({"TARGET"}, "TARGET lacks a value"));
    CHECK(says({"TARGET", "cpu", "TARGET", "cpu"}, "TARGET is given twice"));
    CHECK(says({"TARGET", "cpu", "OPTIMIZE", "size"}, "OPTIMIZE is not an option"));
    CHECK(says({"TARGET", "cpu", "KEEP_INPUTS CALLER_INPUTS"}, "is not an option"));
    CHECK(says({"TARGET", "cpu", "KEEP_INPUTS", "OFF"}, "OFF is not an option"));
    CHECK(says({"OPTIMISE", "small"}, "must be speed or size, but it is small"));
    CHECK(says({"DEVICE", "driver"}, "blocking_driver or own, but it is driver"));
    CHECK(says({"ARENA_SECTION", "TARGET", "cpu"}, "ARENA_SECTION lacks a value"));
    CHECK(says({"ALLOW_CPU", "MAXIMUN"}, "MAXIMUN after ALLOW_CPU is neither"));
    CHECK(says({"SRAM_TIMING", "8", "32"}, "SRAM_TIMING takes the bytes in a cycle"));
    for (const std::string_view number : {"24K", "-1", "1.5", "0x100", "99999999999", "", "."})
        CHECK(says({"SRAM_LIMIT", number}, "takes a whole number"));
}

TEST_CASE("a scale comes back from its text as the same float") {
    using range = std::numeric_limits<float>;
    list<float> scales{range::denorm_min(), range::min(), range::max(), 1, 0.99999994F, 10, 0.1F, 1e9F};
    for (u32 bits = 1; bits < 0x7f800000; bits += 0xfedcb) scales.add(std::bit_cast<float>(bits));
    for (const float scale : scales) CHECK(std::strtof(library::float_literal(scale).data(), nullptr) == scale);
}
