"""Train digits.tflite, and write a held-out image for the example to classify.

Needs tensorflow 2.19 and scikit-learn. The images are scikit-learn's copy of "Optical Recognition of Handwritten
Digits" by E. Alpaydin and C. Kaynak (UCI Machine Learning Repository, CC BY 4.0).
"""

from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from sklearn.datasets import load_digits

HERE = Path(__file__).parent
HELD_OUT = 297


def network() -> keras.Model:
    layers = keras.layers
    image = keras.Input((8, 8, 1), batch_size=1)
    x = layers.Conv2D(16, 3, padding="same", activation="relu")(image)
    branch = layers.DepthwiseConv2D(3, padding="same", activation="relu")(x)
    x = layers.MaxPool2D()(layers.Add()([x, layers.Conv2D(16, 1)(branch)]))
    x = layers.AveragePooling2D(2)(layers.Conv2D(32, 3, padding="same", activation="relu")(x))
    return keras.Model(image, layers.Dense(10, activation="softmax")(layers.Flatten()(x)))


def quantize(model: keras.Model, images: NDArray[np.float32]) -> bytes:
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([image[None]] for image in images)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    return bytes(converter.convert())


def main() -> None:
    keras.utils.set_random_seed(1)
    digits = load_digits()
    images = (digits.images[..., None] / 16).astype(np.float32)
    model = network()
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.fit(images[:-HELD_OUT], digits.target[:-HELD_OUT], batch_size=1, epochs=8, verbose=0)
    _, accuracy = model.evaluate(images[-HELD_OUT:], digits.target[-HELD_OUT:], batch_size=1, verbose=0)
    (HERE / "digits.tflite").write_bytes(quantize(model, images[:200]))
    rows = "".join(", ".join(f"{int(v):2}" for v in row) + ",\n" for row in digits.images[-1])
    (HERE / "sample.inc").write_text(f"// A handwritten {digits.target[-1]}; train.py names its source.\n{rows}")
    print(f"held-out accuracy before quantization: {accuracy:.3f}")


if __name__ == "__main__":
    main()
