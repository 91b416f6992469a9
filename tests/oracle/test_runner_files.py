"""The files that npuq-run reads and writes beside models: vela.ini, NumPy's arrays and reports."""

import json
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import ethosu.vela
import numpy as np
import pytest
from harness import DIGITS, RUNNER, compile_cpp, embed, run
from tflite_model import Model, flatten, pack, reference, unpack

VELA_INI = Path(ethosu.vela.__file__).parents[1] / "config_files/Arm/vela.ini"
CLEAN = """[System_Config.Board]
core_clock=400e6
axi0_port=Sram
axi1_port=OffChipFlash
Sram_clock_scale=0.5
Sram_burst_length=32
Sram_read_latency=7
OffChipFlash_clock_scale=0.25
OffChipFlash_burst_length=64
OffChipFlash_read_latency=90

[Memory_Mode.Mine]
const_mem_area=Axi1
arena_mem_area=Axi0
arena_cache_size=2500
"""
BOARD = (
    "npuq::ethos_u55<64>, {.sram_limit = 2500, .memory = npuq::memory_mode::shared_sram, "
    ".timings = {{4, 32, 7}, {2, 64, 90}}}"
)


def configured(folder, text, *flags):
    (folder / "vela.ini").write_bytes(text.encode())
    return run(
        DIGITS,
        "--accelerator-config",
        "ethos-u55-64",
        "--config",
        folder / "vela.ini",
        "--system-config",
        "Board",
        "--memory-mode",
        "Mine",
        *flags,
    )


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        "\ufeff; é" + "x" * 500 + "\r\n# more\r\n" + CLEAN.replace("=", " = ").replace("\n", "  ; why\r\n").rstrip(),
        CLEAN.replace("Mine", "Base").replace("2500", "1")
        + "[Memory_Mode.Mine]\ninherit=Memory_Mode.Base\narena_cache_size=2500",
        CLEAN.replace("Board", "A")
        + "[System_Config.Board]\ninherit=System_Config.B\n[System_Config.B]\ninherit=System_Config.A",
    ],
    ids=["crlf", "mark", "comments", "override", "inherit"],
)
def test_a_configuration_as_editors_save_it_gives_the_same_result(tmp_path, text):
    clean, other = configured(tmp_path, CLEAN), configured(tmp_path, text)
    assert (other.figures, other.image) == (clean.figures, clean.image)
    assert clean.figures["cpp"] == BOARD
    assert BOARD in other.error


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN + "arena_cash_size=1", "[Memory_Mode.Mine] has the unknown key arena_cash_size"),
        (CLEAN + "[Memory.Other]\nkey=1", "Memory.Other is neither"),
        (CLEAN.replace("Board", "Bord"), "has the section [System_Config.Board]"),
        (CLEAN + "inherit=Memory_Mode.Mine", "inherits from itself"),
        (CLEAN + "inherit=Memory_Mode.Gone", "[Memory_Mode.Gone]"),
        (CLEAN.replace("0.25", "0,25"), "offchipflash_clock_scale is 0,25"),
        (CLEAN.replace("=Axi1", "=Axi2"), "const_mem_area is Axi2"),
        (CLEAN + "nonsense", "line 16"),
    ],
)
def test_what_is_wrong_with_a_configuration_is_named(tmp_path, text, words):
    result = configured(tmp_path, text)
    assert (result.status, words in result.error) == (1, True), result.error


def test_velas_own_configuration():
    def cpp(npu, system, mode, *flags):
        flags = [
            "--accelerator-config",
            npu,
            "--config",
            VELA_INI,
            "--system-config",
            system,
            "--memory-mode",
            mode,
            *flags,
        ]
        return run(DIGITS, *flags).figures["cpp"]

    usual = cpp(
        "ethos-u55-128", "Ethos_U55_High_End_Embedded", "Shared_Sram", "--optimise", "Size", "--arena-cache-size", 9000
    )
    assert usual == (
        "npuq::ethos_u55<128>, {.optimise = npuq::goal::size, .sram_limit = 9000, "
        ".memory = npuq::memory_mode::shared_sram, .timings = {{8, 32, 32}, {1, 128, 64}}}"
    )
    assert ".sram_limit = 393216, .memory = npuq::memory_mode::dedicated_sram" in cpp(
        "ethos-u65-256", "Ethos_U65_High_End", "Dedicated_Sram_384KB"
    )
    assert "sram_only" in run(DIGITS, "--target", "ethos-u55-32", "--memory-mode", "Sram_Only").figures["cpp"]


def test_the_printed_options_give_the_same_image(tmp_path):
    result = configured(tmp_path, CLEAN.replace("0.25", "0.0292969"), "--optimise", "Size")
    (tmp_path / "main.cpp").write_text(
        "#include <npuq/npuq.hpp>\n#include <cstdio>\nconstexpr unsigned char file[] =\n#include MODEL\n;\n"
        f"using Net = npuq::model<file, {result.figures['cpp']}>;\n"
        "int main() { std::fwrite(Net::image().data(), 1, Net::flash_bytes, stdout); }"
    )
    compile_cpp("g++", embed(DIGITS, tmp_path), tmp_path / "main.cpp", "-o", tmp_path / "a.out")
    assert subprocess.run([tmp_path / "a.out"], capture_output=True).stdout == result.image


