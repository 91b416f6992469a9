#!/usr/bin/env python3
"""Plant faults in a copy of the tree, one at a time, and see whether the tests notice:  plant_faults.py [NUMBER...]

One build holds all faults, and the environment turns one on. So they act in npuq-run and in the unit tests, and not
during constant evaluation. Run it with the Python of build/venv.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
COPY = ROOT.with_name(ROOT.name + "-faults")
SWITCH = """#include <cstdlib>
inline const int planted_fault = std::getenv("FAULT") ? std::atoi(std::getenv("FAULT")) : -1;
constexpr bool planted(int number) { return !__builtin_is_constant_evaluated() && planted_fault == number; }
"""

# For each header, expressions and what becomes of them.
FAULTS = {
    "quant/multiplier.hpp": [
        ("(1 << 21)", "0"),
        ("m.value + 0x8000", "m.value"),
        ("-shift_half_up(-x, shift)", "shift_half_up(x, shift)"),
        ("i64{a} * b + (1 << 30)", "i64{a} * b"),
        ("shift_half_up(x * m.value, m.shift)", "shift_half_away(x * m.value, m.shift)"),
    ],
    "backends/cpu/requantize.hpp": [
        ("(known_ == factors::any ? high & -down_ : high) >> 31", "vector{}"),
        ("Once ? 0 : 1 << 30", "0"),
        ("range.low >= zero_point", "range.low >= zero_point - 1"),
    ],
    "ops/integer/convolution.hpp": [("precision == product::in_float", "false")],
    "backends/ethosu/rules.hpp": [
        ("part.axis.before > limit.high", "part.axis.before > limit.high + 1"),
        ("part.axis.after() > limit.high + 1", "part.axis.after() > limit.high + 2"),
        ("limit.contains(height)", "limit.contains(height - 1) || height == 1"),
        ('unless(limit.contains(area), "it covers ", area)', 'unless(true, "it covers ", area)'),
        ("limit.contains(deepest)", "limit.contains(deepest + 1)"),
        ("limit.contains(parts)", "true"),
        ("c.input().type != element_type::int16 || limit.contains(area)", "true"),
        ("total > limit.high", "total > 2 * limit.high"),
    ],
    "backends/ethosu/dependencies.hpp": [
        ("bytes.low <= other.bytes.high", "bytes.low + 16 <= other.bytes.high"),
        ("reads(other.ofm)", "false"),
        ("other.reads(ofm)", "false"),
        ("ofm.meets(other.ofm)", "false"),
        ("uses_luts && other.writes_luts", "false"),
        ("other.uses_luts || other.writes_luts", "false"),
        ("range.meets(weights)", "false"),
        ("at.height * next.rows.stride + tall", "at.height * next.rows.stride + tall - 2"),
    ],
    "backends/ethosu/u55/emitter.hpp": [("npu_.tables_share_banks() && previous_->lut.exists()", "false")],
    "schedule/allocation.hpp": [
        ("other->live.first <= last", "other->live.first < last"),
        ("all[other].live.last >= all[i].live.first", "all[other].live.last > all[i].live.first"),
        ("size - next.bytes", "size - next.bytes + 16"),
    ],
    "schedule/cascade.hpp": [
        ("out.needed.done_before(round + 1, out.rows)", "out.needed.done_before(round, out.rows)"),
        ("needed.lead + needed.height - oldest", "needed.lead + needed.height - oldest - 1"),
    ],
    "schedule/liveness.hpp": [
        ("live[input.buffer].last == time", "true"),
        ("task.overlaps_only_exactly ? bytes_in(out) : task.lead", "task.lead"),
    ],
    "schedule/in_place.hpp": [("read == in && !input.in_place", "false")],
    "schedule/staging.hpp": [("max(n - 1, 0)", "n + 1 < kernels_.size() ? n + 1 : n"), ("last > use.last", "true")],
    "schedule/taken_ranges.hpp": [("until < first", "until <= first"), ("gap >= bytes", "gap + 16 >= bytes")],
    "backends/ethosu/u85/emitter.hpp": [
        ("!in_order && touched.reads(previous_accesses_.ofm)", "false"),
        ("op.ifm2.type == element_type::int64", "false"),
        ("(block - 1) * steps.d", "block * steps.d"),
        ("!is_wide && op.range != wrapping", "false"),
    ],
    "readers/tosa/arithmetic.hpp": [
        ("then.rounds_once || then.factor.shift <= first_rounding", "true"),
        ("rounds_once ? longest_shift : first_rounding", "longest_shift"),
    ],
    "readers/tosa/patterns.hpp": [("!w || !w->is_unscaled()", "!w")],
    "ops/tosa/elementwise.hpp": [("shift_half_up(a, distance)", "a >> distance")],
    "compiler/control_flow.hpp": [
        ("!is_view || is_in_place(i)", "true"),
        ("last_read[carried] < first", "true"),
        ("is_invariant(loop, g_, i)", "true"),
    ],
    "backends/ethosu/weight_coder.hpp": [
        ("bits_ < 3", "bits_ < 4"),
        ("format.plain && bits > 5", "format.plain && bits > 6"),
        ("lead < 8", "lead < 9"),
    ],
    "backends/ethosu/weight_compressor.hpp": [
        ("top >> bits > 31", "top >> bits > 32"),
        ("top < 3 << bits", "top <= 3 << bits"),
    ],
}
ORACLES = ["random_models", "control_flow", "tosa", "real_models", "against_vela"]
NUMBERED = [(header, *fault) for header, faults in FAULTS.items() for fault in faults]


def build() -> None:
    shutil.copytree(ROOT, COPY, ignore=shutil.ignore_patterns(".*", "build", "build-*"), dirs_exist_ok=True)
    for number, (header, right, wrong) in enumerate(NUMBERED):
        path = COPY / "include/npuq" / header
        assert path.read_text().count(right) == 1, f"{header} must have {right} exactly once"
        path.write_text(path.read_text().replace(right, f"(planted({number}) ? ({wrong}) : ({right}))", 1))
    (COPY / "switch.hpp").write_text(SWITCH)
    if not (COPY / "build").exists():
        flags = f"-Dcpp_args=['-w', '-include', '{COPY}/switch.hpp']"
        subprocess.run(["meson", "setup", "build", "-Dtests=enabled", "-Doptimization=1", flags], cwd=COPY, check=True)
    subprocess.run(["ninja", "-C", "build", "tests/unit", "examples/npuq-run"], cwd=COPY, check=True)


def first_to_fail(number: int) -> str | None:
    """The name of the test."""
    likeliest_first = sorted(ORACLES, key=lambda name: name not in NUMBERED[number][0])
    oracles = [f"tests/oracle/test_{name}.py" for name in likeliest_first]
    for command in (["build/tests/unit", "--abort-after=1"], ["pytest", "-x", "-rf", *oracles]):
        environment = os.environ | {"FAULT": str(number)}
        done = subprocess.run(command, cwd=COPY, env=environment, capture_output=True, text=True, errors="replace")
        if done.returncode != 0:
            named = re.search(r"^(?:TEST CASE:|FAILED) +(.*)", done.stdout, re.MULTILINE)
            return named[1] if named else f"{command[0]} ends with status {done.returncode}"
    return None


def main() -> int:
    build()
    assert sys.argv[1:] or first_to_fail(-1) is None, "the tests fail without a fault"
    survivors = 0
    for number in map(int, sys.argv[1:]) if sys.argv[1:] else range(len(NUMBERED)):
        caught = first_to_fail(number)
        survivors += caught is None
        print(number, *NUMBERED[number], caught or "SURVIVES", sep=" | ", flush=True)
    return survivors


if __name__ == "__main__":
    sys.exit(main())
