"""Models compiled by the C++ compiler."""

import re
import subprocess

import numpy as np
import pytest
from harness import COMPILERS, DIGITS, ROOT, TINY, compile_cpp, embed, run, try_compile, unquoted
from random_models import Generator, difference
from tflite_model import Model, flatten, reference, unpack

HERE = ROOT / "tests/compile"
U55 = "npuq::ethos_u55<128>"


def check_image(model, folder, compiler, target, is_large):
    flags = ["-march=native", "-DTARGET=npuq::" + re.sub(r"ethos-(u..)-(\d+)", r"ethos_\1<\2>", target)]
    flags += ["-fconstexpr-ops-limit=4000000000"] if compiler == "g++" and is_large else []
    compile_cpp(compiler, *flags, embed(model, folder), HERE / "write_image.cpp", "-o", folder / "a.out")
    image = subprocess.run([folder / "a.out"], capture_output=True, check=True).stdout
    assert image == run(model, "--target", target, "--allow-cpu").image


def check_static(case, folder, compiler, *flags):
    source = case.parents[1] / "acceptance/static_model.cpp"
    compile_cpp(compiler, *flags, embed(next(case.glob("model.*")), folder), source, "-o", folder / "a.out")
    subprocess.run([folder / "a.out", case / "input.bin", folder / "out"], check=True)
    assert (folder / "out").read_bytes() == (case / "expected.bin").read_bytes()


@pytest.mark.parametrize("name", TINY)
@pytest.mark.parametrize("flag", [f"-DNPU={U55}", "-march=native"])
def test_the_acceptance_program_reproduces_the_expected_bytes(shared, tmp_path, name, flag):
    check_static(shared / "models" / name, tmp_path, "g++", "-O2", flag)


@pytest.mark.parametrize(
    ("name", "compiler", "flag"),
    [
        ("coverage/dense_int4_weights", "clang", "-DNPU=npuq::ethos_u85<256>"),
        ("coverage/div_int8", "g++", f"-DNPU={U55}"),
        ("coverage/keras_causal_decoder", "g++", "-march=native"),
        ("coverage/keras_top_k", "clang", "-march=native"),
        ("coverage/lstm_int16_activations", "g++", "-march=native"),
        ("coverage/quantize_to_int32", "clang", "-march=native"),
        ("coverage/while_recurrent_cell", "g++", "-march=native"),
        ("coverage/while_recurrent_cell", "clang", "-march=native"),
        ("tosa/resnet8", "g++", "-march=native"),
    ],
)
def test_static_models_of_the_rarer_kinds_are_exact(shared, tmp_path, name, compiler, flag):
    check_static(shared / name, tmp_path, compiler, flag)