def with_arrays(folder, model, *arrays, outputs=1):
    for i, array in enumerate(arrays):
        np.save(folder / f"x{i}.npy", array)
    files = [
        *(f"--input={folder}/x{i}.npy" for i in range(len(arrays))),
        *(f"--output={folder}/y{i}.npy" for i in range(outputs)),
    ]
    return run(model, *files).error or [np.load(folder / f"y{i}.npy") for i in range(outputs)]


def test_arrays_of_one_run_or_several(tmp_path):
    images = np.random.default_rng(0).integers(-128, 128, (3, 8, 8, 1), np.int8)
    wanted = np.concatenate(
        [arrays[0] for arrays in reference(DIGITS.read_bytes(), [[image[None]] for image in images])]
    )
    for given in (images, np.asfortranarray(images), images[:, None]):
        np.testing.assert_array_equal(with_arrays(tmp_path, DIGITS, given)[0], wanted, strict=True)
    np.testing.assert_array_equal(with_arrays(tmp_path, DIGITS, images[0])[0], wanted[:1], strict=True)
    assert "must hold int8[1, 8, 8, 1], but it holds float32[3, 8, 8, 1]" in with_arrays(
        tmp_path, DIGITS, images.astype(np.float32)
    )
    assert "must hold int8[1, 8, 8, 1], but it holds int8[3, 1, 8, 8]" in with_arrays(
        tmp_path, DIGITS, images.reshape(3, 1, 8, 8)
    )
    (tmp_path / "x0.npy").write_bytes((tmp_path / "x0.npy").read_bytes()[:-1])
    assert "cut short" in run(DIGITS, "--input", tmp_path / "x0.npy", "--output", tmp_path / "y").error


@pytest.mark.parametrize(
    ("after_the_magic", "words"),
    [
        (b"\1\0\1\0\n", "its header has no shape"),
        (b"\1\0\x76\0{'descr': '|i1', 'fortran_order': False, 'shape':}\n", "its header has no shape"),
        (b"\1\0\x76\0{'descr': '|i1', 'fortran_", "is cut short"),
        (b"\1\0\x76\0{'descr': '|i1', 'fortran_order': False, 'shape': (4294967296, 4294967296)}\n", "is cut short"),
        (b"\2\0\xff\xff\xff\xff" + b" " * 20_000 + b"\n", "its header is too long"),
    ],
    ids=["empty", "no shape", "half", "huge shape", "long"],
)
def test_a_damaged_array_is_refused(tmp_path, after_the_magic, words):
    (tmp_path / "x.npy").write_bytes(b"\x93NUMPY" + after_the_magic)
    assert words in run(DIGITS, "--input", tmp_path / "x.npy", "--output", tmp_path / "y").error


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_each_version_of_numpys_format_is_read(tmp_path, version):
    image = np.arange(64, dtype=np.int8).reshape(1, 8, 8, 1)
    with (tmp_path / "x.npy").open("wb") as file:
        np.lib.format.write_array(file, image, version)
    assert run(DIGITS, "--input", tmp_path / "x.npy", "--output", tmp_path / "y").status == 0
    assert (tmp_path / "y").read_bytes() == run(DIGITS, data=image.tobytes()).output


def test_arrays_for_several_inputs_and_outputs(tmp_path):
    m = Model()
    a, b = m.input((2, 3), np.int16, 1.0), m.input((3,), np.int16, 1.0)
    m.outputs = [
        m.apply("LESS", [a, b], m.tensor((2, 3), np.bool_)),
        m.apply("DEQUANTIZE", [b], m.tensor((3,), np.float32)),
    ]
    x, y = np.arange(12, dtype=np.int16).reshape(2, 2, 3), np.array([[1, 9, 2], [9, 9, 9]], np.int16)
    less, reals = with_arrays(tmp_path, m.bytes(), x, y, outputs=2)
    np.testing.assert_array_equal(less, x < y[:, None], strict=True)
    np.testing.assert_array_equal(reals, y.astype(np.float32), strict=True)
    assert "another count of runs" in with_arrays(tmp_path, m.bytes(), x, y[0], outputs=2)
    assert "--input must be given once for each" in with_arrays(tmp_path, m.bytes(), x, outputs=2)


def tall_pool():
    m = Model()
    x = m.input((1, 300, 4, 8), np.int8, 1.0)
    x = m.apply(
        "MAX_POOL_2D",
        [x],
        m.like(x, (1, 4, 4, 8)),
        "Pool2D",
        padding=1,
        strideH=1,
        strideW=1,
        filterHeight=297,
        filterWidth=1,
    )
    m.apply(
        "RESHAPE",
        [m.apply("TANH", [x], m.tensor(x.shape, np.int8, 1 / 128)), m.constant([128])],
        m.tensor((128,), np.int8, 1 / 128),
    )
    return m.bytes()


