"""Write three float networks with random weights as case folders, for float_speed.py. It needs TensorFlow."""

import argparse
import math
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers

RUNS = 3


def separable(x: keras.KerasTensor, channels: int, stride: int, activation: str) -> keras.KerasTensor:
    x = layers.DepthwiseConv2D(3, stride, "same", activation=activation)(x)
    return layers.Conv2D(channels, 1, activation=activation)(x)


def ds_cnn() -> keras.Model:
    """The shape of MLPerf Tiny's keyword spotter."""
    features = keras.Input((49, 10, 1), batch_size=1)
    x = layers.Conv2D(64, (10, 4), 2, "same", activation="relu")(features)
    for _ in range(4):
        x = separable(x, 64, 1, "relu")
    x = layers.Flatten()(layers.AveragePooling2D((25, 5))(x))
    return keras.Model(features, layers.Dense(12, activation="softmax")(x))


def mobilenet() -> keras.Model:
    """MobileNetV1 at a quarter of its width, on 96 by 96 pixels."""
    image = keras.Input((96, 96, 3), batch_size=1)
    x = layers.Conv2D(8, 3, 2, "same", activation="relu6")(image)
    for channels, stride in [
        (16, 1),
        (32, 2),
        (32, 1),
        (64, 2),
        (64, 1),
        (128, 2),
        *[(128, 1)] * 5,
        (256, 2),
        (256, 1),
    ]:
        x = separable(x, channels, stride, "relu6")
    return keras.Model(image, layers.Dense(2, activation="softmax")(layers.GlobalAveragePooling2D()(x)))


def autoencoder() -> keras.Model:
    """The shape of MLPerf Tiny's anomaly detector."""
    x = features = keras.Input((640,), batch_size=1)
    for width in [128] * 4 + [8] + [128] * 4:
        x = layers.Dense(width, activation="relu")(x)
    return keras.Model(features, layers.Dense(640)(x))


def randomize(model: keras.Model, rng: np.random.Generator) -> None:
    """Keeps the values of every layer near 1. Keras's own weights would let them fade into denormal numbers."""
    for layer in model.layers:
        if layer.weights:
            kernel, bias = layer.get_weights()
            spread = math.sqrt(2 * bias.size / kernel.size)
            layer.set_weights([rng.normal(0, spread, kernel.shape), rng.normal(0, 0.1, bias.shape)])


def write_case(model: keras.Model, folder: Path) -> None:
    rng = np.random.default_rng(0)
    randomize(model, rng)
    file = tf.lite.TFLiteConverter.from_keras_model(model).convert()
    kernels = tf.lite.experimental.OpResolverType.BUILTIN_REF
    reference = tf.lite.Interpreter(model_content=file, experimental_op_resolver_type=kernels)
    reference.allocate_tensors()
    inputs, expected = rng.normal(0, 1, (RUNS, *model.input_shape)).astype(np.float32), b""
    for values in inputs:
        reference.set_tensor(reference.get_input_details()[0]["index"], values)
        reference.invoke()
        expected += reference.get_tensor(reference.get_output_details()[0]["index"]).tobytes()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.tflite").write_bytes(file)
    (folder / "input.bin").write_bytes(inputs.tobytes())
    (folder / "expected.bin").write_bytes(expected)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for network in (ds_cnn, mobilenet, autoencoder):
        write_case(network(), folder / network.__name__)


if __name__ == "__main__":
    main()
