#!/usr/bin/env python3
"""Meson's twin of npuq_add_model. It fills in the templates of a model's library; the C++ compiler does the rest."""

import argparse
import re
import sys
from pathlib import Path

TEMPLATES = Path(__file__).resolve().parent.parent / "include/npuq/library"


def fill(template: str, output: Path, name: str, **values: str) -> None:
    """A file that stays the same is not touched, so that nothing is compiled again for it."""
    if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
        sys.exit(f'npuq-add-model: the name of the model must be an identifier of C, but it is "{name}"')
    values |= {"name": name, "NAME": name.upper()}
    text = re.sub(r"@(\w+)@", lambda found: values[found[1]], (TEMPLATES / template).read_text())
    if not output.exists() or output.read_text() != text:
        output.write_text(text)


def quoted(word: str) -> str:
    return '"' + re.sub(r'[\\"]', r"\\\g<0>", word) + '"'


def write_sources(model: Path, source: Path, simulator: Path, words: list[str]) -> None:
    given = "".join(
        f"#define NPUQ_GIVEN_{key} {quoted(value)}\n#define NPUQ_GIVEN_{key}_IS_{re.sub('[^A-Za-z0-9]', '_', value)}\n"
        for key, value in zip(words, words[1:], strict=False)
        if re.fullmatch("[A-Z_]+", key)
    )
    listed = ", ".join(map(quoted, words))
    digits = model.read_bytes().hex(" ")
    literal = '"' + (digits and " " + digits).replace(" ", "\\x") + '"'
    fill("model.cpp.in", source, source.stem, given=given, words=listed, literal=literal)
    fill("simulator.cpp.in", simulator, source.stem, given=given, words=listed)


def write_headers(objects: list[Path], header: Path, typed_header: Path) -> None:
    """include/npuq/library/description.hpp has the form of the constants in an object file."""
    lines = {line for file in objects for line in re.findall(rb"\nnpuq constants:(.*)(?=\n)", file.read_bytes())}
    if len(lines) != 1:  # the weights of a model could spell another
        sys.exit(f"npuq-add-model: {objects[0]} must describe one model, but it describes {len(lines)}")
    constants = lines.pop().decode().replace("|", "\n")
    fill("model.h.in", header, header.stem, constants=constants, types=(TEMPLATES / "types.h").read_text())
    fill("model.hpp.in", typed_header, header.stem)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    steps = parser.add_subparsers(required=True, dest="step")
    sources = steps.add_parser("sources", help="write NAME.cpp and NAME_simulator.cpp")
    headers = steps.add_parser("headers", help="write NAME.h and NAME.hpp, once those are compiled")
    for argument in ("model", "source", "simulator"):
        sources.add_argument(argument, type=Path)
    sources.add_argument("words", nargs=argparse.REMAINDER, help="TARGET and the other options of npuq_add_model")
    headers.add_argument("objects", type=Path, nargs="+")
    for argument in ("header", "typed_header"):
        headers.add_argument(argument, type=Path)
    args = parser.parse_args()
    if args.step == "sources":
        write_sources(args.model, args.source, args.simulator, args.words)
    else:
        write_headers(args.objects, args.header, args.typed_header)


if __name__ == "__main__":
    main()
