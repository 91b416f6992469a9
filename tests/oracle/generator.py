"""Seeded random graphs. A layer takes the generator and an input, and returns its output, or None if it cannot."""

import math

import numpy as np
from tflite_model import Model

LAYERS = []


def layer(function):
    LAYERS.append(function)
    return function


class Dice:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def between(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def chance(self, probability):
        return bool(self.rng.random() < probability)

    def depth(self):
        return self.pick(1, 3, 8, 16, 32, self.between(1, 20), self.between(1, 70), self.between(1, 150))


class Generator(Dice):
    def __init__(self, seed):
        super().__init__(seed)
        self.model = Model()
        self.made = []
        self.nesting = 0  # of the subgraph that it makes
        self.finished = []  # outputs that nothing may read

    def scale(self):
        return 2.0 ** self.between(-9, -2) if self.chance(0.15) else 10 ** self.rng.uniform(-3, -0.5)

    def activation(self):
        return self.pick(0, 0, 0, 1, 2, 3)

    def zero(self, dtype):
        limits = np.iinfo(dtype)
        return (
            0
            if dtype == np.int16
            else self.pick(limits.min, self.between(limits.min, limits.max), (limits.min + limits.max) // 2)
        )

    def quantized(self, x):
        return x.scale is not None and 1e-8 < x.scale < 1e4 and (x.dtype != np.int16 or x.zero == 0)

    def one_of(self, tensors):
        self.made += tensors[1:]
        return tensors[0]

    def result(self, shape, dtype, scale):
        """TFLite refuses a scale so small that the 6 of RELU6 is beyond int32."""
        return self.model.tensor(shape, dtype, max(scale, 5e-9), self.zero(dtype))

    def values(self, shape, dtype):
        if dtype == np.float32:
            return self.rng.normal(0, 3, shape).astype(dtype)
        if dtype == np.bool_:
            return np.asarray(self.rng.random(shape) < 0.5)
        low, high = (-100, 100) if np.dtype(dtype).itemsize > 2 else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return np.asarray(self.rng.integers(low, high + 1, shape)).astype(dtype)

    def operand(self, shape, like, same_scaling=False, zero=None):
        """An earlier result, a constant or a new input, of the type of `like`."""
        earlier = [
            t
            for t in self.made
            if (t.shape, t.dtype) == (tuple(shape), like.dtype) and self.quantized(t) == self.quantized(like)
        ]
        earlier = [t for t in earlier if not same_scaling or (t.scale, t.zero) == (like.scale, like.zero)]
        if earlier and self.chance(0.6):
            return self.pick(*earlier)
        keep = same_scaling or like.scale is None or self.chance(0.2)
        scale, zero = (
            (like.scale, like.zero) if keep else (like.scale * self.rng.uniform(0.2, 4), self.zero(like.dtype))
        )
        if self.chance(0.4):
            return self.model.constant(self.values(shape, like.dtype), like.dtype, scale, zero)
        return self.model.input(shape, like.dtype, scale, zero)

    def pair(self, x, same_scaling=False):
        """x and another operand that broadcasts with it, in either order, and the shape of their result."""
        shape = x.shape
        if self.chance(0.5):
            shape = [self.pick(1, extent) if extent > 1 else self.pick(1, 1, 1, 3) for extent in shape]
            shape = shape[self.pick(0, 0, self.between(0, len(shape))) :]
        other = self.operand(shape, x, same_scaling)
        return (*self.pick((x, other), (other, x)), np.broadcast_shapes(x.shape, other.shape))

    def add_layer(self, layers):
        """Tries one of `layers`, mostly on the newest tensor."""
        x = self.made[-1] if self.chance(0.8) else self.pick(*self.made)
        readable = x.dtype != np.int16 or x.zero == 0  # TFLite's kernels refuse other int16
        if readable and math.prod(x.shape) < 60_000 and (out := self.pick(*layers)(self, x)):
            self.made.append(out)

    def build(self, only=None, layers=None):
        dtype = self.pick(np.int8, np.int8, np.int8, np.uint8, np.int16)
        image = (
            self.pick(1, 1, 1, 1, 2),
            self.pick(1, self.between(1, 9), self.between(1, 40)),
            self.between(1, 24),
            self.depth(),
        )
        shape = image if self.chance(0.75) else [self.between(1, 6) for _ in range(self.between(1, 5))]
        scale = self.scale() / (256 if dtype == np.int16 else 1)
        self.made.append(self.model.input(shape, dtype, scale, self.zero(dtype)))
        wanted = layers or self.pick(1, 1, 2, 3, 6, 10)
        for _ in range(200):
            self.add_layer([f for f in LAYERS if f.__name__ == only and self.chance(0.8)] or LAYERS)
            if len(self.made) > wanted:
                break
        used = {index for operator in self.model.graph.operators for index in operator.inputs}
        self.model.outputs = [
            t for t in self.made if t.index not in used or self.chance(0.1)
        ] + self.finished or self.made[-1:]
        return self.model
