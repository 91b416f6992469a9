// Finds bright squares in an image. A convolution scores a box at every pixel, and the helpers turn the best scores
// into one box for each square.
#include <npuq/npuq.hpp>
#include <npuq/simulator.hpp>

#include <cstdio>

namespace {

using namespace npuq;

constexpr int width = 32, side = 5, places = width - side + 1;
using Image = tensor<qint8<1.0F / 255, -128>, 1, width, width, 1>;

constexpr auto weights = quantize<qint8<1.0F / 127 / (side * side)>>([] {
    tensor<float, 1, side, side, 1> mean;
    for (float& weight : mean.raw()) weight = 1.0F / (side * side);
    return mean;
}());

constexpr network scorer{
    layer<op::conv_2d{.padding = padding::valid}, Image::element>(input<Image>, constant<weights>)};

using Npu = ethos_u55<128>;
using Net = model<scorer, Npu>;
arena<Net> memory;

}  // namespace

int main() {
    std::array<float, Image::size> pixels{};
    const auto draw = [&](std::size_t top, std::size_t left, float brightness) {
        for (std::size_t i = 0; i < side * side; ++i) pixels[(top + i / side) * width + left + i % side] = brightness;
    };
    draw(3, 20, 1.0F), draw(17, 6, 0.8F);

    simulator<Npu> npu;
    Net net{memory, npu};
    quantize_into(net.input<0>(), pixels);
    if (const status result = net.run(); !result) return std::puts(result.message()), 1;

    std::array<detection, 24> candidates;
    std::size_t count = 0;
    for (const auto [index, score] : top_k<candidates.size()>(net.output<0>())) {
        const std::size_t row = index / places, column = index % places;
        const auto top = static_cast<float>(row), left = static_cast<float>(column);
        if (score > 0.5F) candidates[count++] = {{top, left, top + side, left + side}, score};
    }
    const std::span<const detection> found = suppress(std::span{candidates}.first(count), 0.3F);
    for (const detection& d : found)
        std::printf("square at row %.0f, column %.0f, score %.2f\n", double{d.box.top}, double{d.box.left},
                    double{d.score});
    return found.size() == 2 && found[0].box.left == 20 && found[1].box.top == 17 ? 0 : 1;
}
