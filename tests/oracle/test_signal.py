"""The Signal operators against TFLite Micro, and the types that they bring."""

import numpy as np
import pytest
from harness import run
from random_models import difference
from random_signals import OPERATORS, RUNS, Case, Signals, add, type_code
from tflite_model import Model, flatten

TARGETS = {"cpu": [], **{npu: ["--target", npu, "--allow-cpu"] for npu in ("ethos-u55-128", "ethos-u85-256")}}
I16, U32, U64 = np.int16, np.uint32, np.uint64


def fault(case, wanted, *flags):
    result = run(case.model.bytes(), *flags, data=flatten(case.runs))
    return result.error if result.status else difference(wanted, result.output)


@pytest.mark.parametrize("first", range(len(OPERATORS)))
def test_random_operators_equal_tflite_micro(first):
    faults = {}
    for seed in range(first, 30 * len(OPERATORS), len(OPERATORS)):
        case = Signals(seed).build()
        faults[seed] = fault(case, case.reference())
    assert {seed: words for seed, words in faults.items() if words} == {}


def part(m, x, begin, size):
    return m.apply("SLICE", [x, m.constant([begin]), m.constant([size])], m.like(x, (size,)))


def reshape(m, x, *shape):
    return m.apply("RESHAPE", [x, m.constant(shape)], m.like(x, shape))


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("goal", ["speed", "size"])
def test_analysis_and_synthesis_with_operands_at_odd_addresses(target, goal):
    s = Signals(0)
    m, fft = s.model, {"T": type_code(I16), "fft_length": 128}
    x = part(m, m.input((43,), I16), 1, 40)
    x = add(m, "Delay", [x], [((40,), I16)], delay_length=7)[0]
    x = add(m, "Framer", [x], [((1, 100), I16), ((), np.bool_)], frame_size=100, frame_step=40, prefill=True)[0]
    x = add(m, "Window", [reshape(m, x, 100), s.table(100)], [((100,), I16)], shift=15)[0]
    x = add(m, "Rfft", [part(m, x, 1, 99)], [((130,), I16)], **fft)[0]
    spectrum = m.apply("CONCATENATION", [s.table(1), x], m.like(x, (131,)), "Concatenation", axis=0)
    x = add(m, "Irfft", [part(m, spectrum, 1, 130)], [((128,), I16)], **fft)[0]
    x = add(m, "OverlapAdd", [reshape(m, x, 1, 128)], [((40,), I16)], T=type_code(I16), frame_step=40)[0]
    m.outputs = [x, spectrum]
    case = Case(m, [[s.values((43,), I16)] for _ in range(RUNS)])
    assert fault(case, case.reference(), *TARGETS[target], "--optimise", goal) == ""


def delaying(m, arguments):
    """The number of a subgraph that counts, and delays its second argument."""
    body = m.subgraph(arguments)
    counter, x = body.inputs
    return body.finish([body.successor(counter), add(body, "Delay", [x], [(x.shape, I16)], delay_length=5)[0]])


@pytest.mark.parametrize("target", TARGETS)
def test_the_rounds_of_a_loop_share_one_state(target):
    s = Signals(0)
    m = s.model
    arguments = [m.constant(0), m.input((8,), I16)]
    m.outputs = [m.loop(arguments, m.below(arguments, 3), delaying(m, arguments))[1]]
    case = Case(m, [[s.values((8,), I16)] for _ in range(RUNS)])
    assert fault(case, case.reference(), *TARGETS[target]) == ""


def test_a_subgraph_with_state_has_one_caller():
    m = Model()
    arguments = [m.constant(0), m.input((8,), I16)]
    body = delaying(m, arguments)
    m.outputs = [m.loop(arguments, m.below(arguments, 3), body)[1] for _ in range(2)]
    assert "has state of its own" in run(m.bytes()).error


