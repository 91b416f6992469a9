"""Seeded random models of one Signal operator each, and their results on TFLite Micro."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from flatbuffers import flexbuffers
from tflite_micro.python.tflite_micro import runtime
from tflite_model import Model, schema

RUNS = 8
FFT_LENGTHS = sorted(2 * 2**a * 3**b * 5**c for a in range(11) for b in range(4) for c in range(4))[1:110]


def add(model, name, inputs, outputs, **options):
    """`outputs` are pairs of a shape and a type."""
    tensors = [model.tensor(shape, dtype) for shape, dtype in outputs]
    plain = {key: value if isinstance(value, bool | float | str) else int(value) for key, value in options.items()}
    return model.apply(f"Signal{name}", inputs, tensors, custom=bytes(flexbuffers.Dumps(plain)))


def type_code(dtype):
    return getattr(schema.TensorType, np.dtype(dtype).name.upper())


@dataclass
class Case:
    model: Model
    runs: list
    # It takes a run's index and outputs, and zeros those that TFLite Micro leaves unwritten.
    settle: Callable | None = None

    def reference(self):
        interpreter = runtime.Interpreter.from_bytes(self.model.bytes(), arena_size=1 << 20)
        results = []
        for index, arrays in enumerate(self.runs):
            for position, array in enumerate(arrays):
                interpreter.set_input(array, position)
            interpreter.invoke()
            results.append([np.array(interpreter.get_output(i)) for i in range(len(self.model.outputs))])
            if self.settle:
                self.settle(index, *results[-1])
        return results


class Signals:
    """The seed chooses the operator in turn, and all else at random."""

    def __init__(self, seed):
        self.rng, self.model, self.makers = np.random.default_rng(seed), Model(), {}
        self.operator = OPERATORS[seed % len(OPERATORS)]

    def build(self):
        settle = self.operator(self)
        inputs = self.model.inputs
        runs = [[self.makers.get(t.index, self.values)(t.shape, t.dtype) for t in inputs] for _ in range(RUNS)]
        return Case(self.model, runs, settle)

    def between(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def pick(self, *choices):
        return choices[self.between(0, len(choices) - 1)]

    def streams(self):
        return self.pick((), (), (1,), (3,), (2, 2))

    def values(self, shape, dtype):
        """Loud or quiet noise, numbers of every size, or only the ends of the type's range."""
        dtype = np.dtype(dtype)
        if dtype.kind == "f":
            return self.rng.uniform(-0.25, 0.25, shape).astype(dtype)
        limits, bits = np.iinfo(dtype), 8 * dtype.itemsize
        noise = self.rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
        ends = self.rng.choice(np.array([limits.min, limits.max, limits.max, limits.min, 0, 1], dtype), shape)
        sized = noise >> self.rng.integers(0, bits, shape).astype(dtype)
        quiet = noise >> dtype.type(self.between(1, bits - 1))
        return np.asarray(self.pick(noise, quiet, quiet, sized, sized, ends), dtype)

    def input(self, shape, dtype, maker=None):
        tensor = self.model.input(shape, dtype)
        if maker:
            self.makers[tensor.index] = maker
        return tensor

    def table(self, length):
        return self.model.constant(self.values(length, np.int16), np.int16)

    def window(self):
        length = self.between(1, 70)
        x = self.input((*self.streams(), length), np.int16)
        weights = self.table(length) if self.pick(True, True, False) else self.input((length,), np.int16)
        add(self.model, "Window", [x, weights], [(x.shape, np.int16)], shift=self.pick(12, self.between(0, 31)))

    def fft_auto_scale(self):
        def clipped(shape, dtype):
            samples = self.values(shape, dtype)
            if self.pick(True, False, False):
                samples[-self.between(1, min(4, len(samples)))] = -32768
            return samples

        x = self.input((self.between(1, 100),), np.int16, clipped)
        add(self.model, "FftAutoScale", [x], [(x.shape, np.int16), ((), np.int32)])

    def fft_form(self):
        length = self.pick(2 ** self.between(2, 12), self.pick(*FFT_LENGTHS))
        return length, self.pick(np.int16, np.int16, np.int32, np.float32), self.streams() if length < 300 else ()

    def rfft(self):
        length, dtype, rows = self.fft_form()
        x = self.input((*rows, self.pick(length, self.between(1, length))), dtype)
        add(self.model, "Rfft", [x], [((*rows, length + 2), dtype)], T=type_code(dtype), fft_length=length)

    def irfft(self):
        length, dtype, rows = self.fft_form()
        x = self.input((*rows, length + 2), dtype)
        add(self.model, "Irfft", [x], [((*rows, length), dtype)], T=type_code(dtype), fft_length=length)

    def energy(self):
        count = self.between(1, 70)
        start, end = self.pick((0, count), sorted((self.between(0, count), self.between(0, count))))
        x = self.input((2 * count,), np.int16)
        add(self.model, "Energy", [x], [((count,), np.uint32)], start_index=start, end_index=end)

        def settle(_, energies):
            energies[:start] = energies[end:] = 0

        return settle

    def filter_bank(self):
        channels, unit = self.between(1, 12), self.pick(1, 4)
        widths = unit * self.rng.integers(0, 20 // unit, channels + 1)
        count, taps = widths.max() + self.between(1, 30), widths.max() + self.between(1, 30)
        mask = self.pick(0x7FFF, 0x7FFF, -1)
        weights = [self.values(taps, np.int16) & mask for _ in range(2)]
        starts = [self.rng.integers(0, length - widths + 1) for length in (count, taps)]
        tables = [self.model.constant(table, np.int16) for table in (*weights, *starts, widths)]
        x = self.input((count,), np.uint32)
        add(self.model, "FilterBank", [x, *tables], [((channels,), np.uint64)], num_channels=channels)

    def square_root(self):
        def near_a_step(shape, dtype):
            """A rounded root changes just after r * r + r, and the root that is rounded down at r * r."""
            roots = self.values(shape, np.uint32).astype(dtype)
            near = roots * (roots + self.rng.integers(0, 2, shape, dtype)) + self.rng.integers(0, 3, shape, dtype) - 1
            return self.pick(near, near, self.values(shape, dtype), self.values(shape, np.uint32).astype(dtype))

        x = self.input((self.between(1, 200),), np.uint64, near_a_step)
        shift = self.input((), np.int32, lambda *_: np.array(self.pick(0, 0, self.between(0, 31)), np.int32))
        add(self.model, "FilterBankSquareRoot", [x, shift], [(x.shape, np.uint32)])

    def spectral_subtraction(self):
        x, bits = self.input((self.between(1, 20),), np.uint32), self.pick(14, self.between(0, 30))
        even, odd, remaining = (self.between(0, 1 << bits) for _ in range(3))
        add(
            self.model,
            "FilterBankSpectralSubtraction",
            [x],
            [(x.shape, np.uint32)] * 2,
            num_channels=x.shape[0],
            smoothing=even,
            one_minus_smoothing=self.pick((1 << bits) - even, self.between(0, 2**31 - 1)),
            alternate_smoothing=odd,
            alternate_one_minus_smoothing=(1 << bits) - odd,
            min_signal_remaining=remaining,
            smoothing_bits=self.pick(0, 10, self.between(0, 31)),
            spectral_subtraction_bits=self.pick(bits, bits, self.between(0, 63)),
            clamping=self.pick(False, True),
        )

    def pcan(self):
        shape = (self.between(1, 100),)
        inputs = [self.input(shape, np.uint32), self.input(shape, np.uint32), self.table(self.pick(125, 130))]
        add(self.model, "PCAN", inputs, [(shape, np.uint32)], snr_shift=self.pick(6, self.between(0, 63)))

    def log(self):
        x = self.input((self.between(1, 300),), np.uint32)
        # With the scale 2^16, the low bits of the logarithm reach the output.
        scale, bits = self.pick(64, 1600, 1 << 16, self.between(1, 2**31 - 1)), self.pick(0, 3, self.between(0, 31))
        add(self.model, "FilterBankLog", [x], [(x.shape, np.int16)], output_scale=scale, input_correction_bits=bits)

    def framer(self):
        step, frames, streams = self.between(1, 20), self.between(1, 3), self.streams()
        size = self.between(1, 5 * step)
        prefill = size >= step and self.pick(False, True)
        x = self.input((*streams, frames * step), np.int16)
        outputs = [((*streams, frames, size), np.int16), ((), np.bool_)]
        add(self.model, "Framer", [x], outputs, frame_size=size, frame_step=step, prefill=prefill)

        def settle(run, framed, _):
            for frame in range(frames):
                if not prefill and (run * frames + frame + 1) * step < size:
                    framed[..., frame, :] = 0

        return settle

    def stacker(self):
        channels, left, right = self.between(1, 20), self.between(0, 3), self.between(0, 3)
        add(
            self.model,
            "Stacker",
            [self.input((channels,), np.int16)],
            [((channels * (left + 1 + right),), np.int16), ((), np.bool_)],
            num_channels=channels,
            stacker_left_context=left,
            stacker_right_context=right,
            stacker_step=self.between(1, left + 1 + right),
        )
        return lambda _, stacked, valid: valid or stacked.fill(0)

    def delay(self):
        x = self.input((*self.streams(), self.between(1, 40)), np.int16)
        add(self.model, "Delay", [x], [(x.shape, np.int16)], delay_length=self.between(0, 3 * x.shape[-1]))

    def overlap_add(self):
        size, frames, streams = self.between(1, 60), self.between(1, 3), self.streams()
        step, dtype = self.between(1, size), self.pick(np.int16, np.float32)
        x = self.input((*streams, frames, size), dtype)
        add(self.model, "OverlapAdd", [x], [((*streams, frames * step), dtype)], T=type_code(dtype), frame_step=step)


OPERATORS = [
    Signals.window,
    Signals.fft_auto_scale,
    *[Signals.rfft, Signals.irfft] * 3,
    Signals.energy,
    Signals.filter_bank,
    Signals.square_root,
    Signals.spectral_subtraction,
    Signals.pcan,
    Signals.log,
    Signals.framer,
    Signals.stacker,
    Signals.delay,
    Signals.overlap_add,
]