@pytest.mark.parametrize(
    ("name", "compiler", "target"),
    [
        ("resnet8", "g++", "ethos-u55-128"),
        ("resnet8", "clang", "ethos-u85-256"),
        ("ds_cnn", "clang", "cpu"),
        ("gru", "g++", "ethos-u65-256"),
    ],
)
def test_a_tosa_file_gives_the_same_image_at_compile_time(shared, tmp_path, name, compiler, target):
    check_image(shared / "tosa" / name / "model.tosa", tmp_path, compiler, target, is_large=name == "gru")


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(
    ("name", "target"),
    [
        *((name, "ethos-u55-128") for name in TINY),
        ("kws", "ethos-u55-32"),
        ("kws", "ethos-u55-64"),
        ("resnet8", "ethos-u55-256"),
        ("resnet8", "ethos-u65-256"),
        ("vww", "ethos-u65-512"),
        ("kws", "ethos-u85-256"),
        ("resnet8", "ethos-u85-1024"),
        ("kws", "cpu"),
        ("mww_okay_nabu_v2_i8", "ethos-u55-128"),
        ("mww_okay_nabu_v2_i8", "cpu"),
        ("mynanet_attention_i8", "ethos-u55-128"),
        ("lstm_mnist_i8", "ethos-u55-128"),
        ("blazeface_i8", "ethos-u55-64"),
    ],
)
def test_compile_time_and_run_time_give_the_same_image(shared, tmp_path, compiler, name, target):
    check_image(shared / "models" / name / "model.tflite", tmp_path, compiler, target, is_large=name not in TINY)


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("name", ["resnet8", "vww"])
def test_size_mode_gives_the_same_image_at_compile_time(shared, tmp_path, compiler, name):
    model = shared / "models" / name / "model.tflite"
    compile_cpp(
        compiler,
        f"-DTARGET={U55}",
        "-DSMALL",
        embed(model, tmp_path),
        HERE / "write_image.cpp",
        "-o",
        tmp_path / "a.out",
    )
    image = subprocess.run([tmp_path / "a.out"], capture_output=True, check=True).stdout
    assert image == run(model, "--target", "ethos-u55-128", "--optimise", "size").image


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("seed", range(6))
def test_random_graphs_give_the_reference_outputs_when_compiled_statically(shared, tmp_path, compiler, seed):
    g = Generator(seed)
    m = g.build(layers=12)
    runs = [[g.values(t.shape, t.dtype) for t in m.inputs]]
    (tmp_path / "in").write_bytes(flatten(runs))
    compile_cpp(
        compiler,
        "-march=native",
        embed(m.bytes(), tmp_path),
        shared / "acceptance/static_model.cpp",
        "-o",
        tmp_path / "a.out",
    )
    subprocess.run([tmp_path / "a.out", tmp_path / "in", tmp_path / "out"], check=True)
    assert difference(reference(m.bytes(), runs), (tmp_path / "out").read_bytes()) == ""


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(("seed", "layer"), [(0, "reduce"), (1, "reduce"), (2, None), (3, None), (4, None), (5, None)])
def test_random_graphs_give_the_same_stream_at_compile_time(tmp_path, compiler, seed, layer):
    check_image(Generator(seed).build(layer, layers=25).bytes(), tmp_path, compiler, "ethos-u55-128", is_large=True)


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_the_object_holds_neither_the_file_nor_the_compiler(shared, tmp_path, compiler, level):
    model, target = shared / "models/kws/model.tflite", tmp_path / "unit.o"
    flags = [level, "-fno-exceptions", "-fno-rtti", "-fno-delete-null-pointer-checks", embed(model, tmp_path)]
    compile_cpp(compiler, *flags, "-c", shared / "acceptance/firmware_unit.cpp", "-o", target)
    weights = max((bytes(b.data) for b in unpack(model.read_bytes()).buffers if b.data is not None), key=len)
    assert b"TFL3" not in target.read_bytes()
    assert weights[:32] not in target.read_bytes()
    symbols = subprocess.run(["nm", "-C", target], capture_output=True, text=True, check=True).stdout
    assert "npuq::front::image" in symbols
    assert not re.search(r"npuq::(tflite|compiler|ethosu|list|graph)|operator new|malloc|GLOBAL__sub", symbols)
    size = int(subprocess.run(["size", target], capture_output=True, text=True, check=True).stdout.split()[9])
    assert size - run(model, "--target", "ethos-u55-128").figures["flash_bytes"] < (1000 if level == "-O2" else 8000)


def float_model():
    m = Model()
    m.apply(
        "FULLY_CONNECTED",
        [m.input((1, 4), np.float32), m.constant(np.ones((4, 4)), np.float32)],
        m.tensor((1, 4), np.float32),
    )
    return m.bytes()


def tall_pool():
    m = Model()
    x = m.input((1, 300, 1, 1), np.int8, 1.0)
    m.apply(
        "MAX_POOL_2D",
        [x],
        m.like(x, (1, 1, 1, 1)),
        "Pool2D",
        padding=1,
        strideH=1,
        strideW=1,
        filterHeight=300,
        filterWidth=1,
    )
    return m.bytes()


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(
    ("model", "words"),
    [
        (DIGITS.read_bytes()[:3000], ["the file is cut short or damaged"]),
        (b"not a model at all", ["the file is not a TFLite model"]),
        (float_model(), ["operator 0 (FULLY_CONNECTED)", "but input 0 is float32", "quantize the whole model"]),
        (
            tall_pool(),
            ["the window must be at most 256 high, but it is 300", "{.allow_cpu = {npuq::op::max_pool_2d{}}}"],
        ),
    ],
    ids=["cut", "other", "float", "rule"],
)
def test_a_refusal_is_one_short_error(shared, tmp_path, compiler, model, words):
    done = try_compile(
        compiler, "-fsyntax-only", f"-DNPU={U55}", embed(model, tmp_path), shared / "acceptance/static_model.cpp"
    )
    assert done.stderr.count("error:") == 1, done.stderr
    assert len(done.stderr.splitlines()) <= 25
    assert all(part in unquoted(done.stderr) for part in words), done.stderr
