"""The layout of include/npuq."""

import re

import cortex_m55
import pytest
from harness import COMPILERS, ROOT, compile_cpp, try_compile

LIBRARY = ROOT / "include/npuq"
HEADERS = sorted(path.relative_to(LIBRARY).as_posix() for path in LIBRARY.rglob("*.hpp"))

# What each folder may include, beside itself and all that those may.
BELOW = {
    "base": [],
    "quant": ["base"],
    "ir": ["quant"],
    "camera": ["ir"],
    "ops": ["ir"],
    "readers": ["ops"],
    "passes": ["ops"],
    "plan": ["ops"],
    "schedule": ["plan"],
    "backends": ["schedule"],
    "compiler": ["backends", "passes"],
    "vela": ["compiler", "readers"],
    "loader": ["backends", "readers"],
    "simulator": ["quant"],
    "front": ["vela"],
    "library": ["front"],
    "host": ["front", "simulator"],
}
SHARED_WITH_THE_SIMULATOR = {
    "backends/ethosu/hardware.hpp",
    "backends/ethosu/npus.hpp",
    "backends/ethosu/u55/registers.hpp",
    "backends/ethosu/u85/hardware.hpp",
    "backends/ethosu/u85/registers.hpp",
}


def included_by(header):
    return re.findall(r"#include <npuq/(.*?)>", (LIBRARY / header).read_text())


def reach(folder):
    return {folder}.union(*map(reach, BELOW[folder]))


def test_includes_point_one_way():
    wrong = [
        (header, other)
        for header in HEADERS
        if "/" in header
        for other in included_by(header)
        if other.split("/")[0] not in reach(header.split("/")[0])
        and not (header.startswith("simulator/") and other in SHARED_WITH_THE_SIMULATOR)
    ]
    assert wrong == []


def test_the_passes_and_the_scheduler_name_no_back_end():
    back_end = re.compile(r"backends/|ethosu|\bkernels::|simd::|opencl|\bu[568]5\b", re.IGNORECASE)
    neutral = [header for header in HEADERS if header.startswith(("passes/", "schedule/"))]
    assert len(neutral) > 10
    assert [header for header in neutral if back_end.search((LIBRARY / header).read_text())] == []


@pytest.mark.parametrize("part", range(4))
def test_every_header_compiles_alone(tmp_path, part):
    """A header that another includes before anything else is checked with that one."""
    texts = [(LIBRARY / header).read_text() for header in HEADERS]
    first = {found[1] for text in texts if (found := re.match(r"#pragma once\s+#include <npuq/(.*?)>", text))}
    for header in [header for header in HEADERS if header not in first][part::4]:
        (tmp_path / "one.cpp").write_text(f"#include <npuq/{header}>\n")
        cortex_m = cortex_m55.compiler("g++", tmp_path) if header.endswith(("/helium.hpp", "/dsp.hpp")) else []
        command = {
            "backends/cpu/simd/helium.hpp": cortex_m,
            "backends/cpu/simd/dsp.hpp": [*cortex_m, cortex_m55.CORTEX_M4],
            "backends/cpu/simd/neon.hpp": ["aarch64-linux-gnu-g++"],
        }.get(
            header, ["g++", "-march=icelake-client" if "avx" in header else "-w", "-DCL_HPP_TARGET_OPENCL_VERSION=300"]
        )
        compile_cpp(*command, "-I", ROOT / "tests/firmware", "-fsyntax-only", tmp_path / "one.cpp")


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("header", ["npuq.hpp", "simulator.hpp", "runtime.hpp"])
def test_an_older_language_gets_one_error(tmp_path, compiler, header):
    (tmp_path / "old.cpp").write_text(f"#include <npuq/{header}>\nnpuq::status s;\n")
    errors = try_compile(compiler, "-std=c++17", "-fsyntax-only", tmp_path / "old.cpp").stderr
    assert errors.count("error:") == 1
    assert "npuq needs C++20" in errors
