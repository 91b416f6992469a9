"""Random graphs of the operators that `loaded_model` runs on the CPU, as files with a memory plan."""

import math

import flatbuffers
import numpy as np
import random_moves as moves
from flatbuffers import flexbuffers
from generator import Generator
from tflite_model import schema, unpack

QUANTIZED = (np.int8, np.uint8, np.int16)
BYTES = {
    getattr(schema.TensorType, name.upper()): np.dtype(name).itemsize for name in ("int16", "int32", "int64", "float32")
}


class AlignedBuilder(flatbuffers.Builder):
    """Starts every array on a multiple of 16 bytes, as the NPU needs."""

    def CreateNumpyVector(self, values):
        self.Prep(16, values.nbytes)
        return super().CreateNumpyVector(values)


def pack_aligned(root):
    builder = AlignedBuilder()
    builder.Finish(root.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def with_plan(model, change=lambda offsets: None):
    """The file with a plan that puts the tensors one after another. Like Vela's, it leaves out those of rank 0."""
    root, offsets, end = unpack(model), [], 0
    for tensor in root.subgraphs[0].tensors:
        planned = tensor.buffer == 0 and tensor.shape is not None and len(tensor.shape) > 0
        offsets.append(end if planned else -1)
        end += -(-math.prod(tensor.shape) * BYTES.get(tensor.type, 1) // 16) * 16 if planned else 0
    change(offsets)
    buffer, entry = schema.BufferT(), schema.MetadataT()
    buffer.data = np.array([0, 1, len(offsets), *offsets], np.int32).view(np.uint8)
    entry.name, entry.buffer = "OfflineMemoryAllocation", len(root.buffers)
    root.buffers.append(buffer)
    root.metadata = [entry]
    return pack_aligned(root)


def convert(g, x):
    m, dtype = g.model, g.pick(*QUANTIZED)
    if x.dtype == np.float32 and g.chance(0.7):
        return m.apply("QUANTIZE", [x], g.result(x.shape, dtype, g.scale()))
    if not g.quantized(x) or g.chance(0.3):
        others = [np.int32, np.int64, np.float32, np.bool_] + ([] if x.dtype == np.float32 else [np.uint8])
        return m.apply("CAST", [x], m.tensor(x.shape, g.pick(*others)))
    if g.chance(0.2):
        wide = m.apply("QUANTIZE", [x], m.tensor(x.shape, np.int32, x.scale / 7, 5))
        return m.apply("QUANTIZE", [wide], g.result(x.shape, dtype, x.scale * 2))
    if g.chance(0.5):
        return m.apply("DEQUANTIZE", [x], m.tensor(x.shape, np.float32))
    return m.apply("QUANTIZE", [x], g.result(x.shape, dtype, x.scale * g.rng.uniform(0.3, 3)))


def per_channel(g, x):
    """Gives floats a scale for each index of one axis, and takes it away again."""
    if x.dtype != np.float32 or not x.shape:
        return None
    m, axis = g.model, g.between(0, len(x.shape) - 1)
    scales, zeros = g.rng.uniform(0.01, 0.2, x.shape[axis]), g.rng.integers(-20, 20, x.shape[axis])
    stored = m.apply("QUANTIZE", [x], m.tensor(x.shape, np.int8, scales, zeros, axis=axis))
    return m.apply("DEQUANTIZE", [stored], m.like(x, x.shape))


def join_unequal_scales(g, x):
    if not g.quantized(x) or not x.shape:
        return None
    other = g.model.input(x.shape, x.dtype, x.scale * g.rng.uniform(0.3, 3), g.zero(x.dtype))
    joined = g.result((*x.shape[:-1], 2 * x.shape[-1]), x.dtype, x.scale * g.rng.uniform(0.3, 3))
    return g.model.apply("CONCATENATION", [x, other], joined, "Concatenation", axis=-1)


def detect(g, boxes, scores):
    """Adds a detector, whose outputs have no shapes, as converters write them."""
    m, (_, anchors, columns) = g.model, scores.shape
    options = {"max_detections": 7, "max_classes_per_detection": 1, "num_classes": columns - 1}
    options |= {"use_regular_nms": g.chance(0.5), "nms_score_threshold": 0.1, "nms_iou_threshold": 0.4}
    options |= {"y_scale": 10.0, "x_scale": 10.0, "h_scale": 5.0, "w_scale": 5.0}
    inputs = [boxes, scores, m.constant(g.rng.uniform(0.1, 0.8, (anchors, 4)), np.float32)]
    outputs = [m.tensor((), np.float32) for _ in range(4)]
    return m.apply("TFLite_Detection_PostProcess", inputs, outputs, custom=flexbuffers.Dumps(options))


LAYERS = [moves.reshape, moves.squeeze_or_expand, moves.plain_slice, moves.strided_slice, moves.split, moves.join]
LAYERS += [moves.pad, moves.reorder, moves.blocks, moves.gather, convert, convert, per_channel, join_unequal_scales]


def cpu_graph(seed):
    """A generator whose model is finished."""
    g = Generator(seed)
    m, dtype = g.model, g.pick(*QUANTIZED, np.float32)
    scaling = () if dtype == np.float32 else (g.scale(), g.zero(dtype))
    if seed % 16 == 0:
        detect(g, m.input((1, 30, 4), dtype, *scaling), m.input((1, 30, 4), dtype, *scaling))
        return g
    g.made.append(m.input([g.between(1, 6) for _ in range(g.pick(4, 4, g.between(1, 5)))], dtype, *scaling))
    while len(m.names) < 1 + seed % 3:
        if out := g.pick(*LAYERS)(g, g.made[-1]):
            g.made.append(out)
    m.outputs = g.made[1:]
    return g
