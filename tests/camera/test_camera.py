"""The camera's functions against NumPy: on the host under the sanitizers, and with Helium under QEMU."""

import itertools
import struct
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path

import camera_reference as reference
import cortex_m55
import numpy as np
import pytest
from camera_reference import FITS, FORMATS, PIXEL_BYTES
from harness import ROOT, compile_cpp

SOURCE = Path(__file__).with_name("run_calls.cpp")
TYPES = {np.int8: 1, np.uint8: 2, np.int16: 3, np.int32: 4, np.float32: 6}
ELEMENTS = [np.int8, np.uint8, np.int16, np.float32]
DECODERS = ["yolov5", "yolov8", "split_yolov8", "fomo"]
NORMALISATIONS = [([0] * 3, [255] * 3), ([127.5] * 3, [127.5] * 3), ([0] * 3, [1] * 3), ([124, 116, 104], [58, 57, 59])]
# A level may round either way if its real value is this near to a half.
SLACK = 0.125
# The bytes after an input, which a call must leave alone. Helium has no sanitizer.
GUARD = b"\xa5" * 64


def words(*values):
    return b"".join(struct.pack("<f" if isinstance(value, float) else "<i", value) for value in values)


def buffer(data, offset=0):
    return words(offset, len(data)) + data


def code_of(name, names):
    return names.index(name) if name in names else 99


@dataclass
class Tensor:
    stored: np.ndarray
    scale: float = 1.0
    zero_point: int = 0
    shape: tuple = ()  # if it is not that of `stored`
    offset: int = 0

    def description(self):
        shape = self.shape or self.stored.shape
        extents = [*shape, *[0] * (8 - len(shape)), len(shape)]
        return words(TYPES[self.stored.dtype.type], *extents, float(self.scale), self.zero_point)

    def reals(self):
        return reference.dequantize(self.stored, self.scale, self.zero_point)


@dataclass
class Fill:
    input: Tensor = field(default_factory=lambda: Tensor(np.zeros((1, 4, 4, 3), np.int8)))
    pixels: bytes = bytes(8 * 6 * 3)
    width: int = 8
    height: int = 6
    form: str = "rgb888"
    stride: int = 0
    video_range: bool = False
    normalisation: tuple = NORMALISATIONS[0]
    crop: tuple = (0, 0, 0, 0)
    fit: str = "stretch"
    nearest: int = 0
    border: int = 114
    bgr: bool = False

    def bytes(self):
        frame = words(self.width, self.height, code_of(self.form, FORMATS), self.stride, self.video_range)
        options = words(*self.crop, code_of(self.fit, FITS), self.nearest, self.border, self.bgr)
        buffers = buffer(self.input.stored.tobytes() + GUARD, self.input.offset) + buffer(
            self.pixels, len(self.pixels) % 4
        )
        return (
            words(1) + buffers + self.input.description() + frame + np.float32(self.normalisation).tobytes() + options
        )

    def verify(self, stored, rectangles):
        t = self.input
        assert stored.endswith(GUARD)
        got = np.frombuffer(stored[: -len(GUARD)], t.stored.dtype).reshape(t.stored.shape[-3:])
        got = got if got.shape[-1] in (1, 3) else got.transpose(1, 2, 0)
        height, width, channels = got.shape
        crop = self.crop if any(self.crop) else (0, 0, self.width, self.height)
        source, picture = reference.place(crop, width, height, self.fit)
        assert struct.unpack("<8i", rectangles) == (*source, *picture)

        row_bytes = self.width * PIXEL_BYTES[self.form]
        rows = np.lib.stride_tricks.sliding_window_view(np.frombuffer(self.pixels, np.uint8), row_bytes)
        pixels = reference.part(reference.components(rows[:: self.stride or row_bytes], self.form), source)
        pixels = reference.resize(pixels, *picture[2:], self.nearest)
        levels = np.full(got.shape, float(self.border))
        reference.part(levels, picture)[:] = reference.colours(pixels, self.form, self.video_range, channels)
        levels = levels[..., ::-1] if self.bgr else levels
        mean, deviation = np.float32(self.normalisation)[:, :channels]
        low, high = (
            reference.quantize(
                (np.float32(np.floor(levels + half)) - mean) / deviation, got.dtype, t.scale, t.zero_point
            )
            for half in (0.5 - SLACK, 0.5 + SLACK)
        )
        assert ((got == low) | (got == high)).all()


