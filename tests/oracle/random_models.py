"""Compares npuq with TFLite's reference kernels on seeded random graphs:  random_models.py FIRST_SEED COUNT [LAYER]"""

import sys

import numpy as np
import random_arithmetic  # noqa: F401  (these add their layers)
import random_control_flow  # noqa: F401
import random_floats  # noqa: F401
import random_heads  # noqa: F401
import random_moves  # noqa: F401
import random_windows  # noqa: F401
from generator import Generator
from harness import NPUS, U85S, run
from tflite_model import flatten, reference


def difference(wanted, got):
    if len(got) != len(flatten(wanted)):
        return f"{len(got)} bytes instead of {len(flatten(wanted))}"
    for arrays in wanted:
        for index, array in enumerate(arrays):
            ours, got = np.frombuffer(got[: array.nbytes], array.dtype), got[array.nbytes :]
            theirs = array.reshape(-1)
            same = np.isclose(ours, theirs, 1e-5, 1e-5, equal_nan=True) if array.dtype == np.float32 else ours == theirs
            if not same.all():
                at = np.argmin(same)
                return (
                    f"output {index}: {np.sum(~same)} of {same.size} differ, first at {at}: {ours[at]} for {theirs[at]}"
                )
    return ""


def compare(seed, only=None, generations=(["cpu"], NPUS, U85S), graphs=Generator):
    """What went wrong on the CPU and on one NPU of each generation, with random options; empty if nothing did."""
    g = graphs(seed)
    model = g.build(only)
    runs = [[g.values(t.shape, t.dtype) for t in model.inputs] for _ in range(2)]
    data = model.bytes()
    names = " ".join(model.names)
    try:
        wanted = reference(data, runs)
    except (RuntimeError, ValueError) as error:
        return [f"seed {seed} ({names}): the reference refuses the model: {error}"]
    memory = g.pick("shared-sram", "shared-sram", "sram-only", "dedicated-sram")
    faults = []
    for target in (targets[seed % len(targets)] for targets in generations):
        flags = ["--target", target, "--allow-cpu", "--optimise", g.pick("speed", "size"), "--memory", memory]
        if g.chance(0.4):
            fewest, most = (
                run(data, *flags[:3], "--optimise", goal, *flags[5:]).figures.get("sram_bytes", 0)
                for goal in ("size", "speed")
            )
            flags += ["--sram-limit", str(g.between(fewest, max(fewest, most)))]
        if len(model.inputs) <= 4 and "--sram-limit" not in flags and g.chance(0.25):
            flags.append("--caller-inputs")
        result = run(data, *flags, data=flatten(runs))
        if fault := (f"exit {result.status}: {result.error}" if result.status else difference(wanted, result.output)):
            faults.append(f"seed {seed} ({names}), {' '.join(flags)}: {fault.strip()}")
    return faults


def main(compare):
    first, count, failed = int(sys.argv[1]), int(sys.argv[2]), 0
    for seed in range(first, first + count):
        if faults := compare(seed, *sys.argv[3:]):
            failed += 1
            print(*faults, sep="\n", flush=True)
    print(f"{count - failed} passed, {failed} failed")
    sys.exit(failed > 0)


if __name__ == "__main__":
    main(compare)
