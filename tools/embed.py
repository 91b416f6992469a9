#!/usr/bin/env python3
"""Write a file as a C++ string literal, for compilers that lack #embed:  embed.py MODEL OUTPUT"""

import sys
from pathlib import Path

LINE_BYTES = 64


def literal(data: bytes) -> str:
    lines = (data[start : start + LINE_BYTES] for start in range(0, len(data), LINE_BYTES))
    return "".join('"\\x' + line.hex(" ").replace(" ", "\\x") + '"\n' for line in lines) or '""\n'


if __name__ == "__main__":
    source, target = sys.argv[1:]
    Path(target).write_text(literal(Path(source).read_bytes()))
