"""The figures of the reports, the summary in a terminal, and the page in a real browser."""

import html
import json
import os
import pty
import re
import shutil
import subprocess
from itertools import combinations

import numpy as np
import pytest
from harness import DIGITS, RUNNER, run
from tflite_model import Model, pack, unpack

U55 = ("--target", "ethos-u55-128")
SIDE, DEPTH = 8, 32
IMAGE_BYTES = SIDE * SIDE * DEPTH


def convolve(m, x, size, padding=0, dead_inputs=0):
    """`padding` is 0 for SAME and 1 for VALID. The result is always SIDE x SIDE."""
    values = np.random.default_rng(size).integers(-127, 128, (DEPTH, size, size, DEPTH))
    values[..., :dead_inputs] = 0
    inputs = [x, m.constant(values, np.int8, 0.001), m.constant(np.zeros(DEPTH), np.int32, 0.0005)]
    result = m.tensor((1, SIDE, SIDE, DEPTH), np.int8, 0.5, 3)
    return m.apply("CONV_2D", inputs, result, "Conv2D", padding=padding, strideH=1, strideW=1)


def image_input(m):
    return m.input((1, SIDE, SIDE, DEPTH), np.int8, 0.5, 3)


def padded_convolution():
    """Only its second layer has work of its own."""
    m = Model()
    x = image_input(m)
    x = m.apply("PAD", [x, m.constant([[0, 0], [1, 1], [1, 1], [0, 0]])], m.like(x, (1, SIDE + 2, SIDE + 2, DEPTH)))
    x = m.apply("TANH", [convolve(m, x, 3, padding=1)], m.tensor((1, SIDE, SIDE, DEPTH), np.int8, 1 / 128))
    m.apply("RESHAPE", [x, m.constant([IMAGE_BYTES])], m.like(x, (IMAGE_BYTES,)))
    return m.bytes()


def chain(length, **fields):
    m = Model()
    x = image_input(m)
    for layer in range(length):
        x = convolve(m, x, 3 if layer % 7 == 0 else 1, **fields)
    return m.bytes()


@pytest.mark.parametrize("target", ["ethos-u55-128", "ethos-u85-256"])
def test_the_figures_of_one_convolution(target):
    figures = run(padded_convolution(), "--target", target, "--clock", 250).figures
    pad, convolution, tanh, reshape = figures["layers"]
    assert (pad["joined"], convolution["joined"], tanh["joined"], reshape["joined"]) == (1, None, 1, None)
    assert (tanh["reason"], reshape["reason"]) == ("it joined layer 1 (CONV_2D)", "it is a view, so no data moves")

    (given,), (result,) = figures["inputs"], figures["outputs"]
    assert [given[key] for key in ("type", "shape", "scale", "zero_point")] == ["int8", [1, SIDE, SIDE, DEPTH], 0.5, 3]
    assert (result["shape"], result["scale"]) == ([IMAGE_BYTES], 1 / 128)

    cycles, multipliers = figures["estimated_cycles"], int(target.split("-")[-1])
    assert figures["macs"] == convolution["macs"] == IMAGE_BYTES * 9 * DEPTH
    assert figures["mac_use"] == convolution["mac_use"] == pytest.approx(figures["macs"] / cycles / multipliers)
    assert figures["estimated_milliseconds"] == pytest.approx(cycles / 250_000)
    assert (convolution["cycle_share"], figures["cpu_instructions"]) == (1, 0)
    assert figures["sram_traffic"]["written_bytes"] == IMAGE_BYTES <= figures["sram_traffic"]["read_bytes"]
    assert figures["external_traffic"]["read_bytes"] == figures["external_traffic"]["written_bytes"] == 0
    assert figures["external_traffic"]["constant_bytes"] >= 0.95 * figures["flash_bytes"]
    assert IMAGE_BYTES <= convolution["sram_bytes"] == figures["peak_bytes"] <= figures["sram_bytes"]


def test_the_clock_comes_from_velas_configuration_unless_it_is_given(tmp_path):
    (tmp_path / "vela.ini").write_text("[System_Config.Board]\ncore_clock=400e6\n")
    flags = [*U55, "--config", tmp_path / "vela.ini", "--system-config", "Board"]
    assert [run(DIGITS, *flags, *more).figures["clock_mhz"] for more in ([], ["--clock", 160])] == [400, 160]
    assert run(DIGITS, *U55, "--clock", "400e6").status == 2


def test_the_limit_follows_the_slowest_memory():
    def limit(*flags):
        return run(padded_convolution(), *U55, *flags).figures["layers"][1]["limit"]

    assert (limit("--flash-rate", 8), limit("--sram-rate", 0.1)) == ("compute", "sram")
    assert limit("--flash-rate", 0.01) in ("external", "fetching")
    assert limit("--flash-rate", 0.01, "--memory", "sram-only") == "compute"


