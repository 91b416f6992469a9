// Finds bright squares in a camera's frame. A small network rates each cell of a grid, as FOMO does, and the decoder
// joins the bright cells into boxes in the frame.
#include <npuq/camera.hpp>
#include <npuq/npuq.hpp>
#include <npuq/simulator.hpp>

#include <cstdio>

namespace {

using namespace npuq;

using Image = tensor<qint8<1.0F / 127>, 1, 32, 32, 1>;
constexpr tensor<qint8<1.0F>, 2, 1, 1, 1> dark_and_bright{{-2, 2}};

constexpr auto cells = layer<op::average_pool_2d{{2, 2}}>(input<Image>);
constexpr network rater{layer<op::softmax{}>(layer<op::conv_2d{}, qint8<1.0F / 64>>(cells, constant<dark_and_bright>))};

using Npu = ethos_u55<128>;
using Net = model<rater, Npu>;
arena<Net> memory;

constexpr int width = 320, height = 240, side = 60;
std::uint16_t pixels[height][width];

void draw_square(int top, int left, std::uint16_t colour) {
    for (int i = 0; i < side * side; ++i) pixels[top + i / side][left + i % side] = colour;
}

}  // namespace

int main() {
    constexpr std::uint16_t white = 0xffff, yellow = 0xffe0;
    draw_square(20, 200, white);
    draw_square(140, 60, yellow);
    const camera::frame frame{.pixels = std::as_bytes(std::span{pixels}),
                              .width = width,
                              .height = height,
                              .format = camera::pixel_format::rgb565};

    simulator<Npu> npu;
    Net net{memory, npu};
    const camera::placement placed =
        camera::fill(net.input<0>(), frame, camera::minus_one_to_one, {.fit = camera::fit::letterbox});
    if (!placed) return std::puts(placed.message()), 1;
    if (const status result = net.run(); !result) return std::puts(result.message()), 1;

    detection room[8];
    const camera::decoded decoded = camera::decode_fomo(net.output<0>(), placed, room);
    if (!decoded) return std::puts(decoded.message()), 1;
    const std::span<const detection> found = suppress(decoded.candidates, 0.3F);
    for (const detection& d : found)
        std::printf("square at row %.0f, column %.0f, score %.2f\n", double{d.box.top}, double{d.box.left},
                    double{d.score});
    return found.size() == 2 && found[0].box.left == 200 && found[1].box.top == 140 ? 0 : 1;
}
