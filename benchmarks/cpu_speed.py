"""Time static models for the CPU beside LiteRT with XNNPACK, one thread each, in alternating rounds."""

import argparse
import ctypes
import statistics
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import flatbuffers
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from common import ROOT, TINY, compile_cpp, embed, model_path

Timer = Callable[[int], float]


def litert(model: bytes, data: bytes) -> Timer:
    interpreter = Interpreter(model_content=model, num_threads=1)
    interpreter.allocate_tensors()
    first = interpreter.tensor(interpreter.get_input_details()[0]["index"])().reshape(-1).view("uint8")
    first[:] = memoryview(data)[: first.size]
    del first  # LiteRT refuses to run while a view of its memory exists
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


def npuq(library: Path, data: bytes) -> Timer:
    run_model = ctypes.CDLL(str(library)).run_model
    return lambda count: timeit.timeit(lambda: run_model(data, count), number=1)


def best_times(timers: list[Timer], rounds: int) -> list[float]:
    counts = [max(1, int(0.01 / (timer(3) / 3))) for timer in timers]
    times = [[timer(count) / count for timer, count in zip(timers, counts, strict=True)] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=TINY)
    parser.add_argument("--compiler", default="g++")
    parser.add_argument("--march", default="native")
    parser.add_argument("--rounds", type=int, default=40)
    args = parser.parse_args()
    print("| model | npuq, µs | XNNPACK, µs | times as fast | build, s |\n| --- | --: | --: | --: | --: |")
    ratios = []
    for name in args.models:
        model = model_path(name)
        data = model.with_name("input.bin").read_bytes()
        with tempfile.TemporaryDirectory() as folder:
            library = Path(folder) / f"{name}.so"
            flags = ["-O2", f"-march={args.march}", "-shared", "-fPIC", embed(model, Path(folder))]
            cost = compile_cpp(args.compiler, *flags, ROOT / "benchmarks/static_library.cpp", "-o", library)
            timers = [npuq(library, data), litert(model.read_bytes(), data), litert(empty_model(), bytes(4))]
            ours, theirs, overhead = (1e6 * seconds for seconds in best_times(timers, args.rounds))
        ratios.append((theirs - overhead) / ours)
        print(f"| {name} | {ours:.1f} | {theirs - overhead:.1f} | {ratios[-1]:.2f} | {cost.seconds:.1f} |", flush=True)
    print(f"| geometric mean | | | {statistics.geometric_mean(ratios):.2f} | |")


if __name__ == "__main__":
    main()
