"""Compares the NPUs with the CPU on random graphs whose scales lie far outside the usual range, where TFLite's own
kernels often overflow, or whose zero points no converter gives:  extreme_scales.py FIRST_SEED COUNT [LAYER]"""

import numpy as np
from harness import NPUS, U85S, run
from random_models import Generator, main
from tflite_model import flatten, pack, schema, unpack


def with_extreme_scales(g, model):
    """Multiplies each distinct scale by a factor of its own, so that equal scales stay equal. Biases follow."""
    root, factors = unpack(bytearray(model)), {}
    graph = root.subgraphs[0]
    scaled = [t for t in graph.tensors if t.quantization and t.quantization.scale is not None]
    for tensor in scaled:
        drawn = 2 ** g.rng.uniform(-20, 20) if g.chance(0.5) else 1
        factor = factors.setdefault(float(tensor.quantization.scale[0]), drawn)
        tensor.quantization.scale = (tensor.quantization.scale * factor).astype(np.float32)
    for operator in graph.operators:
        tensors = [graph.tensors[t] for t in operator.inputs if t >= 0 and graph.tensors[t] in scaled]
        if len(tensors) == 3 and tensors[2].type in (schema.TensorType.INT32, schema.TensorType.INT64):
            tensors[2].quantization.scale = tensors[0].quantization.scale * tensors[1].quantization.scale
    return pack(root)


def with_any_zero_points(g, model):
    """Gives zero points to int16 data too, and different ones to the two sides of an operator that only moves data."""
    root, drawn, shared = unpack(bytearray(model)), {}, g.chance(0.5)
    types = {schema.TensorType.INT8: np.int8, schema.TensorType.UINT8: np.uint8, schema.TensorType.INT16: np.int16}
    for tensor in root.subgraphs[0].tensors:
        scaling, is_constant = tensor.quantization, root.buffers[tensor.buffer].data is not None
        if tensor.type in types and scaling and scaling.scale is not None and not is_constant and g.chance(0.8):
            limits = np.iinfo(types[tensor.type])
            zero_point = g.pick(limits.min, limits.max, g.between(limits.min, limits.max), g.between(0, 127))
            scaling.zeroPoint = [drawn.setdefault(tensor.type, zero_point) if shared else zero_point]
    return pack(root)


def near_zero(g, tensor):
    """With a coarse scale, only the values around the zero point do not saturate."""
    if tensor.dtype not in (np.int8, np.uint8, np.int16) or not tensor.scale:
        return g.values(tensor.shape, tensor.dtype)
    limits = np.iinfo(tensor.dtype)
    return np.clip(tensor.zero + g.rng.integers(-3, 4, tensor.shape), limits.min, limits.max).astype(tensor.dtype)


def compare(seed, only=None):
    g = Generator(seed)
    built = g.build(only, layers=g.between(1, 2))
    model = g.pick(with_extreme_scales, with_any_zero_points)(g, built.bytes())
    data = flatten([[g.values(t.shape, t.dtype) for t in built.inputs], [near_zero(g, t) for t in built.inputs]])
    on_cpu, faults = run(model, data=data), []
    if on_cpu.status not in (0, 1):
        return [f"seed {seed}: exit {on_cpu.status}"]
    for target in (g.pick(*NPUS), g.pick(*U85S)) if on_cpu.status == 0 else ():
        result = run(model, "--target", target, "--allow-cpu", data=data)
        if result.output != on_cpu.output:
            layers = " ".join(layer["type"] for layer in on_cpu.figures["layers"])
            faults.append(f"seed {seed} ({layers}), {target}: {result.error.strip() or 'differs from the CPU'}")
    return faults


if __name__ == "__main__":
    main(compare)
