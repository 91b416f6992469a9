"""npuq-run as a user meets it: good files, bad files and wrong usage."""

import subprocess

import numpy as np
import pytest
from harness import DIGITS, RUNNER, run
from tflite_model import Model, flatten, pack, reference, schema, unpack

IMAGES = [[np.random.default_rng(seed).integers(-128, 128, (1, 8, 8, 1), np.int8)] for seed in range(3)]


def changed(change):
    root = unpack(DIGITS.read_bytes())
    change(root)
    return pack(root)


def refusal(model, *flags, data=None):
    result = run(model, *flags, data=data)
    assert (result.status, result.output, result.figures) == (1, b"", {})
    return result.error


@pytest.mark.parametrize("target", ["cpu", "ethos-u55-128"])
def test_runs_and_reports(target):
    result = run(DIGITS, "--target", target, data=flatten(IMAGES))
    assert result.output == flatten(reference(DIGITS.read_bytes(), IMAGES))
    assert result.figures["flash_bytes"] == len(result.image)
    assert result.figures["sram_bytes"] >= 64
    assert (result.figures["cpu_operators"] == 0) == (target != "cpu")


@pytest.mark.parametrize(
    "content", [b"", b"TFL3", b"version https://git-lfs.github.com/spec/v1\n", b"PK\3\4" + bytes(99)]
)
def test_a_file_that_is_not_tflite(content):
    assert "not a TFLite model" in refusal(content)


def test_a_file_cut_short_anywhere():
    whole = DIGITS.read_bytes()
    for size in range(8, len(whole) - 8, 97):
        assert refusal(whole[:size]) == "npuq-run: the file is cut short or damaged: it refers to data past its end\n"


def test_a_damaged_file_never_crashes():
    rng, whole = np.random.default_rng(1), DIGITS.read_bytes()
    for trial in range(400):
        damaged = bytearray(whole)
        for at in rng.integers(0, len(whole), 6):
            damaged[at] = rng.choice([0, 1, 127, 128, 255, rng.integers(256)])
        result = run(bytes(damaged), "--target", ["cpu", "ethos-u55-64"][trial % 2], data=flatten(IMAGES))
        assert result.status == 0 or (result.status == 1 and "simulator" not in result.error), (trial, result.error)


def test_a_float_model_on_an_npu():
    m = Model()
    x = m.input((1, 4), np.float32)
    for _ in range(3):
        x = m.apply("FULLY_CONNECTED", [x, m.constant(np.ones((4, 4)), np.float32), None], m.tensor((1, 4), np.float32))
    message = refusal(m.bytes(), "--target", "ethos-u55-128")
    assert "but input 0 is float32" in message and "quantize the whole model" in message
    assert message.count("\n") == 3


def test_unknown_operators_are_named():
    m = Model()
    x = m.input((4,), np.int8, 1.0)
    m.apply("FlexErf\x1b", [m.apply("RFFT2D", [x], m.like(x, (4,)))], m.like(x, (4,)))
    message = refusal(m.bytes())
    assert "operator 0 is RFFT2D, which npuq does not support" in message
    assert "operator 1 is FlexErf?," in message


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda root: setattr(root, "version", 4), "schema version 4"),
        (lambda root: setattr(root.operatorCodes[0], "version", 99), "version 99 is newer"),
        (
            lambda root: setattr(root.subgraphs[0].operators[0].builtinOptions, "fusedActivationFunction", 4),
            "fused activation 4",
        ),
        (lambda root: setattr(root.subgraphs[0].operators[0].builtinOptions, "strideW", 0), "stride or dilation is 0"),
        (lambda root: setattr(root.subgraphs[0].tensors[0], "type", schema.TensorType.FLOAT16), "float16"),
        (lambda root: setattr(root.subgraphs[0].tensors[0], "shape", [1, 9, 8, 1]), "is declared as"),
        (lambda root: setattr(root.subgraphs[0].tensors[0], "shape", [1 << 20, 1 << 20, 8, 1]), "above the limit"),
        (lambda root: setattr(root.subgraphs[0], "outputs", [999]), "refers to tensor 999"),
        (lambda root: setattr(root.subgraphs[0], "inputs", []), "stays unknown"),
    ],
)
def test_what_is_wrong_with_a_model_is_named(change, words):
    assert words in refusal(changed(change))


@pytest.mark.parametrize("size", [0, 63, 65])
def test_input_of_the_wrong_size(size):
    assert f"has {size} bytes, and each run takes 64" in refusal(DIGITS, data=bytes(size))


def test_files_that_cannot_be_read_or_written(tmp_path):
    assert "No such file" in refusal(tmp_path / "missing.tflite")
    assert "Is a directory" in refusal(tmp_path)
    done = subprocess.run([RUNNER, DIGITS, "--json", tmp_path / "no" / "report"], capture_output=True, text=True)
    assert done.returncode == 1
    assert "cannot write" in done.stderr


def test_a_refusal_leaves_an_earlier_output_as_it_was(tmp_path):
    (tmp_path / "in").write_bytes(bytes(100))
    (tmp_path / "out").write_bytes(b"earlier")
    assert subprocess.run([RUNNER, DIGITS, "--input", tmp_path / "in", "--output", tmp_path / "out"]).returncode == 1
    assert (tmp_path / "out").read_bytes() == b"earlier"


@pytest.mark.parametrize(
    "flags", [["--target", "ethos-u85-64"], ["--optimise", "1"], ["--sram-limit", "-1"], ["--input", "x"], ["--what"]]
)
def test_wrong_usage_exits_with_2(flags):
    assert run(DIGITS, *flags).status == 2


@pytest.mark.parametrize("name", ["UINT16", "COMPLEX64", "FLOAT16"])
def test_only_float_tensors_are_told_to_be_quantized(name):
    root = unpack(DIGITS.read_bytes())
    root.subgraphs[0].tensors[0].type = getattr(schema.TensorType, name)
    error = run(pack(root)).error
    assert f"but it has the type {name.lower()}" in error
    assert ("quantize the" in error) == (name == "FLOAT16")


def test_the_model_can_be_printed_after_each_stage():
    def printed(stage):
        return run(DIGITS, "--target", "ethos-u55-128", "--optimise", "size", "--print-after", stage)

    assert "0 CONV_2D on the NPU" in printed("partition").listing
    assert "0 convolution on the NPU\n    kernel 3x3" in printed("legalize").listing
    assert "task 1 of operator 0: npu convolution" in printed("lower").listing
    assert "the feature maps end at" in printed("schedule").listing
    unknown = printed("optimise")
    assert unknown.status == 2 and "fuse-activations" in unknown.error
