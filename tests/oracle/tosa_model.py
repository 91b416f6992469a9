"""Writes .tosa files, and runs them on TOSA's reference model."""

import os
import sys
from dataclasses import dataclass

import numpy as np
import tosa_serializer as ts

# The reference model must keep its own Eigen. With TensorFlow's, which aligns differently, it corrupts the heap.
usual_flags = sys.getdlopenflags()
sys.setdlopenflags(usual_flags | os.RTLD_DEEPBIND)
import tosa_reference_model  # noqa: E402

sys.setdlopenflags(usual_flags)

BOOL, INT8, INT16, INT32, INT48 = (getattr(ts.DType, name) for name in ("BOOL", "INT8", "INT16", "INT32", "INT48"))
STORAGE = {BOOL: np.bool_, INT8: np.int8, INT16: np.int16, INT32: np.int32, INT48: np.int64, ts.DType.FP32: np.float32}
PROPAGATE = ts.NanPropagationMode.PROPAGATE
SINGLE, DOUBLE = ts.RoundingMode.SINGLE_ROUND, ts.RoundingMode.DOUBLE_ROUND
ATTRIBUTES = {name.lower(): name for name in dir(ts.TosaSerializerAttribute)}


@dataclass(eq=False)
class Tensor:
    name: str
    shape: tuple
    dtype: object
    entry: object = None


class Model:
    def __init__(self, major=1, minor=0):
        self.file = ts.TosaSerializer("", targetMajor=major, targetMinor=minor, targetDraft=False)
        self.inputs, self.names = [], []

    def tensor(self, shape, dtype):
        shape = tuple(int(extent) for extent in shape)
        entry = self.file.addIntermediate(list(shape), dtype)
        return Tensor(entry.name, shape, dtype, entry)

    def input(self, shape, dtype):
        self.inputs.append(self.tensor(shape, dtype))
        self.file.addInputTensor(self.inputs[-1].entry)
        return self.inputs[-1]

    def constant(self, values, dtype):
        values = np.asarray(values, STORAGE[dtype])
        return Tensor(self.file.addConst(list(values.shape), dtype, values.reshape(-1)).name, values.shape, dtype)

    def shape(self, values):
        entry = self.file.addConst([len(values)], ts.DType.SHAPE, np.asarray(values, np.int64))
        return Tensor(entry.name, (len(values),), ts.DType.SHAPE)

    def apply(self, name, inputs, shape, dtype, *attributes):
        """Add an operator, and return its output."""
        attribute, output = ts.TosaSerializerAttribute(), self.tensor(shape, dtype)
        getattr(attribute, ATTRIBUTES[name.replace("_", "").lower() + "attribute"])(*attributes)
        self.file.addOperator(getattr(ts.Op, name), [t.name for t in inputs], [output.name], attribute)
        self.names.append(name)
        return output

    def rescale(self, x, dtype, values, shifts, zeros=(0, 0), mode=SINGLE, scale32=True, unsigned=(False, False)):
        """`values` and `shifts` are lists with one entry, or one for each channel."""
        factors = [self.constant(values, INT32 if scale32 else INT16), self.constant(shifts, INT8)]
        offsets = [self.constant([zeros[0]], x.dtype), self.constant([zeros[1]], dtype)]
        return self.apply("RESCALE", [x, *factors, *offsets], x.shape, dtype, scale32, mode, len(values) > 1, *unsigned)

    def reshape(self, x, shape):
        return self.apply("RESHAPE", [x, self.shape(shape)], shape, x.dtype)

    def bytes(self, outputs):
        for tensor in outputs:
            self.file.addOutputTensor(tensor.entry)
        return bytes(self.file.serialize())


def reference(data, runs):
    """The output arrays of each run, or None if TOSA leaves one open, as it does where a sum overflows."""
    results = []
    for arrays in runs:
        outputs, status = tosa_reference_model.run(data, arrays)
        if status == tosa_reference_model.GraphStatus.TOSA_UNPREDICTABLE:
            return None
        if status != tosa_reference_model.GraphStatus.TOSA_VALID:
            raise ValueError("the graph is not valid")
        results.append(outputs)
    return results
