// A trained convolutional network as typed layers, with no model file. It reads a handwritten digit on a simulated
// Ethos-U55. docs/typed-layers.md explains each step.
#include <npuq/npuq.hpp>
#include <npuq/simulator.hpp>

#include <cmath>
#include <cstdio>

#include "trained.inc"

namespace {

using namespace npuq;

using Pixel = qint8_covering<0.0F, 1.0F>;
using Feature = qint8_covering<trained::conv_low, trained::conv_high>;
using Stroke = qint8_covering<trained::depthwise_low, trained::depthwise_high>;
using Logit = qint8_covering<trained::dense_low, trained::dense_high>;

constexpr auto conv_weights = quantize_weights<trained::conv_weights>();
constexpr auto conv_bias = quantize_bias<Pixel>(trained::conv_bias, conv_weights);
constexpr auto depthwise_weights = quantize_weights<trained::depthwise_weights, 3>();
constexpr auto depthwise_bias = quantize_bias<Feature>(trained::depthwise_bias, depthwise_weights);
constexpr auto dense_weights = quantize_weights<trained::dense_weights>();
constexpr auto dense_bias = quantize_bias<Stroke>(trained::dense_bias, dense_weights);

constexpr op::conv_2d conv{.padding = padding::same, .activation = activation::relu};
constexpr op::depthwise_conv_2d depthwise{.padding = padding::valid, .activation = activation::relu};

constexpr auto image = input<tensor<Pixel, 1, 8, 8, 1>>;
constexpr auto features = layer<conv, Feature>(image, constant<conv_weights>, constant<conv_bias>);
constexpr auto strokes = layer<depthwise, Stroke>(features, constant<depthwise_weights>, constant<depthwise_bias>);
constexpr auto pooled = layer<op::max_pool_2d{.size = 2}>(strokes);
constexpr auto logits = layer<op::fully_connected{}, Logit>(pooled, constant<dense_weights>, constant<dense_bias>);
constexpr network reader{layer<op::softmax{}>(logits), logits};

using Npu = ethos_u55<128>;
using Net = model<reader, Npu>;
arena<Net> memory;

}  // namespace

int main() {
    float pixels[] = {
#include "../digit_classifier/sample.inc"
    };
    for (float& ink : pixels) ink /= 16;

    simulator<Npu> npu;
    Net net{memory, npu};
    quantize_into(net.input<0>(), pixels);
    if (const status result = net.run(); !result) {
        std::puts(result.message());
        return 1;
    }

    const ranked best = top_k<1>(net.output<0>())[0];
    std::printf("prediction: %zu (probability %.2f)\n", best.index, static_cast<double>(best.value));

    // Rounding costs about one step of the result. A wrong layout of weights, or a missing bias, costs far more.
    float steps = 0;
    for (std::size_t digit = 0; digit < type_of<logits>::size; ++digit) {
        const float error = dequantize(net.output<1>()[digit]) - trained::sample_logits[digit];
        steps = std::fmax(steps, std::fabs(error) / Logit::scale);
    }
    std::printf("the logits are within %.1f steps of the float network's\n", static_cast<double>(steps));
    return best.index == 8 && steps < 2 ? 0 : 1;
}