@dataclass
class Decode:
    decoder: str = "yolov8"
    head: Tensor = field(default_factory=lambda: Tensor(np.zeros((1, 6, 10), np.int8)))
    scores: Tensor = field(default_factory=lambda: Tensor(np.zeros((1, 10, 2), np.int8)))
    crop: tuple = (0, 0, 320, 240)
    size: tuple = (96, 96)
    fit: str = "letterbox"
    room: int = 400
    classes: int = 2
    threshold: float = 0.25
    extra: int = 0
    in_pixels: bool = False

    def bytes(self):
        tensors = (self.head, self.scores)
        parts = [words(2 + DECODERS.index(self.decoder)), *(buffer(t.stored.tobytes()) for t in tensors)]
        parts += [*(t.description() for t in tensors), words(*self.crop, *self.size, FITS.index(self.fit), self.room)]
        return b"".join(parts) + words(self.classes, self.threshold, self.extra, self.in_pixels)

    def wanted(self):
        where = reference.place(self.crop, *self.size, self.fit)
        if self.decoder == "fomo":
            return reference.fomo(self.head.reals()[0], self.threshold, *self.size, *where)
        # The random heads have more entries than fields.
        head, scores = (max(t.reals()[0], t.reals()[0].T, key=len) for t in (self.head, self.scores))
        objectness = head[:, 4] if self.decoder == "yolov5" else np.ones(len(head), np.float32)
        scores = {"yolov5": head[:, 5:], "yolov8": head[:, 4:], "split_yolov8": scores}[self.decoder]
        boxes = head[:, :4].astype(float) * (1 if self.in_pixels else self.size * 2)
        return reference.yolo(boxes, objectness, scores[:, : self.classes], self.threshold, *where)

    def verify(self, candidates, dropped):
        got = np.frombuffer(candidates, np.float32).reshape(-1, 6).astype(float)
        got[:, 5] = np.frombuffer(candidates, np.int32)[5::6]
        wanted = self.wanted()
        assert struct.unpack("<i", dropped) == (max(len(wanted) - self.room, 0),)
        if self.decoder == "fomo":
            got, wanted = (rows[np.lexsort(rows[:, [0, 1, 5]].round(1).T)] for rows in (got, wanted))
        else:
            wanted = wanted[np.sort(np.argsort(-wanted[:, 4], kind="stable")[: self.room])]
        np.testing.assert_allclose(got[:, :4], wanted[:, :4], atol=2e-3)
        np.testing.assert_array_equal(got[:, 4:], wanted[:, 4:])


def random_scaling(rng, dtype, low, high):
    """One that about covers the real values from `low` to `high`."""
    if dtype == np.float32:
        return 0.0, 0
    limits = np.iinfo(dtype)
    scale = (high - low) / (limits.max - limits.min + 1) * rng.choice([1, 256 / 255, 0.9, 1.3])
    return scale, int(np.clip(round(limits.min - low / scale), limits.min, limits.max))


def random_crop(rng, width, height):
    left, top = int(rng.integers(width)), int(rng.integers(height))
    return left, top, int(rng.integers(width - left)) + 1, int(rng.integers(height - top)) + 1


def random_fill(rng, form, dtype, channels, fit, nearest, frame_size=None, size=None):
    is_yuv = form in ("yuyv", "uyvy")
    width, height = frame_size or (int(rng.integers(1, 150)), int(rng.integers(1, 24)))
    width += is_yuv and width % 2
    row_bytes, gap = width * PIXEL_BYTES[form], int(rng.choice([0, 0, 1, 13]))
    rows = height * (3 if "planar" in form else 1)
    pixels = rng.integers(0, 256, rows * (row_bytes + gap) - gap, np.uint8)
    pixels = pixels // 128 * 255 if rng.random() < 0.2 else pixels  # The extremes show up any overflow.
    columns, lines = size or (int(rng.choice([1, 2, 7, 8, 9, 33, 64, 65, 131])), int(rng.integers(1, 24)))
    shape = (channels, lines, columns) if columns > 3 and rng.random() < 0.3 else (lines, columns, channels)
    mean, deviation = normalisation = NORMALISATIONS[rng.integers(len(NORMALISATIONS))]
    scaling = random_scaling(rng, dtype, -mean[0] / deviation[0], (255 - mean[2]) / deviation[2])
    return Fill(
        Tensor(rng.integers(0, 100, (1,) * rng.integers(2) + shape).astype(dtype), *scaling),
        pixels.tobytes(),
        width,
        height,
        form,
        stride=gap and row_bytes + gap,
        video_range=is_yuv and bool(rng.integers(2)),
        normalisation=normalisation,
        crop=random_crop(rng, width, height) if not frame_size and rng.integers(2) else (0, 0, 0, 0),
        fit=fit,
        nearest=nearest,
        border=int(rng.integers(256)),
        bgr=bool(rng.integers(2)),
    )


