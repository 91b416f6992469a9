// One static model for the CPU behind a C interface, so that Python can time it beside its peer.
#include <npuq/npuq.hpp>

namespace {

constexpr unsigned char bytes[] =
#include MODEL
    ;

#ifdef KEEP_INPUTS
constexpr bool keeps_inputs = true;
#else
constexpr bool keeps_inputs = false;
#endif

using Net = npuq::model<bytes, npuq::cpu, {.keep_inputs = keeps_inputs}>;
npuq::arena<Net> arena;
Net net{arena};

template <std::size_t... Index>
void fill(const std::byte* input, std::index_sequence<Index...> /*all*/) {
    for (const std::span<std::byte> into : {std::span<std::byte>{net.input<Index>().bytes()}...})
        std::copy_n(std::exchange(input, input + into.size()), into.size(), into.data());
}

template <std::size_t... Index>
bool outputs_are(std::span<const std::byte> expected, std::index_sequence<Index...> /*all*/) {
    for (const auto output : {std::span<const std::byte>{net.output<Index>().bytes()}...}) {
        if (output.size() > expected.size() || !std::equal(output.begin(), output.end(), expected.begin()))
            return false;
        expected = expected.subspan(output.size());
    }
    return true;
}

}  // namespace

extern "C" void fill_inputs(const std::byte* input) { fill(input, std::make_index_sequence<Net::input_count>{}); }

/// Runs the model `count` times. Inputs that a run may overwrite are filled anew each time.
extern "C" bool run_model(const std::byte* input, int count) {
    bool success = true;
    for (int i = 0; i < count; ++i) {
        if (!keeps_inputs) fill_inputs(input);
        success = net.run() && success;
    }
    return success;
}

/// Whether the outputs of the last run, one after another, are the first of so many bytes.
extern "C" bool has_outputs(const std::byte* expected, std::size_t size) {
    return outputs_are({expected, size}, std::make_index_sequence<Net::output_count>{});
}

/// Does nothing but dot products of bytes, and returns how many multiply-adds that was.
extern "C" double multiply_flat_out(int count) {
    using Isa = npuq::cpu::isa;
    constexpr int chains = Isa::description.registers / 2;
    Isa::words sums[chains]{}, factor = npuq::kernels::in_register<Isa>(Isa::words{} + 1);
    for (int i = 0; i < count; ++i)
#pragma GCC unroll 16
        for (Isa::words& sum : sums) {
            Isa::words next = Isa::dot_bytes(sum, sum, factor);
            asm volatile("" : "+v"(next));  // or the compiler sees that all chains are equal
            sum = next;
        }
    return double{chains} * Isa::description.bytes() * count;
}