def test_dead_channels_count_as_the_models_but_not_as_work():
    figures = run(chain(2, dead_inputs=DEPTH // 2), *U55).figures
    assert figures["macs"] == IMAGE_BYTES * DEPTH * (9 + 1) == 2 * figures["skipped_macs"]


def test_every_buffer_has_a_name():
    root = unpack(DIGITS.read_bytes())
    for tensor in root.subgraphs[0].tensors:
        tensor.name = b""
    names = {block["name"]: block["kind"] for block in run(pack(root), *U55).figures["arena"]}
    assert (names["input 0"], names["output 0"]) == ("input", "output")
    assert names["constants of layer 0 (CONV_2D)"] == "staged constants"
    assert names["data of layer 0 (CONV_2D)"] == "feature map"


def test_the_cpu_has_an_estimate_of_its_own():
    one, three = (run(chain(length)).figures for length in (1, 3))
    assert one["estimated_cycles"] == 0 < one["cpu_instructions"] < three["cpu_instructions"]
    assert three["cpu_instructions"] == sum(layer["cpu_instructions"] for layer in three["layers"])


def test_only_the_reports_that_show_the_tradeoff_compute_it():
    assert "tradeoff" not in run(DIGITS, *U55).figures
    result = run(DIGITS, *U55, "--optimise", "size", "--report")
    first, *others = result.figures["tradeoff"]
    assert (first["option"], first["chosen"]) == ("--optimise size", True)
    assert others
    assert not any(point["chosen"] for point in others)
    assert re.search(r"--optimise size +chosen\n", result.listing)


def test_a_terminal_gets_a_summary():
    screen, terminal = pty.openpty()
    subprocess.run([RUNNER, DIGITS, *U55], stdout=terminal, check=True)
    shown = b""
    while b"--report" not in shown:
        shown += os.read(screen, 4096)
    os.close(terminal)
    os.close(screen)
    piped = json.loads(subprocess.run([RUNNER, DIGITS, *U55], capture_output=True, check=True).stdout)
    assert f"at 500 MHz ({piped['estimated_cycles']:,} cycles, estimated)" in shown.decode()


# The page has no script. This one, in a copy, replaces it by where the browser has put each part.
MEASURE = """<script>
const boxes = (parent, query) => [...parent.querySelectorAll(query)].map(
    e => ({text: e.textContent, colour: getComputedStyle(e).fill, ...e.getBoundingClientRect().toJSON()}));
const charts = [...document.querySelectorAll('svg')].map(svg => ({
    frame: svg.getBoundingClientRect().toJSON(), labels: boxes(svg, 'text'), shapes: boxes(svg, 'rect, circle')}));
const {scrollWidth, clientWidth} = document.documentElement;
const legend = [...document.querySelectorAll('.legend i')].map(e => getComputedStyle(e).backgroundColor);
document.body.textContent = JSON.stringify({charts, legend, overflow: scrollWidth - clientWidth});
</script>"""


def measure_in_browser(page, folder):
    browser = shutil.which("chromium")
    if not browser:
        (pytest.fail if os.environ.get("NPUQ_REQUIRE_SHARED") else pytest.skip)("chromium is missing")
    copy = folder / "measured.html"
    copy.write_text(page.read_text() + MEASURE)
    # Root needs --no-sandbox. The last three keep the browser off the network.
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--window-size=1280,900"]
    flags += ["--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = [browser, *flags, f"--user-data-dir={folder / 'profile'}", "--dump-dom", copy.as_uri()]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True)
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", done.stdout, re.DOTALL)[1]))


def test_the_page_of_a_long_model_is_legible_in_a_browser(tmp_path):
    def collide(a, b):
        return a["left"] < b["right"] and b["left"] < a["right"] and a["top"] < b["bottom"] and b["top"] < a["bottom"]

    def inside(part, frame):
        return all(
            frame[a] - 1 <= part[a] <= part[b] <= frame[b] + 1 for a, b in [("left", "right"), ("top", "bottom")]
        )

    figures = run(chain(250), *U55, "--html", tmp_path / "page.html").figures
    page = measure_in_browser(tmp_path / "page.html", tmp_path)
    arena, cycles, tradeoff = page["charts"]
    assert page["overflow"] == 0
    for chart in page["charts"]:
        assert len(chart["labels"]) > 8
        assert [(a["text"], b["text"]) for a, b in combinations(chart["labels"], 2) if collide(a, b)] == []
        assert [part["text"] for part in chart["labels"] + chart["shapes"] if not inside(part, chart["frame"])] == []
    assert len(arena["shapes"]) == len(figures["arena"])
    assert {shape["colour"] for shape in arena["shapes"] + cycles["shapes"]} == set(page["legend"])
    assert any(re.match(r"peak: [\d.]+ KiB", label["text"]) for label in arena["labels"])
    assert any(label["text"].startswith("chosen: ") for label in tradeoff["labels"])
