// From float arrays to a typed network on a simulated Ethos-U55: it finds the strength of the edges in an image.
#include <npuq/npuq.hpp>
#include <npuq/simulator.hpp>
#include <npuq/xtensor.hpp>

#include <cstdio>

namespace {

using namespace npuq;

/// Sobel's two filters, as [outputs, height, width, inputs].
constexpr tensor<float, 2, 3, 3, 1> sobel{{-1, 0, 1, -2, 0, 2, -1, 0, 1, -1, -2, -1, 0, 0, 0, 1, 2, 1}};
constexpr auto weights = quantize<qint8_per_axis<0, weight_scales<0>(sobel)>>(sobel);

/// The first is what `arrays::calibrate` chooses for the image below.
using Pixel = qint8<1.0F / 255, -128>;
using Slope = qint8<4.0F / 127>;

constexpr auto slopes =
    layer<op::conv_2d{.padding = padding::valid}, Slope>(input<tensor<Pixel, 1, 8, 8, 1>>, constant<weights>);
constexpr network edges{layer<op::reduce_max{.axes = {3}}>(layer<op::abs{}, Slope>(slopes))};

using Npu = ethos_u55<128>;
using Net = model<edges, Npu>;
arena<Net> memory;

}  // namespace

int main() try {
    auto image = xt::xarray<float>::from_shape({1, 8, 8, 1});
    for (int position = 0; float& pixel : image) pixel = position++ % 8 < 4 ? 0.0F : 1.0F;
    const scaling chosen = arrays::calibrate(image);
    std::printf("the image needs scale %g and zero point %d\n", static_cast<double>(chosen.scale), chosen.zero_point);

    simulator<Npu> npu;
    Net net{memory, npu};
    arrays::view(net.input<0>()) = arrays::quantize<Pixel>(image);
    if (const status result = net.run(); !result) return std::puts(result.message()), 1;

    const xt::xarray<float> strength = arrays::dequantize(net.output<0>());
    for (int column = 0; column < 6; ++column) std::printf("%.2f ", static_cast<double>(strength(0, 0, column)));
    std::puts("");
    return chosen == Pixel::parameters.first && xt::allclose(xt::amax(strength), 4.0F, 0.02) ? 0 : 1;
} catch (const std::exception& error) {
    return std::puts(error.what()), 1;
}
