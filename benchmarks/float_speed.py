"""Time float networks beside XNNPACK, or count their instructions on an emulated Cortex-M55 beside TFLite Micro's."""

import tempfile
from pathlib import Path

from common import SHARED
from cpu_speed import multiply_adds, parser, race
from instructions import measure

# The instructions and the arena bytes of TFLite Micro. docs/performance.md says how it was built.
TFLITE_MICRO = {
    "float_resnet8": (79_165_406, 201_760),
    "ds_cnn": (33_638_093, 70_640),
    "mobilenet": (72_245_843, 321_696),
    "autoencoder": (1_053_000, 4_528),
}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("folder", type=Path, help="that float_models.py has written")
    arguments.add_argument("models", nargs="*", default=list(TFLITE_MICRO))
    arguments.add_argument("--cortex-m55", action="store_true", help='its compiler is "g++" or "clang"')
    arguments.add_argument("--size", action="store_true", help="optimise the models for size on the Cortex-M55")
    args = arguments.parse_args()
    if args.cortex_m55:
        print("| model | instructions | of theirs | arena | of theirs |")
    else:
        print("| model | npuq, µs | XNNPACK, µs | times as fast | multiply-adds in a ns |")
    print("| --- |" + " --: |" * 4)
    for name in args.models:
        model = (SHARED / "coverage" if name == "float_resnet8" else args.folder) / name / "model.tflite"
        if args.cortex_m55:
            with tempfile.TemporaryDirectory() as folder:
                count, _, _, arena = measure(model, args.compiler, ["-O2"] + ["-DSMALL"] * args.size, Path(folder))
            their_count, their_arena = TFLITE_MICRO[name]
            figures = f"{count:,} | {count / their_count:.2f} | {arena:,} | {arena / their_arena:.2f}"
        else:
            result = race(model, model.with_name("input.bin").read_bytes(), args)
            rate = multiply_adds(model.read_bytes()) / result.ours / 1000
            figures = f"{result.ours:.1f} | {result.theirs:.1f} | {result.theirs / result.ours:.2f} | {rate:.0f}"
        print(f"| {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
