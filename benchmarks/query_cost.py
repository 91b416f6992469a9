"""The compiler's time for a file of 100 different `supported<>` checks, in yardsticks."""

import tempfile
from pathlib import Path

from common import SHARED, compile_cpp

OPERATORS = ["add", "sub", "mul", "maximum", "minimum"]


def main() -> None:
    lines = ["#include <npuq/npuq.hpp>", "using namespace npuq;"]
    for i in range(100):
        lines.append(f"using T{i} = tensor<qint8<{i + 1}.0f / 256, -3>, 1, 8, 8, {i + 1}>;")
        lines.append(f"static_assert(supported<ethos_u55<128>, op::{OPERATORS[i % 5]}{{}}, T{i}(T{i}, T{i})>);")
    with tempfile.TemporaryDirectory() as name:
        source, output = Path(name) / "queries.cpp", Path(name) / "unit.o"
        source.write_text("\n".join(lines))

        def seconds(compiler: str, file: Path) -> float:
            return min(compile_cpp(compiler, "-O1", "-c", file, "-o", output).seconds for _ in range(3))

        yardstick = seconds("g++", SHARED / "acceptance/yardstick.cpp")
        for compiler in ("g++", "clang++-19"):
            print(f"{compiler}: {seconds(compiler, source) / yardstick:.2f} yardsticks")


if __name__ == "__main__":
    main()
