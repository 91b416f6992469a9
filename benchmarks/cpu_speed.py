"""Time static models for the CPU beside LiteRT with XNNPACK, one thread each, in alternating rounds."""

import argparse
import ctypes
import math
import statistics
import tempfile
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import flatbuffers
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from common import ROOT, SHARED, TINY, compile_cpp, embed, model_path

Timer = Callable[[int], float]


def litert(model: bytes, data: bytes) -> Timer:
    interpreter = Interpreter(model_content=model, num_threads=1)
    interpreter.allocate_tensors()
    for detail in interpreter.get_input_details():
        view = interpreter.tensor(detail["index"])().reshape(-1).view("uint8")
        view[:], data = memoryview(data)[: view.size], data[view.size :]
        del view  # LiteRT refuses to run while a view of its memory exists
    return timeit.Timer(interpreter.invoke).timeit


def outside_xnnpack(model: bytes) -> list[str]:
    """The kinds of operator on the way to the outputs that LiteRT runs with its own kernels."""
    interpreter = Interpreter(model_content=model, num_threads=1)
    interpreter.allocate_tensors()
    # The delegate's nodes come last, and so take the place of the operators that they run.
    producers = {tensor: node for node in interpreter._get_ops_details() for tensor in node["outputs"]}
    tensors, names = [detail["index"] for detail in interpreter.get_output_details()], set()
    while tensors:
        if node := producers.pop(tensors.pop(), None):
            names.add(node["op_name"])
            tensors.extend(node["inputs"])
    return sorted(names - {"DELEGATE"})


def empty_model() -> bytes:
    """A model whose input is its output. Its time is what calling LiteRT from Python costs."""
    tensor, graph, model = schema.TensorT(), schema.SubGraphT(), schema.ModelT()
    tensor.shape = [1]
    graph.tensors, graph.inputs, graph.outputs, graph.operators = [tensor], [0], [0], []
    model.version, model.subgraphs, model.buffers, model.operatorCodes = 3, [graph], [schema.BufferT()], []
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def multiply_adds(model: bytes) -> int:
    """Of the convolutions and dense layers, as the file has them."""
    root, kinds, total = schema.ModelT.InitFromPackedBuf(model, 0), schema.BuiltinOperator, 0
    graph = root.subgraphs[0]
    for operator in graph.operators:
        code = root.operatorCodes[operator.opcodeIndex]
        if max(code.builtinCode, code.deprecatedBuiltinCode) in (
            kinds.CONV_2D,
            kinds.DEPTHWISE_CONV_2D,
            kinds.FULLY_CONNECTED,
        ):
            weights, output = (
                graph.tensors[index].shape.tolist() for index in (operator.inputs[1], operator.outputs[0])
            )
            total += math.prod(weights) * math.prod(output[:-1])
    return total


def best_times(timers: list[Timer], rounds: int, seconds: float = 0.01) -> list[float]:
    counts = [max(1, int(seconds / (timer(3) / 3))) for timer in timers]
    times = [[timer(count) / count for timer, count in zip(timers, counts, strict=True)] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


@dataclass
class Race:
    ours: float  # µs
    theirs: float
    peak: float  # multiply-adds in a µs
    build_seconds: float
    exact: bool  # the first run gave the expected bytes


def race(model: Path, data: bytes, args: argparse.Namespace, *flags: str, expected: bytes = b"") -> Race:
    """Raises an error, before it builds anything, if LiteRT cannot run the model."""
    peers = [litert(model.read_bytes(), data), litert(empty_model(), bytes(4))]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"{model.parent.name}{id(peers)}.so"
        common = [
            "-O2",
            f"-march={args.march}",
            "-shared",
            "-fPIC",
            "-fvisibility-inlines-hidden",
            embed(model, Path(folder)),
        ]
        cost = compile_cpp(args.compiler, *common, *flags, ROOT / "benchmarks/static_library.cpp", "-o", path)
        library = ctypes.CDLL(str(path))
    library.multiply_flat_out.restype = ctypes.c_double
    library.has_outputs.restype = ctypes.c_bool
    library.fill_inputs(data)
    library.run_model(data, 1)
    exact = library.has_outputs(expected, ctypes.c_size_t(len(expected)))
    own: list[Timer] = [
        lambda count: timeit.timeit(lambda: library.run_model(data, count), number=1),
        lambda count: timeit.timeit(lambda: library.multiply_flat_out(1000 * count), number=1),
    ]
    times = best_times(own + peers, args.rounds, args.round_ms / 1000)
    ours, flat_out, theirs, overhead = (1e6 * seconds for seconds in times)
    return Race(ours, theirs - overhead, library.multiply_flat_out(1000) / flat_out, cost.seconds, exact)


def parser(description: str | None) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    result.add_argument("--compiler", default="g++")
    result.add_argument("--march", default="native")
    result.add_argument("--rounds", type=int, default=20)
    result.add_argument("--round-ms", type=float, default=10, help="short rounds suit a busy machine")
    return result


def summary(ratios: list[float]) -> str:
    usual = [ratio for ratio in ratios if ratio <= 2 * statistics.median(ratios)]
    return (
        f"{statistics.geometric_mean(ratios):.2f} in the geometric mean of {len(ratios)}, and "
        f"{statistics.geometric_mean(usual):.2f} in that of the {len(usual)} that are at most twice the median."
    )


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("models", nargs="*", default=TINY, help='names, or "all"')
    args = arguments.parse_args()
    columns = "model | npuq, µs | XNNPACK, µs | times as fast | share of the peak | build, s | outside XNNPACK"
    print(f"| {columns} |\n| --- |{' --: |' * 5} --- |")
    ratios, delegated, inexact = [], [], []
    for name in sorted(path.name for path in (SHARED / "models").iterdir()) if args.models == ["all"] else args.models:
        model = model_path(name)
        data, expected = (model.with_name(file).read_bytes() for file in ("input.bin", "expected.bin"))
        try:
            result = race(model, data, args, expected=expected)
        except (RuntimeError, ValueError):
            print(f"| {name} | | refused | | | | |")
            continue
        ratios.append(result.theirs / result.ours)
        if not (outside := outside_xnnpack(model.read_bytes())):
            delegated.append(ratios[-1])
        if not result.exact:
            inexact.append(name)
        share = multiply_adds(model.read_bytes()) / result.ours / result.peak
        times = f"{result.ours:,.1f} | {result.theirs:,.1f} | {ratios[-1]:.2f}"
        print(f"| {name} | {times} | {share:.0%} | {result.build_seconds:.0f} | {', '.join(outside)} |", flush=True)
    print(f"\nAll models: {summary(ratios)}")
    if delegated:
        print(f"Those that XNNPACK runs whole: {summary(delegated)}")
    print(f"Outputs that differ from the expected bytes: {', '.join(inexact) or 'none'}.")
    print(f"The peak is {result.peak / 1000:.0f} billion multiply-adds in a second.")


if __name__ == "__main__":
    main()
