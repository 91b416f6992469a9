// Runs the checks of checks.hpp. README.md explains the macros.
#include "board_check.h"

#include "checks.hpp"

#include <npuq/estimate.hpp>
#include <npuq/pmu.hpp>

#ifndef BOARD_CHECK_ARENA_SECTION
#define BOARD_CHECK_ARENA_SECTION ".bss.arena"
#endif
#ifndef BOARD_CHECK_CONSTANTS_SECTION
#define BOARD_CHECK_CONSTANTS_SECTION ".rodata.board_check"
#endif

#if !defined(BOARD_CHECK_MACS) || !(BOARD_CHECK_ETHOS_U == 55 || BOARD_CHECK_ETHOS_U == 65 || BOARD_CHECK_ETHOS_U == 85)
#error "Name the NPU: define BOARD_CHECK_ETHOS_U as 55, 65 or 85, and BOARD_CHECK_MACS as its number of multipliers."
#elif BOARD_CHECK_ETHOS_U == 55
using Npu = npuq::ethos_u55<BOARD_CHECK_MACS>;
#elif BOARD_CHECK_ETHOS_U == 65
using Npu = npuq::ethos_u65<BOARD_CHECK_MACS>;
#else
using Npu = npuq::ethos_u85<BOARD_CHECK_MACS>;
#endif

namespace {

using namespace npuq;

/// Each check runs this often, on new inputs each time. A race or a rare rounding may not show at once.
constexpr int rounds = 8;
constexpr unsigned deadline_milliseconds = 1000;

#ifdef BOARD_CHECK_ONLY
constexpr std::tuple checks{std::get<BOARD_CHECK_ONLY>(board::checks<ethosu::is_u85(Npu::npu)>)};
#else
constexpr auto checks = board::checks<ethosu::is_u85(Npu::npu)>;
#endif

template <class Check>
using on_npu = typename Check::template on_npu<Npu>::type;
template <class Check>
using on_cpu = typename Check::on_cpu;

/// The memory of all checks. The constants are one object, since GCC before 14 ignores the section of a template.
template <class Checks>
struct memory_of;

template <class... Checks>
struct memory_of<const std::tuple<Checks...>> {
    using npu_arena = arena<on_npu<Checks>...>;
    using cpu_arena = arena<on_cpu<Checks>...>;
    struct npu_constants : constants<on_npu<Checks>>... {};
};

using memory = memory_of<decltype(checks)>;

[[gnu::section(BOARD_CHECK_CONSTANTS_SECTION)]] constexpr memory::npu_constants npu_constants{};
[[gnu::section(BOARD_CHECK_ARENA_SECTION)]] memory::npu_arena npu_arena;
memory::cpu_arena cpu_arena;

/// Arm's driver, with the PMU and perhaps a deadline.
struct board_device {
    unsigned (*milliseconds)();
    counting_driver<Npu> driver{};

    status invoke(const job& work) {
        auto running = driver.start(work);
        if (milliseconds == nullptr) return running.wait();
        return running.wait([this, start = milliseconds()] { return milliseconds() - start > deadline_milliseconds; });
    }
};

/// Gives an input of both models the same random numbers.
template <std::integral T>
[[gnu::noinline]] void fill(T* of_npu, T* of_cpu, std::size_t count, board::random_numbers& numbers) {
    for (std::size_t i = 0; i < count; ++i) of_npu[i] = of_cpu[i] = numbers.next<T>();
}

/// Where the results of a check first differ.
struct difference {
    int output = -1;  ///< -1 while there is none
    std::size_t element = 0;
    i64 on_npu = 0, on_cpu = 0;

    /// Booleans are read as bytes, since a faulty NPU may write any value there.
    template <std::integral T>
    [[gnu::noinline]] void search(int index, const T* of_npu, const T* of_cpu, std::size_t count, int tolerance) {
        using stored = std::conditional_t<std::same_as<T, bool>, u8, T>;
        for (std::size_t i = 0; i < count && output < 0; ++i) {
            const i64 got = reinterpret_cast<const stored*>(of_npu)[i], wanted = of_cpu[i];
            if (got < wanted - tolerance || got > wanted + tolerance) *this = {index, i, got, wanted};
        }
    }
};

struct outcome {
    status ran{};
    difference first{};
    u64 cycles = 0;  ///< of the last round

    bool passed() const { return ran && first.output < 0; }
};

template <class Check>
outcome run(board_device& npu) {
    constexpr int tolerance = Check::options_for(Npu::npu).allow_inexact.everything ? 1 : 0;
    using Net = on_npu<Check>;
    static_assert(Net::cpu_operators == 0);
    Net net{npu_arena, npu, static_cast<const constants<Net>&>(npu_constants)};
    on_cpu<Check> reference{cpu_arena};
    board::random_numbers numbers;
    outcome result;
    for (int round = 0; round < rounds && result.passed(); ++round) {
        [&]<std::size_t... I>(std::index_sequence<I...>) {
            (fill(net.template input<I>().data(), reference.template input<I>().data(), net.template input<I>().size,
                  numbers),
             ...);
        }(std::make_index_sequence<Net::input_count>{});
        result.ran = net.run();
        result.cycles = npu.driver.take_counts().cycles;
        if (result.ran) result.ran = reference.run();
        if (!result.ran) break;
        [&]<std::size_t... I>(std::index_sequence<I...>) {
            (result.first.search(I, net.template output<I>().data(), reference.template output<I>().data(),
                                 net.template output<I>().size, tolerance),
             ...);
        }(std::make_index_sequence<Net::output_count>{});
    }
    return result;
}

/// A check without its types.
struct entry {
    const char *name, *modes;
    i64 estimated_cycles;
    outcome (*run)(board_device&);
};

constexpr auto entries = std::apply([]<class... Checks>(const Checks&... each) {
    return std::array{entry{each.name, each.modes_for(Npu::npu), estimated_cycles<on_npu<Checks>>, run<Checks>}...};
}, checks);

text verdict_on(const outcome& result, i64 estimate) {
    const difference& at = result.first;
    if (result.passed()) return format("pass, ", result.cycles, " cycles, estimated ", estimate);
    if (!result.ran) return format("FAIL, ", result.ran.message());
    return format("FAIL, element ", at.element, " of output ", at.output, " is ", at.on_npu, " on the NPU and ",
                  at.on_cpu, " on the CPU");
}

}  // namespace

int board_check(void (*print)(const char* text), unsigned (*milliseconds)()) {
    const auto say = [&](const auto&... parts) { print(format(parts...).chars); };
    const int all = static_cast<int>(entries.size());
    say("npuq board check for the Ethos-U", BOARD_CHECK_ETHOS_U, '-', BOARD_CHECK_MACS, '\n');
    board_device npu{.milliseconds = milliseconds};
    if (const status found = npu.driver.check(); !found) {
        say("FAIL, ", found.message(), '\n');
        return all;
    }
    int passed = 0;
    for (const entry& next : entries) {
        // The name comes before the run, so that it shows which check hangs if there is no clock.
        if (*next.modes == '\0') say(next.name, ": ");
        else say(next.name, " [", next.modes, "]: ");
        const outcome result = next.run(npu);
        say(verdict_on(result, next.estimated_cycles), '\n');
        passed += result.passed() ? 1 : 0;
    }
    say(passed, " of ", all, " checks passed\n");
    return all - passed;
}