def test_the_report_says_where_each_layer_runs_and_why():
    result = run(tall_pool(), "--target", "ethos-u55-128", "--allow-cpu", "--report")
    pool, table, view = result.figures["layers"]
    assert (pool["place"], table["place"], view["place"]) == ("cpu", "npu", "none")
    assert pool["reason"] == "the window must be at most 256 high, but it is 297"
    assert pool["reason"] in result.listing
    assert (table["estimated_cycles"], table["constant_bytes"]) == (result.figures["estimated_cycles"], 256)
    assert (table["floor_cycles"], result.figures["floor_cycles"], result.figures["output_cycles"]) == (256, 256, 64)
    assert result.figures["cpp"].endswith("{.allow_cpu = {npuq::op::max_pool_2d{}}}")
    assert max(block["offset"] + block["bytes"] for block in result.figures["arena"]) == result.figures["arena_bytes"]


def test_names_stay_text_in_reports(tmp_path):
    class Tags(HTMLParser):
        seen = set()

        def handle_starttag(self, tag, attributes):
            self.seen |= {tag, *(name for name, _ in attributes)}

    root, name = unpack(DIGITS.read_bytes()), b"\"'></title><script>x</script><img src=x onerror=x>\\\0\xff\x1b[2J"
    for tensor in root.subgraphs[0].tensors:
        tensor.name = name
    result = run(pack(root), "--target", "ethos-u55-128", "--html", tmp_path / "page.html", "--report")
    assert result.figures["layers"][0]["output"] == name.decode(errors="replace")
    assert "\x1b" not in result.listing
    Tags().feed((tmp_path / "page.html").read_text(errors="replace"))
    assert {"svg", "rect", "meter"} <= Tags.seen
    assert not Tags.seen & {"script", "img", "onerror", "src", "href"}


def test_a_comparison_names_the_first_layer_that_differs(shared, tmp_path):
    case = shared / "models/lstm_mnist_i8"
    command = [
        RUNNER,
        case / "model.tflite",
        "--target",
        "ethos-u55-128",
        "--compare",
        "cpu",
        "--input",
        case / "input.bin",
    ]

    def words(flag):
        return subprocess.run([*command, flag], capture_output=True, text=True, check=True).stdout

    assert words("--allow-cpu") == "No layer differs.\n"
    assert "(UNIDIRECTIONAL_SEQUENCE_LSTM): " in words("--allow-inexact")


def test_a_long_run_shows_its_progress(tmp_path):
    """The runs grow until they take long enough, so no speed is assumed."""
    image = flatten([[np.zeros(64, np.int8)]])
    assert run(DIGITS, data=image).error == ""
    errors = (run(DIGITS, "--target", "ethos-u55-32", data=image * 4**power).error for power in range(6, 11))
    assert next(filter(None, errors)).endswith(" runs\n")


def test_the_figures_are_printed_when_nothing_else_is_asked():
    assert json.loads(subprocess.run([RUNNER, DIGITS], capture_output=True).stdout)["target"] == "cpu"


@pytest.mark.parametrize("option", ["--json", "--html", "--image", "--emit", "--output"])
@pytest.mark.parametrize("other", ["model", "./model", "link", "hard", "in", "first", "dangling"])
def test_an_output_is_no_input_and_no_other_output(tmp_path, option, other):
    (tmp_path / "model").write_bytes(DIGITS.read_bytes())
    (tmp_path / "in").write_bytes(bytes(64))
    (tmp_path / "link").symlink_to("model")
    (tmp_path / "dangling").symlink_to("first")
    (tmp_path / "hard").hardlink_to(tmp_path / "model")
    before = sorted(tmp_path.iterdir())
    first = ["--output", "first"] if option != "--output" else ["--json", "first"]
    command = [RUNNER, "model", "--target", "ethos-u55-128", "--input", "in", *first, option, other]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "is the same file as" in done.stderr) == (1, True)
    assert sorted(tmp_path.iterdir()) == before
    assert ((tmp_path / "model").read_bytes(), (tmp_path / "in").read_bytes()) == (DIGITS.read_bytes(), bytes(64))


@pytest.mark.parametrize("limit", ["", "ulimit -f 1;"])
def test_one_file_that_cannot_be_written_leaves_no_other(tmp_path, limit):
    html = "page" if limit else "missing/page"
    done = subprocess.run(f"{limit} exec {RUNNER} {DIGITS} --image image --html {html}", shell=True, cwd=tmp_path)
    assert done.returncode != 0
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.array([[1.0, -2.0]]), ""),
        (np.array([[1, -2]]), "must hold float32[1, 2], but it holds int64[1, 2]"),
        (np.zeros((2, 3), np.float32), "must hold float32[1, 2], but it holds float32[2, 3]"),
    ],
)
def test_an_array_of_doubles_is_converted_and_any_other_is_named(tmp_path, array, words):
    m = Model()
    m.apply("QUANTIZE", [m.input((1, 2), np.float32)], m.tensor((1, 2), np.int8, 0.5))
    np.save(tmp_path / "in.npy", array)
    result = run(m.bytes(), "--input", tmp_path / "in.npy", "--output", tmp_path / "out")
    assert words in result.error
    assert result.status == 1 if words else (tmp_path / "out").read_bytes() == b"\x02\xfc"
