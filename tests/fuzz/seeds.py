"""Writes the seeds of each fuzzer, from the project's own random models:  seeds.py FOLDER [COUNT]"""

import io
import json
import re
import struct
import sys
import wave
from pathlib import Path

import numpy as np
import random_forms
import random_tosa
from flatbuffers import flexbuffers
from harness import NPUS, U85S, run
from planned_models import cpu_graph, with_plan
from random_models import Generator
from random_signals import Signals

CONFIGURATION = """[System_Config.Base]
core_clock=500e6
axi0_port=Sram
axi1_port=OffChipFlash ; or Dram
Sram_clock_scale=1.0
Sram_ports_used=2
Sram_burst_length=32
Sram_read_latency=32
Sram_max_reads=8
[System_Config.Board]
inherit=System_Config.Base
OffChipFlash_clock_scale=0.125
[Memory_Mode.Mode]
const_mem_area=Axi1
arena_mem_area=Axi0
arena_cache_size=393216
"""


def side_files():
    """Files that come with a model, each after the byte that chooses its reader."""
    for array in (np.zeros((2, 3), "i1"), np.ones((2, 1, 2), ">f4", order="F"), np.array(True), np.array(["ab"])):
        np.save(file := io.BytesIO(), array)
        yield b"\0" + file.getvalue()
    edge = {"scale": 0.02, "zero_point": -4, "type": "int8", "shape": [1, 4]}
    yield b"\1" + json.dumps({"inputs": [edge], "outputs": [edge]}).encode()
    for npu in range(len(NPUS) + 1):
        yield bytes([2 + 4 * npu]) + CONFIGURATION.encode()
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 16000, 0, "NONE", ""))
        sound.writeframes(bytes(40))
    yield b"\3" + file.getvalue()


def write_seeds(folder, count):
    def keep(fuzzer, name, data):
        (folder / fuzzer).mkdir(parents=True, exist_ok=True)
        (folder / fuzzer / str(name)).write_bytes(data)

    def keep_stream(name, npu, result):
        start = result.image.find(b"COP1")
        if start >= 0 and result.figures["arena_bytes"] <= 1 << 13 and len(result.image) < 6000:
            size = 32 + 4 * int.from_bytes(result.image[start + 30 : start + 32], "little")
            header = bytes([npu]) + size.to_bytes(2, "little")
            keep("stream", name, header + result.image[start:][:size] + result.image[:start])

    for seed in range(count):
        if seed % 2 == 0:
            keep("options", f"planned{seed}", with_plan(cpu_graph(seed).model.bytes()))
        g = Generator(7000 + seed)
        model, npu = g.build(g.pick(*[None] * 8, "loop", "branch"), layers=g.between(1, 3)).bytes(), seed % len(NPUS)
        if len(model) > 6000:
            continue
        keep("model", seed, bytes([seed % 253]) + model)
        result = run(model, "--target", NPUS[npu], "--allow-cpu", "--disassemble")
        keep_stream(seed, npu, result)
        u85 = seed % len(U85S)
        keep_stream(f"u85-{seed}", len(NPUS) + u85, run(model, "--target", U85S[u85], "--allow-cpu"))
        if found := re.search(
            r"weight_base\W+(\w+).*?weight_length\W+(\w+)", result.listing, re.DOTALL | re.IGNORECASE
        ):
            keep("weights", seed, result.image[int(found[1], 0) :][: int(found[2], 0)])
        if seed % 8 == 0 and run(model, "--target", "ethos-u55-128", "--emit", folder / "emitted").status == 0:
            keep("options", seed, (folder / "emitted").read_bytes())
            keep("model", f"emitted{seed}", b"\2" + (folder / "emitted").read_bytes())
    for seed in range(count // 7):
        keep("model", f"signal{seed}", bytes([seed % 256]) + Signals(seed).build().model.bytes())
    for seed in range(count // 10):
        if len(model := random_forms.case(seed)[1]) <= 6000:
            keep("model", f"form{seed}", bytes([seed % 246]) + model)
    for seed in range(count // 3):
        if len(model := random_tosa.Generator(seed).build()) <= 6000:
            keep("model", f"tosa{seed}", bytes([seed % 246]) + model)
    for seed, file in enumerate(side_files()):
        keep("files", seed, file)
    for seed, value in enumerate([1, -300, 0.5, 3e38, True, "text", [1, 2], 1 << 40]):
        keep("options", f"map{seed}", bytes(flexbuffers.Dumps({"max_detections": value, "y_scale": 10.0, "_x": 3})))


def with_changed_register(seed, rng):
    """A seed of the stream fuzzer in which one command has a value near its own, so that it often stays valid."""
    data, at, starts = bytearray(seed), 3 + 32, []
    while at < 3 + int.from_bytes(seed[1:3], "little"):
        starts.append(at)
        at += 8 if data[at + 1] & 0x40 else 4
    at = rng.choice(starts)
    form, at, bits = ("<I", at + 4, 32) if data[at + 1] & 0x40 else ("<H", at + 2, 16)
    (old,) = struct.unpack_from(form, data, at)
    new = rng.choice([old + 1, old - 1, old + 16, old - 16, 2 * old, old // 2, -old, 0, old ^ 1 << rng.randrange(16)])
    struct.pack_into(form, data, at, new % (1 << bits))
    if bits == 32 and new < 0:
        data[at - 2] = 0xFF  # the upper bits of a negative stride
    return bytes(data)


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 1500)