def random_decode(rng, decoder, dtype, fit):
    def tensor(reals, high=1):
        scaling = random_scaling(rng, dtype, 0, high)
        stored = reference.quantize(reals, dtype, *scaling)
        return Tensor(
            np.ascontiguousarray(stored.T if stored.ndim == 2 and rng.integers(2) else stored)[None], *scaling
        )

    def probabilities(*shape):
        """Steps of 1/16 make ties, and scores that just equal the threshold."""
        return np.round(rng.random(shape) ** 3 * 16) / 16

    size, classes, entries = (int(rng.choice([96, 160])), int(rng.choice([64, 96]))), int(rng.integers(1, 9)), 150
    call = Decode(decoder, crop=random_crop(rng, 640, 480), size=size, fit=fit, classes=classes)
    call.threshold = float(rng.choice([0.25, 0.5, 0.3, 0.875]))
    if decoder == "fomo":
        return replace(call, head=tensor(probabilities(size[1] // 8, size[0] // 8, 1 + classes % 3 + 1) ** 4))
    call.extra, call.room = int(rng.choice([0, 0, 3])), int(rng.choice([1, 10, 400]))
    boxes, scores = rng.random((entries, 4)) * [1, 1, 0.5, 0.5], probabilities(entries, classes + call.extra)
    call.in_pixels = (decoder == "split_yolov8" or dtype in (np.int16, np.float32)) and bool(rng.integers(2))
    boxes, high = (boxes * (size * 2), max(size)) if call.in_pixels else (boxes, 1)
    if decoder == "split_yolov8":
        return replace(call, head=tensor(boxes, high), scores=tensor(scores))
    objectness = [probabilities(entries, 1) ** 0.25] * (decoder == "yolov5")
    return replace(call, head=tensor(np.hstack([boxes, *objectness, scores]), high))


def good_calls():
    rng = np.random.default_rng(17)
    calls = [random_fill(rng, *kind) for kind in itertools.product(FORMATS, ELEMENTS, (1, 3), FITS, (0, 1))]
    for form in ("rgb888", "uyvy"):
        for sizes in [((320, 240), (192, 192)), ((8192, 2), (50, 3)), ((2, 3), (8192, 1)), ((2, 8192), (4, 8191))]:
            calls.append(random_fill(rng, form, np.int8, 3, "stretch", 0, *sizes))
    return calls + [random_decode(rng, *kind) for kind in itertools.product(DECODERS, ELEMENTS, FITS * 3)]


def zeros(*shape, dtype=np.int8, **fields):
    return Tensor(np.zeros(shape, dtype), **fields)


BAD_CALLS = [
    (Fill(form="other"), "pixel format is unknown"),
    (Fill(width=0), "frame's width and height"),
    (Fill(height=8193), "frame's width and height"),
    (Fill(form="yuyv", width=7), "even width"),
    (Fill(video_range=True), "only a YUV frame"),
    (Fill(stride=23), "stride is less"),
    (Fill(stride=-24), "stride is less"),
    (Fill(stride=2**31 - 1), "frame has too few bytes"),
    (Fill(pixels=bytes(8 * 6 * 3 - 1)), "frame has too few bytes"),
    (Fill(pixels=bytes(8 * 6 * 3 - 1), form="planar_rgb"), "frame has too few bytes"),
    (Fill(pixels=b""), "frame has too few bytes"),
    (Fill(crop=(1, 0, 8, 6)), "inside the frame"),
    (Fill(crop=(0, 1, 8, 6)), "inside the frame"),
    (Fill(crop=(-1, 0, 4, 4)), "inside the frame"),
    (Fill(crop=(2**31 - 1, 0, 4, 4)), "inside the frame"),
    (Fill(crop=(1, 1, 0, 0)), "crop's width and height"),
    (Fill(fit="other"), "fit is unknown"),
    (Fill(nearest=2), "interpolation is unknown"),
    (Fill(border=256), "border must be"),
    (Fill(normalisation=([0, 0, 0], [1, 0, 0])), "deviation"),
    (Fill(normalisation=([0, np.nan, 0], [1, 1, 1])), "finite mean"),
    (Fill(zeros(1, 4, 4, 3, dtype=np.int32)), "type must be"),
    (Fill(zeros(1, 4, 4, 3, scale=0)), "scale must be"),
    (Fill(zeros(1, 4, 4, 3, zero_point=128)), "zero point"),
    (Fill(zeros(1, 4, 4, 3, shape=(1, 4, 40, 3))), "tensor has too few bytes"),
    (Fill(zeros(1, 4, 4, 3, shape=(1, -4, -4, 3))), "from 1 to 2^28 elements"),
    (Fill(zeros(1, 4, 4, 3, shape=(1, 2**30, 2**30, 3))), "from 1 to 2^28 elements"),
    (Fill(zeros(1, 4, 4, 3, dtype=np.int16, offset=1)), "start on a multiple"),
    (Fill(zeros(1, 4, 4, 2)), "1 or 3 channels"),
    (Fill(zeros(2, 4, 4, 3)), "one picture"),
    (Fill(zeros(1, 48)), "one picture"),
    (Fill(zeros(1, 1, 8193, 1)), "input's width and height"),
    (Decode(classes=0), "number of classes"),
    (Decode(classes=3), "YOLOv8 head must be"),
    (Decode(classes=2**31 - 1, extra=2**31 - 1), "YOLOv8 head must be"),
    (Decode(classes=3, extra=-1), "extra fields must not"),
    (Decode(head=zeros(2, 6, 10)), "YOLOv8 head must be"),
    (Decode(head=zeros(1, 6, 10, shape=(1, 6, 11))), "too few bytes"),
    (Decode(threshold=25.0), "threshold must be"),
    (Decode(threshold=float("nan")), "threshold must be"),
    (Decode(room=0), "room for a candidate"),
    (Decode(crop=(0, 0, 0, 4)), "crop's width and height"),
    (Decode("yolov5"), "YOLOv5 head must be"),
    (Decode("split_yolov8", zeros(1, 4, 11)), "two heads"),
    (Decode("split_yolov8", zeros(1, 4, 10), zeros(1, 10, 2, scale=-1)), "scale must be"),
    (Decode("fomo"), "FOMO head must be"),
    (Decode("fomo", zeros(1, 12, 12, 1)), "FOMO head must be"),
]


def results_of(calls, folder, run):
    """For each call: its status, and two results."""
    (folder / "calls").write_bytes(b"".join(call.bytes() for call in calls) + words(0))
    done = run()
    assert done.returncode == 0, done.stderr
    with (folder / "results").open("rb") as results:
        return [[results.read(int.from_bytes(results.read(4), "little")) for _ in range(3)] for _ in calls]


def build(platform, folder):
    """Returns what runs the program."""
    warnings = ["-Wall", "-Wextra", "-Wconversion", "-Werror"]
    if platform == "host":
        compile_cpp(
            "clang", "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", SOURCE, "-o", folder / "a.out"
        )
        return lambda: subprocess.run(["./a.out"], cwd=folder, capture_output=True, text=True)
    compiler, level = platform.split()
    sources = [SOURCE, ROOT / "tests/kernels/heap.cpp"]
    subprocess.run([*cortex_m55.compiler(compiler, folder), level, *warnings, "-c", *sources], cwd=folder, check=True)
    cortex_m55.link(list(folder.glob("*.o")), folder / "a.elf", *cortex_m55.HOSTED)
    return lambda: cortex_m55.emulate(folder / "a.elf")


@pytest.mark.parametrize("platform", ["host", "g++ -O2", "clang -Os"])
def test_calls_give_what_numpy_does_or_name_their_fault(tmp_path, platform):
    run, calls = build(platform, tmp_path), good_calls()
    results = results_of(calls, tmp_path, run)
    for index, (call, (status, *given)) in enumerate(zip(calls, results, strict=True)):
        assert status == b"success", index
        call.verify(*given)
    for decoder in DECODERS:
        found = [
            given for call, (_, given, _) in zip(calls, results, strict=True) if getattr(call, "decoder", "") == decoder
        ]
        assert sum(map(bool, found)) > 0.7 * len(found), "the heads must hold something to find"

    results = results_of([call for call, _ in BAD_CALLS], tmp_path, run)
    for (call, cause), (status, given, _) in zip(BAD_CALLS, results, strict=True):
        assert cause in status.decode()
        assert given == (call.input.stored.tobytes() + GUARD if isinstance(call, Fill) else b"")
