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


def race(model: Path, data: bytes, args: argparse.Namespace, *flags: str) -> Race:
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
    library.fill_inputs(data)
    own: list[Timer] = [
        lambda count: timeit.timeit(lambda: library.run_model(data, count), number=1),
        lambda count: timeit.timeit(lambda: library.multiply_flat_out(1000 * count), number=1),
    ]
    times = best_times(own + peers, args.rounds, args.round_ms / 1000)
    ours, flat_out, theirs, overhead = (1e6 * seconds for seconds in times)
    return Race(ours, theirs - overhead, library.multiply_flat_out(1000) / flat_out, cost.seconds)


def parser(description: str | None) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    result.add_argument("--compiler", default="g++")
    result.add_argument("--march", default="native")
    result.add_argument("--rounds", type=int, default=20)
    result.add_argument("--round-ms", type=float, default=10, help="short rounds suit a busy machine")
    return result


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("models", nargs="*", default=TINY, help='names, or "all"')
    args = arguments.parse_args()
    print("| model | npuq, µs | XNNPACK, µs | times as fast | share of the peak | build, s |\n| --- |" + " --: |" * 5)
    ratios = []
    for name in sorted(path.name for path in (SHARED / "models").iterdir()) if args.models == ["all"] else args.models:
        model = model_path(name)
        try:
            result = race(model, model.with_name("input.bin").read_bytes(), args)
        except (RuntimeError, ValueError):
            print(f"| {name} | | refused | | | |")
            continue
        ratios.append(result.theirs / result.ours)
        share = multiply_adds(model.read_bytes()) / result.ours / result.peak
        times = f"{result.ours:,.1f} | {result.theirs:,.1f} | {ratios[-1]:.2f}"
        print(f"| {name} | {times} | {share:.0%} | {result.build_seconds:.0f} |", flush=True)
    print(f"| geometric mean | | | {statistics.geometric_mean(ratios):.2f} | | |")
    print(f"\nThe peak is {result.peak / 1000:.0f} billion multiply-adds in a second.")


if __name__ == "__main__":
    main()
