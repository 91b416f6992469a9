"""The simulator's time for one run of a model beside that of LiteRT with XNNPACK."""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

from ai_edge_litert.interpreter import Interpreter
from common import ROOT, model_path
from cpu_speed import best_times, litert


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="mobilenet_v2_224_i8")
    model = model_path(parser.parse_args().model)
    size = sum(
        int(detail["shape"].prod()) * detail["dtype"]().nbytes for detail in Interpreter(str(model)).get_input_details()
    )
    data = model.with_name("input.bin").read_bytes()[:size]
    theirs = best_times([litert(model.read_bytes(), data)], 20)[0]
    with tempfile.TemporaryDirectory() as name:
        inputs, outputs = Path(name) / "in", Path(name) / "out"

        def seconds(copies: int) -> float:
            inputs.write_bytes(data * copies)
            start = time.perf_counter()
            flags: list[str | Path] = ["--target", "ethos-u55-128", "--input", inputs, "--output", outputs]
            subprocess.run([ROOT / "build/examples/npuq-run", model, *flags], check=True)
            return time.perf_counter() - start

        # The difference leaves out compiling, and decoding the weights, which the first run does.
        once, often = (min(seconds(copies) for _ in range(3)) for copies in (1, 6))
    ours = (often - once) / 5
    print(f"simulator {1e3 * ours:.1f} ms, XNNPACK {1e3 * theirs:.2f} ms: {ours / theirs:.1f} times as long")


if __name__ == "__main__":
    main()
