// Spots a keyword in a stream, one frame at a time. The model keeps the last frames as state, so each run takes only
// the newest. The keyword is three rising tones, and the weights are its template.
#include <npuq/npuq.hpp>
#include <npuq/simulator.hpp>

#include <cstdio>

namespace {

using namespace npuq;

constexpr int bands = 8, frames = 6;
using Energy = qint8<1.0F / 255, -128>;
using Frame = tensor<Energy, 1, bands>;
using History = tensor<Energy, frames - 1, bands>;

constexpr int band_of_keyword(int frame) { return 2 + frame / 2 * 2; }

constexpr auto weights = quantize<qint8<1.0F / 127>>([] {
    tensor<float, 1, frames * bands> pattern;
    for (int i = 0; float& weight : pattern.raw()) weight = i % bands == band_of_keyword(i / bands) ? 1.0F : -0.3F, ++i;
    return pattern;
}());

constexpr auto window = layer<op::concatenation{0}>(layer<op::read_variable{}>(state<History>), input<Frame>);
constexpr auto newest = layer<op::slice{.begin = {1, 0}, .size = {frames - 1, bands}}>(window);
constexpr network spotter{layer<op::fully_connected{}, qint8<1.0F / 16>>(window, constant<weights>),
                          layer<op::assign_variable{}>(newest, state<History>)};

using Npu = ethos_u55<64>;
using Net = model<spotter, Npu>;
static_assert(Net::cpu_operators == 0 && Net::state_bytes >= sizeof(History));
arena<Net> memory;

}  // namespace

int main() {
    simulator<Npu> npu;
    Net net{memory, npu};
    // The loudest band of each frame: falling tones, and then the keyword, which ends at frame 14.
    constexpr int stream[] = {0, 6, 6, 4, 4, 2, 2, 7, 1, 2, 2, 4, 4, 6, 6, 3, 0};
    int found = 0;
    for (int time = 0; const int band : stream) {
        std::array<float, bands> energies;
        energies.fill(0.05F);
        energies[static_cast<std::size_t>(band)] = 0.9F;
        quantize_into(net.input<0>(), energies);
        if (const status result = net.run(); !result) return std::puts(result.message()), 1;
        if (const float score = dequantize(net.output<0>()[0]); score > 4) {
            std::printf("keyword at frame %d, score %.1f\n", time, static_cast<double>(score));
            found += time;
        }
        ++time;
    }
    return found == 14 ? 0 : 1;
}
