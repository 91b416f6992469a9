"""Writes .tflite files, and runs them on TFLite's reference kernels."""

from dataclasses import dataclass

import flatbuffers
import numpy as np
from tensorflow.lite.python import schema_py_generated as schema
from tensorflow.lite.python.interpreter import Interpreter, OpResolverType


@dataclass(eq=False)
class Tensor:
    index: int
    shape: tuple
    dtype: np.dtype
    scale: object
    zero: int


class Model:
    def __init__(self, parent=None):
        """With a parent, it is a further subgraph of that one's file."""
        self.graph = schema.SubGraphT()
        self.graph.tensors, self.graph.inputs, self.graph.outputs, self.graph.operators = [], [], [], []
        self.inputs, self.outputs, self.variables = [], [], 0
        if parent:
            self.root, self.names = parent.root, parent.names
        else:
            self.root, self.names = schema.ModelT(), []
            self.root.version, self.root.subgraphs = 3, []
            self.root.buffers, self.root.operatorCodes = [schema.BufferT()], []
        self.number = len(self.root.subgraphs)
        self.root.subgraphs.append(self.graph)

    def tensor(self, shape, dtype, scale=None, zero=0, data=None, axis=0):
        entry, dtype = schema.TensorT(), np.dtype(dtype)
        entry.shape, entry.name = [int(extent) for extent in shape], f"t{len(self.graph.tensors)}"
        entry.type = getattr(schema.TensorType, dtype.name.upper())
        if scale is not None:
            scale = np.float32(scale)
            entry.quantization = schema.QuantizationParametersT()
            entry.quantization.scale = np.atleast_1d(scale)
            entry.quantization.zeroPoint = np.broadcast_to(zero, np.size(scale)).astype(np.int64)
            entry.quantization.quantizedDimension = axis
        if data is not None:
            entry.buffer = len(self.root.buffers)
            self.root.buffers.append(schema.BufferT())
            self.root.buffers[-1].data = np.frombuffer(np.asarray(data, dtype).tobytes(), np.uint8)
        self.graph.tensors.append(entry)
        return Tensor(len(self.graph.tensors) - 1, tuple(entry.shape), dtype, scale, zero)

    def input(self, shape, dtype, scale=None, zero=0):
        self.inputs.append(self.tensor(shape, dtype, scale, zero))
        return self.inputs[-1]

    def constant(self, data, dtype=np.int32, scale=None, zero=0, axis=0):
        return self.tensor(np.shape(data), dtype, scale, zero, data, axis)

    def like(self, tensor, shape):
        return self.tensor(shape, tensor.dtype, tensor.scale, tensor.zero)

    def apply(self, name, inputs, outputs, options=None, version=1, custom=None, **fields):
        """Add an operator, whose results become the model's outputs. Returns `outputs`, a tensor or a list."""
        code, operator = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        code.deprecatedBuiltinCode, code.version = min(code.builtinCode, 127), version
        if code.builtinCode == schema.BuiltinOperator.CUSTOM:
            code.customCode, operator.customOptions = name, custom and list(custom)
        self.outputs = outputs if isinstance(outputs, list) else [outputs]
        operator.opcodeIndex = len(self.root.operatorCodes)
        operator.inputs = [-1 if tensor is None else tensor.index for tensor in inputs]
        operator.outputs = [tensor.index for tensor in self.outputs]
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            operator.builtinOptions = getattr(schema, f"{options}OptionsT")()
            for field, value in fields.items():
                assert hasattr(operator.builtinOptions, field), field
                setattr(operator.builtinOptions, field, value)
        self.names.append(name)
        self.root.operatorCodes.append(code)
        self.graph.operators.append(operator)
        return outputs

    def handle(self):
        """A handle of the model's one resource variable."""
        return self.apply("VAR_HANDLE", [], self.resource(), "VarHandle", container="", sharedName="state")

    def resource(self):
        tensor = self.tensor((), np.int32)
        self.graph.tensors[-1].type = schema.TensorType.RESOURCE
        return tensor

    def variable(self, like, first_value):
        """Add the model's one resource variable, with a subgraph that gives it its first value. Returns its handle."""
        once = Model(self)
        once.apply(
            "ASSIGN_VARIABLE", [once.handle(), once.constant(first_value, like.dtype, like.scale, like.zero)], []
        )
        self.variables = 1
        self.apply("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=once.finish([]))
        return self.handle()

    def subgraph(self, arguments):
        """A subgraph with an input like each of `arguments`."""
        inner = Model(self)
        inner.inputs = [inner.like(tensor, tensor.shape) for tensor in arguments]
        return inner

    def finish(self, outputs):
        """Returns the number of the subgraph."""
        self.graph.inputs = [tensor.index for tensor in self.inputs]
        self.graph.outputs = [tensor.index for tensor in outputs]
        return self.number

    def loop(self, arguments, condition, body):
        """`condition` and `body` are the numbers of subgraphs."""
        outputs = [self.like(tensor, tensor.shape) for tensor in arguments]
        return self.apply("WHILE", arguments, outputs, "While", condSubgraphIndex=condition, bodySubgraphIndex=body)

    def branch(self, condition, arguments, results, then, otherwise):
        """Its outputs are like `results`."""
        outputs = [self.like(tensor, tensor.shape) for tensor in results]
        return self.apply(
            "IF", [condition, *arguments], outputs, "If", thenSubgraphIndex=then, elseSubgraphIndex=otherwise
        )

    def below(self, arguments, end):
        """The number of a subgraph that says whether the first argument is below a constant."""
        test = self.subgraph(arguments)
        counter = test.inputs[0]
        return test.finish([test.apply("LESS", [counter, test.constant(end)], test.tensor((), np.bool_), "Less")])

    def successor(self, counter):
        return self.apply("ADD", [counter, self.constant(1)], self.like(counter, ()), "Add")

    def bytes(self):
        self.finish(self.outputs)
        return pack(self.root)


def pack(root):
    builder = flatbuffers.Builder()
    builder.Finish(root.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def unpack(data):
    return schema.ModelT.InitFromPackedBuf(data, 0)


def reference(model, runs, kernels=OpResolverType.BUILTIN_REF):
    """The output arrays of each run, where a run is a list of input arrays."""
    # Unless it keeps every tensor, the interpreter can overwrite one that is reshaped twice and still needed.
    interpreter = Interpreter(
        model_content=model,
        experimental_op_resolver_type=kernels,
        experimental_preserve_all_tensors=True,
    )
    interpreter.allocate_tensors()
    results = []
    for arrays in runs:
        for detail, array in zip(interpreter.get_input_details(), arrays, strict=True):
            interpreter.set_tensor(detail["index"], array)
        interpreter.invoke()
        results.append([interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()])
    return results


def flatten(runs):
    return b"".join(array.tobytes() for arrays in runs for array in arrays)
