"""Files that are loaded while firmware runs."""

import re
import struct
import subprocess
from pathlib import Path

import cortex_m55
import numpy as np
import pytest
from damaged_streams import with_command
from generator import Generator
from harness import DIGITS, ROOT, TINY, run
from planned_models import cpu_graph, detect, with_plan
from tflite_model import flatten, unpack
from vela_view import compile_with_vela, vela

HERE = Path(__file__).parent
U55, U65, U85 = "ethos-u55-128", "ethos-u65-256", "ethos-u85-256"


def emit(folder, model, target=U55, *flags):
    result = run(model, "--target", target, *flags, "--emit", folder / "emitted")
    assert result.status == 0, result.error
    return (folder / "emitted").read_bytes()


def load(folder, model, data=b"", target=U55, arena=1 << 24, operators=None):
    (folder / "loaded").write_bytes(model)
    command = [ROOT / "build/tests/load_file", folder / "loaded", str(arena), target, *filter(None, [operators])]
    return subprocess.run(command, input=data, capture_output=True)


def refusal(folder, model, **settings):
    done = load(folder, model, **settings)
    assert done.returncode == 1
    return done.stderr.decode()


def random_inputs(g):
    return flatten([[g.values(t.shape, t.dtype) for t in g.model.inputs] for _ in range(2)])


def test_every_file_from_a_board_or_a_release_runs(shared, tmp_path):
    cases = [case for name in ("boards", "boards-u85", "released") for case in (shared / name).iterdir()]
    compiled = [(case, found) for case in cases if (found := re.search(r"u(\d5)_(\d+)$", case.name))]
    assert len(compiled) > 20
    for case, found in compiled:
        file, data = (case / "model.tflite").read_bytes(), (case / "input.bin").read_bytes()
        done = load(tmp_path, file, data, f"ethos-u{found[1]}-{found[2]}")
        assert done.stdout == (case / "expected.bin").read_bytes(), (case.name, done.stderr)


@pytest.mark.parametrize("name", TINY)
def test_our_files_and_velas_run(shared, tmp_path, name):
    case = shared / "models" / name
    vela(case, tmp_path / "vela", U55)
    for file in (emit(tmp_path, case / "model.tflite"), (tmp_path / "vela/model.tflite").read_bytes()):
        done = load(tmp_path, file, (case / "input.bin").read_bytes(), operators="none")
        assert done.stdout == (case / "expected.bin").read_bytes()


@pytest.mark.parametrize("target", [U65, U85])
def test_fast_memory_stays_apart_from_the_arena(shared, tmp_path, target):
    case = shared / "models/resnet8"
    vela(case, tmp_path / "vela", target, memory="Dedicated_Sram")
    ours = emit(tmp_path, case / "model.tflite", target, "--memory", "dedicated-sram")
    data, wanted = (case / "input.bin").read_bytes(), (case / "expected.bin").read_bytes()
    for file in (ours, (tmp_path / "vela/model.tflite").read_bytes()):
        assert load(tmp_path, file, data, target).stdout == run(file, data=data).output == wanted


def test_each_operator_on_the_cpu_gives_what_a_compiled_model_gives(tmp_path):
    seen = set()
    for seed in range(500):
        g = cpu_graph(seed)
        model, data = g.model.bytes(), random_inputs(g)
        wanted, done = run(model, data=data), load(tmp_path, with_plan(model), data)
        assert (wanted.status, done.returncode) == (0, 0), (seed, wanted.error, done.stderr)
        assert done.stdout == wanted.output, (seed, g.model.names)
        seen |= set(g.model.names)
    assert len(seen) >= 26


