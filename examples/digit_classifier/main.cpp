// Reads a handwritten digit on a simulated Ethos-U55. The C++ compiler turns the model into the NPU's command stream.
#include <npuq/npuq.hpp>
#include <npuq/simulator.hpp>

#include <algorithm>
#include <cstdio>

namespace {

constexpr unsigned char digits[] =
#include "digits.inc"
    ;

/// 8x8 pixels of ink, from 0 to 16.
constexpr float sample[] = {
#include "sample.inc"
};

using Npu = npuq::ethos_u55<128>;
using Net = npuq::model<digits, Npu>;
static_assert(Net::cpu_operators == 0 && Net::arena_bytes <= 8192);

npuq::arena<Net> arena;

}  // namespace

int main() {
    npuq::simulator<Npu> npu;
    Net net{arena, npu};

    auto image = net.input<0>();
    std::ranges::transform(sample, image.raw().begin(),
                           [](float ink) { return npuq::quantize<decltype(image)::element>(ink / 16).raw; });
    if (const npuq::status result = net.run(); !result) {
        std::puts(result.message());
        return 1;
    }

    const auto scores = net.output<0>().raw();
    const auto best = std::ranges::max_element(scores);
    const float probability = npuq::dequantize(net.output<0>()[static_cast<std::size_t>(best - scores.begin())]);
    std::printf("prediction: %td (probability %.2f)\n", best - scores.begin(), static_cast<double>(probability));
    std::printf("arena: %zu bytes\nflash: %zu bytes\n", Net::arena_bytes, Net::flash_bytes);
    return best - scores.begin() == 8 ? 0 : 1;
}
