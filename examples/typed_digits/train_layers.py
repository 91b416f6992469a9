"""Train a small convolutional network, and write its weights and the ranges of its results as C++.

Needs tensorflow 2.19 and scikit-learn. The images are scikit-learn's copy of "Optical Recognition of Handwritten
Digits" by E. Alpaydin and C. Kaynak (UCI Machine Learning Repository, CC BY 4.0).
"""

import textwrap
from pathlib import Path

import keras
import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits

HELD_OUT = 297
# For each layer, the order of Keras's axes that gives the layout of TFLite and npuq.
LAYOUTS = {"conv": (3, 0, 1, 2), "depthwise": (3, 0, 1, 2), "dense": (1, 0)}


def network() -> keras.Model:
    layers = keras.layers
    image = keras.Input((8, 8, 1))
    x = layers.Conv2D(8, 3, padding="same", activation="relu", name="conv")(image)
    x = layers.DepthwiseConv2D(3, padding="valid", activation="relu", name="depthwise")(x)
    return keras.Model(image, layers.Dense(10, name="dense")(layers.Flatten()(layers.MaxPool2D()(x))))


def as_tensor(name: str, values: NDArray[np.float32]) -> str:
    numbers = ", ".join(f"{value:.4f}F" for value in values.flat)
    lines = textwrap.fill(numbers, 120, initial_indent="    ", subsequent_indent="    ")
    return f"constexpr npuq::tensor<float, {', '.join(map(str, values.shape))}> {name}{{{{\n{lines}}}}};\n"


def main() -> None:
    keras.utils.set_random_seed(1)
    digits = load_digits()
    images = (digits.images[..., None] / 16).astype(np.float32)
    model = network()
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(0.01), loss, metrics=["accuracy"])
    model.fit(images[:-HELD_OUT], digits.target[:-HELD_OUT], epochs=30, verbose=0)
    _, accuracy = model.evaluate(images[-HELD_OUT:], digits.target[-HELD_OUT:], verbose=0)
    print(f"held-out accuracy before quantization: {accuracy:.3f}")

    text = "// train_layers.py writes this file, and names the source of the data.\nnamespace trained {\n\n"
    for name, axes in LAYOUTS.items():
        layer = model.get_layer(name)
        weights, bias = layer.get_weights()
        results = keras.Model(model.input, layer.output)(images[:-HELD_OUT]).numpy()
        text += as_tensor(f"{name}_weights", weights.transpose(axes)) + as_tensor(f"{name}_bias", bias)
        text += f"constexpr float {name}_low = {results.min():.4f}F, {name}_high = {results.max():.4f}F;\n\n"
    text += "/// What the float network gives before its softmax for digit_classifier/sample.inc, a held-out image.\n"
    text += as_tensor("sample_logits", model(images[-1:]).numpy())
    Path(__file__).with_name("trained.inc").write_text(text + "\n}  // namespace trained\n")


if __name__ == "__main__":
    main()