def mixed_detector():
    """Floats at the edges, and data that moves as floats, which Vela leaves to the CPU, between two streams."""
    g = Generator(1)
    m, shape = g.model, (1, 12, 8)

    def on_npu(real):
        stored = m.apply("QUANTIZE", [real], m.tensor(real.shape, np.int8, 0.05, 3))
        stored = m.apply("ADD", [stored, stored], m.tensor(real.shape, np.int8, 0.11, -2), "Add")
        return m.apply("DEQUANTIZE", [stored], m.tensor(real.shape, np.float32))

    x = on_npu(m.input(shape, np.float32))
    x = m.apply("TRANSPOSE", [x, m.constant([0, 2, 1])], m.like(x, (1, 8, 12)))
    x = m.apply("PAD", [x, m.constant([[0, 0], [1, 1], [0, 0]])], m.like(x, (1, 10, 12)))
    x = m.apply("CONCATENATION", [x, x], m.like(x, (1, 20, 12)), "Concatenation", axis=1)
    x = on_npu(m.apply("RESHAPE", [x, m.constant([1, 30, 8])], m.like(x, (1, 30, 8))))
    boxes = m.apply("SLICE", [x, m.constant([0, 0, 0]), m.constant([1, 30, 4])], m.like(x, (1, 30, 4)))
    detect(g, boxes, m.apply("GATHER", [x, m.constant([7, 5, 6])], m.like(x, (1, 30, 3)), "Gather", axis=2))
    return m.bytes(), random_inputs(g)


@pytest.mark.parametrize("target", [U55, U85])
def test_a_detector_of_several_streams_runs_and_tells_the_hook_of_each_step(tmp_path, target):
    model, data = mixed_detector()
    wanted = run(model, data=data).output
    assert np.frombuffer(wanted, np.float32)[-1] > 1
    for file in (compile_with_vela(model, tmp_path, target), emit(tmp_path, model, target, "--allow-cpu")):
        done = load(tmp_path, file, data, target)
        assert done.stdout == wanted, done.stderr
        steps = done.stderr.decode().splitlines()[: len(unpack(file).subgraphs[0].operators)]
        assert steps[:2] == ["0 QUANTIZE on the CPU", "1 ethos-u on the NPU"]
        assert steps[-1] == f"{len(steps) - 1} TFLite_Detection_PostProcess on the CPU"
        assert sum("NPU" in step for step in steps) >= 2


def test_an_operator_that_is_not_listed_is_refused_by_name(tmp_path):
    file = emit(tmp_path, mixed_detector()[0], U55, "--allow-cpu")
    assert refusal(tmp_path, file, operators="none").startswith("operator 0 (QUANTIZE): it runs on the CPU, and is not")
    assert "(TFLite_Detection_PostProcess)" in refusal(tmp_path, file, operators="conversions")