def test_the_front_end_runs_from_a_file_in_velas_form(shared, tmp_path):
    folder = shared / "coverage/audio_front_end"
    assert run(folder / "model.tflite", *TARGETS["ethos-u55-128"], "--emit", tmp_path / "file").status == 0
    result = run(tmp_path / "file", data=(folder / "input.bin").read_bytes())
    assert result.output == (folder / "expected.bin").read_bytes(), result.error


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("wide", [U32, U64])
def test_wide_unsigned_numbers_are_cast_and_moved(target, wide):
    s, others = Signals(1), [np.int8, I16, np.int32, np.int64, U32, U64, np.bool_]
    m, top = s.model, np.iinfo(wide).max
    x, signed, floats, mask = (m.input((6,), dtype) for dtype in (wide, np.int32, np.float32, np.bool_))
    outputs = [m.apply("CAST", [x], m.tensor((6,), dtype)) for dtype in (*others, np.float32)]
    outputs += [m.apply("CAST", [y], m.like(x, (6,))) for y in (signed, floats)]
    outputs += [m.apply("PAD", [part(m, x, 1, 3), m.constant([[1, 2]])], m.like(x, (6,)))]
    m.outputs = [*outputs, m.apply("SELECT_V2", [mask, x, outputs[-1]], m.like(x, (6,)))]
    given = [
        np.array([0, 1, top, top // 2 + 1, 256, top - 999], wide),
        np.array([0, -1, 5, -(2**31), 2**31 - 1, -77], np.int32),
        np.array([-3, 2.9, 3e9, 1e30, np.nan, 0], np.float32),
        np.array([1, 0, 1, 0, 0, 1], np.bool_),
    ]
    padded = np.pad(given[0][1:4], (1, 2))
    wanted = [given[0].astype(dtype) for dtype in (*others, np.float32)]
    wanted += [given[1].astype(wide), np.array([0, 2, 3 * 10**9, top - (top >> 53), 0, 0], wide)]
    assert fault(Case(m, [given]), [[*wanted, padded, np.where(given[3], given[0], padded)]], *TARGETS[target]) == ""


def one(name, inputs, outputs, **options):
    """An input is a pair of a shape and a type, or the list of a constant of int16."""
    m = Model()
    add(m, name, [m.constant(x, I16) if isinstance(x, list) else m.input(*x) for x in inputs], outputs, **options)
    return m.bytes()


def rfft(row=8, dtype=I16, **options):
    return one("Rfft", [((row,), I16)], [((), dtype)], **{"T": type_code(I16), "fft_length": 8} | options)


def bank(starts=(0, 4), weight_starts=(0, 2), widths=(2, 4), unweights=6, channels=1):
    tables = [table if table[-1] is I16 else list(table) for table in (starts, weight_starts, widths)]
    return one("FilterBank", [((8,), U32), [1] * 6, [1] * unweights, *tables], [((), U64)], num_channels=channels)


def framer(samples=4, **options):
    given = {"frame_size": 4, "frame_step": 4, "prefill": True} | options
    return one("Framer", [((samples,), I16)], [((), I16), ((), np.bool_)], **given)


def stacker(**options):
    given = {"num_channels": 2, "stacker_left_context": 1, "stacker_right_context": 1, "stacker_step": 3} | options
    return one("Stacker", [((2,), I16)], [((), I16), ((), np.bool_)], **given)


def pcan(noise=4, entries=125, shift=63):
    return one("PCAN", [((4,), U32), ((noise,), U32), [0] * entries], [((), U32)], snr_shift=shift)


def energy(start=4, end=4):
    return one("Energy", [((8,), I16)], [((), U32)], start_index=start, end_index=end)


@pytest.mark.parametrize("make", [rfft, bank, framer, stacker, pcan, energy])
def test_the_models_that_the_refusals_start_from_are_accepted(make):
    assert run(make()).error == ""


REFUSALS = {
    "the length 14 needs to be even, with no prime factor above 5": rfft(fft_length=14),
    "the length 9 needs to be even": rfft(fft_length=9),
    "fft_length is 2, and must be from 4 to 16384": rfft(2, fft_length=2),
    "fft_length is 32768, and must be": rfft(fft_length=32768),
    "which is no int32": rfft(fft_length=8.5),
    "the option fft_length is unknown or not a number": rfft(fft_length="8"),
    "the option length is unknown": rfft(length=8),
    "the option T is 0, which does not stand for int16": rfft(T=0),
    "needs rows of at most 8": rfft(9),
    "output 0 is int8 and not int16": rfft(dtype=np.int8),
    "needs rows of 10": one("Irfft", [((8,), I16)], [((), I16)], T=type_code(I16), fft_length=8),
    "the option shift is missing": one("Window", [((4,), I16), [1] * 4], [((), I16)]),
    "shift is 32, and must be from 0 to 31": one("Window", [((4,), I16), [1] * 4], [((), I16)], shift=32),
    "no whole number of frames": one("Window", [((4,), I16), [1] * 3], [((), I16)], shift=0),
    "input 1 is int8 and not int16": one("Window", [((4,), I16), ((4,), np.int8)], [((), I16)], shift=0),
    "band 1 reads 4 elements from 5 on, and input 0 has 8": bank(starts=(0, 5)),
    "band 1 reads 4 elements from 3 on, and input 1 has 6": bank(weight_starts=(0, 3)),
    "band 1 reads 4 elements from 2 on, and input 2 has 5": bank(unweights=5),
    "band 0 reads 2 elements from -1 on": bank(starts=(-1, 4)),
    "band 0 reads -2 elements": bank(widths=(-2, 4)),
    "for each of 3 bands": bank(channels=2),
    "input 5 needs to be a constant": bank(widths=((2,), I16)),
    "frame_step is 0": framer(frame_step=0),
    "no whole number of steps of 4": framer(6),
    "a frame of 3 is too short": framer(frame_size=3),
    "above the limit": framer(1 << 20, frame_size=1 << 20, frame_step=1),
    "the step 4 is beyond the 3 stacked frames": stacker(stacker_step=4),
    "input 0 is [2] and needs to be [3]": stacker(num_channels=3),
    "stacker_left_context is -1": stacker(stacker_left_context=-1),
    "it would keep 2147483648 bytes": one("Delay", [((1024, 1), I16)], [((), I16)], delay_length=1 << 20),
    "frames of at least 5 samples": one("OverlapAdd", [((1, 4), I16)], [((), I16)], T=type_code(I16), frame_step=5),
    "needs at least 125 entries": pcan(entries=124),
    "input 1 is [3] and needs to be [4]": pcan(noise=3),
    "snr_shift is 64": pcan(shift=64),
    "from 4 to 5 is not within 4 frequencies": energy(end=5),
    "from 4 to 3 is not within": energy(end=3),
}


@pytest.mark.parametrize("words", REFUSALS)
def test_refusals_name_their_cause(words):
    result = run(REFUSALS[words])
    assert result.status == 1
    assert words in result.error


def test_a_shift_beyond_the_root_fails_the_run():
    model = one("FilterBankSquareRoot", [((1,), U64), ((), np.int32)], [((), U32)])
    result = run(model, data=bytes(8) + np.int32(32).tobytes())
    assert result.status == 1
    assert "not from 0 to 31" in result.error


def test_an_npu_target_needs_permission():
    result = run(rfft(), "--target", "ethos-u55-128")
    assert result.status == 1
    assert "SignalRfft" in result.error and "--allow-cpu" in result.error