def test_the_loader_names_what_is_wrong_with_a_file(tmp_path):
    file, needed = emit(tmp_path, DIGITS), -(-run(DIGITS, "--target", U55).figures["arena_bytes"] // 32) * 32
    assert load(tmp_path, file, bytes(64), arena=needed).returncode == 0
    assert f"arena is too small for the model, which needs {needed} bytes" in refusal(tmp_path, file, arena=needed - 1)
    for model, words in [
        (emit(tmp_path, DIGITS, "ethos-u55-64"), "another NPU"),
        (emit(tmp_path, DIGITS, U85), "another NPU"),
        (DIGITS.read_bytes(), "not compiled for an NPU"),
        (file[:-200], "cut short"),
        (b"\xff" * 4096, "not a TFLite model"),
    ]:
        assert words in refusal(tmp_path, model)


def test_the_loader_names_what_is_wrong_with_an_operator(tmp_path):
    def transposition(order=(1, 0), shape=(3, 2), dtype=np.int32, version=1):
        m = Generator(0).model
        m.apply("TRANSPOSE", [m.input((2, 3), np.int32), m.constant(order)], m.tensor(shape, dtype), version=version)
        return m.bytes()

    def output_at(offset):
        return lambda offsets: offsets.__setitem__(-1, offset)

    assert load(tmp_path, with_plan(transposition(), output_at(24))).returncode == 0
    for file, words in [
        (with_plan(transposition(order=(1, 1))), "[1, 1] is no order of the axes"),
        (with_plan(transposition(shape=(2, 2))), "is declared as [2, 2] and comes out as [3, 2]"),
        (with_plan(transposition(dtype=np.int8)), "must have one type"),
        (with_plan(transposition(version=99)), "version 99"),
        (with_plan(transposition(), output_at(20)), "overlaps another of its operands"),
        (with_plan(transposition(), output_at(26)), "does not align"),
    ]:
        assert re.match(r"operator 0 \(TRANSPOSE\): .*" + re.escape(words), refusal(tmp_path, file))


STOP, IRQ, BRANCH, IFM_REGION, OFM_HEIGHT_M1, OFM_REGION, BLOCKDEP = 0, 1, 0x4100, 0x10F, 0x112, 0x11F, 0x12F
IFM_BASE, IFM_STRIDE_Y, OFM_BASE, WEIGHT_LENGTH, SCALE_BASE = 0x4000, 0x4005, 0x4010, 0x4021, 0x4022
DMA_DST_REGION, DMA_SRC, DMA_DST = 0x131, 0x4030, 0x4031
DAMAGE = [
    (IFM_BASE, {"data": 1 << 20}, "its input lies outside its region"),
    (IFM_BASE, {"parameter": 1}, "its input lies outside its region"),
    (IFM_STRIDE_Y, {"parameter": 0xFF, "data": 2**32 - 4096}, "its input lies outside its region"),
    (IFM_REGION, {"parameter": 5}, "its input lies in a region that the file does not have"),
    (OFM_BASE, {"data": 1 << 20}, "its output lies outside its region"),
    (OFM_HEIGHT_M1, {"parameter": 5000}, "lies outside its region"),
    (OFM_REGION, {"parameter": 0}, "its output would overwrite the constants"),
    (OFM_REGION, {"becomes": BLOCKDEP}, "a register that it needs has not been set"),
    (OFM_REGION, {"parameter": 9}, "a register that it needs holds a value whose effect is unknown"),
    (WEIGHT_LENGTH, {"data": 1 << 20}, "its weight stream lies outside its region"),
    (SCALE_BASE, {"data": 1 << 20}, "its scale stream lies outside its region"),
    (DMA_SRC, {"data": 1 << 20}, "the source of its DMA lies outside its region"),
    (DMA_DST, {"data": 1 << 20}, "the target of its DMA lies outside"),
    (DMA_DST_REGION, {"parameter": 0}, "the target of its DMA would overwrite the constants"),
    (BLOCKDEP, {"becomes": 0x3F}, "it is unknown"),
    (BLOCKDEP, {"becomes": IRQ}, "interrupt"),
    (BLOCKDEP, {"becomes": STOP}, "must end with its only STOP"),
    (STOP, {"becomes": BLOCKDEP}, "must end with its only STOP"),
]


@pytest.mark.parametrize("target", [U55, U65, U85])
def test_a_damaged_command_is_refused_with_its_cause(tmp_path, target):
    file = emit(tmp_path, DIGITS, target)
    assert load(tmp_path, file, target=target).returncode == 0
    for code, change, words in DAMAGE + [(IFM_BASE, {"becomes": BRANCH}, "branch" if target == U85 else "unknown")]:
        message = refusal(tmp_path, with_command(file, code, **change), target=target)
        assert re.match(r"operator 0 \(ethos-u\): the command at byte \d+ is refused: .*" + words, message), message


def one_operation(folder, target):
    m = Generator(0).model
    x = m.input((1, 4, 40, 16), np.int8, 0.1)
    m.apply("MAX_POOL_2D", [x], m.like(x, x.shape), "Pool2D", strideH=1, strideW=1, filterHeight=2, filterWidth=2)
    return emit(folder, m.bytes(), target)


@pytest.mark.parametrize("target", [U55, U85])
@pytest.mark.parametrize("tile", [1, 2, 3])
def test_each_tile_is_checked_once_it_is_used(tmp_path, target, tile):
    width0_m1, height0_m1, height1_m1 = 0x10A, 0x10B, 0x10C
    file = with_command(one_operation(tmp_path, target), IFM_BASE + tile, data=1 << 20)
    assert load(tmp_path, file, target=target).returncode == 0
    for code in {1: [width0_m1], 2: [height0_m1], 3: [width0_m1, height1_m1]}[tile]:
        file = with_command(file, code, parameter=1)
    assert "its input lies outside its region" in refusal(tmp_path, file, target=target)


def test_a_transposed_output_is_checked_in_the_order_of_memory(tmp_path):
    ofm_precision, width_first = 0x114, 1 << 11
    file = with_command(one_operation(tmp_path, U85), ofm_precision, parameter=lambda old: old | width_first)
    assert "its output lies outside its region" in refusal(tmp_path, file, target=U85)


def test_an_indexed_dma_is_bounded_by_its_highest_index(tmp_path):
    dma_idx_max = 0x4038
    m = Generator(0).model
    x = m.input((6, 16), np.int8, 0.1)
    m.apply("GATHER", [x, m.input((3,), np.int32)], m.like(x, (3, 16)), "Gather", axis=0)
    file, data = compile_with_vela(m.bytes(), tmp_path, U85), bytes(range(96)) + struct.pack("<3i", 5, 0, 2)
    assert load(tmp_path, file, data, U85).stdout == data[80:96] + data[:16] + data[32:48]
    assert "DMA lies outside its region" in refusal(tmp_path, with_command(file, dma_idx_max, data=99), target=U85)


def c_array(name, data):
    return f"_Alignas(16) static const unsigned char {name}[] = {{{','.join(map(str, data))}}};"


def firmware_that_loads(folder, loaded, level, cases):
    """Each case is a file, its input, and its first output. The program prints how deep the stack has been."""
    arrays = [
        c_array(f"{kind}{i}", data) for i, case in enumerate(cases) for kind, data in zip("fiw", case, strict=True)
    ]
    calls = [f"check(infer(f{i}, sizeof f{i}, i{i}), w{i}, sizeof w{i});" for i in range(len(cases))]
    (folder / "cases.inc").write_text("\n".join([*arrays, "static void run_cases(void) {", *calls, "}"]))
    unit, firmware = folder / "unit.o", folder / "firmware"
    flags = [level, "-Wall", "-Wextra", "-Wconversion", "-Werror", f"-DLOADED={loaded}", "-I", HERE]
    subprocess.run([*cortex_m55.compiler("g++", folder), *flags, "-c", HERE / "loading.cpp", "-o", unit], check=True)
    main = ["-I", folder, "-I", cortex_m55.BOARD, "-xc", HERE / "loading_main.c"]
    cortex_m55.link([unit], firmware, *main)
    return firmware


@pytest.mark.parametrize("level", ["-Os", "-O0"])
def test_the_operators_run_on_a_cortex_m55_without_a_heap(tmp_path, level):
    cases = []
    for g in (g for g in map(cpu_graph, range(160)) if len(g.model.inputs) == 1):
        model, (x,) = g.model.bytes(), g.model.inputs
        data, first = g.values(x.shape, x.dtype).tobytes(), g.model.outputs[0]
        if len(wanted := run(model, data=data).output) < 16384:
            cases.append((with_plan(model), data, wanted[: np.empty(first.shape, first.dtype).nbytes]))
    assert len(cases) > 100
    firmware = firmware_that_loads(tmp_path, "loaded_model_with_all_operators<Npu>", level, cases)
    assert not re.search(rb"malloc|_sbrk|_Zd[al]Pv", firmware.read_bytes())
    done = cortex_m55.emulate(firmware)
    assert done.returncode == 0, done.stderr
    print(f"stack at {level}: {done.stderr}")
    assert int(done.stderr) < (10 if level == "-Os" else 16) * 1024


def test_only_the_listed_operators_are_linked(tmp_path):
    firmware = firmware_that_loads(tmp_path, "loaded_model<Npu,op::transpose>", "-Os", [(b"0", b"0", b"0")])
    kernels = set(re.findall(rb"strided_copy|quantizer|caster|detector|indexed_copy", firmware.read_bytes()))
    assert kernels == {b"strided_copy"}
