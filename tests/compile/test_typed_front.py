"""Types, queries and typed layers, as the compilers see them."""

import re
import subprocess

import numpy as np
import pytest
from harness import COMPILERS, DIGITS, ROOT, compile_cpp, embed, try_compile, unquoted
from tflite_model import Model, pack, unpack

PRELUDE = """#include <npuq/npuq.hpp>
using namespace npuq;
using Npu = ethos_u55<128>;
using A = qint8<0.5f, 1>;
using B = qint8<0.25f, 1>;
"""


def source(folder, code):
    (folder / "code.cpp").write_text(PRELUDE + code)
    return folder / "code.cpp"


def output_of(compiler, folder, *arguments):
    compile_cpp(compiler, *arguments, "-o", folder / "a.out")
    return subprocess.run([folder / "a.out"], capture_output=True, check=True).stdout


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_acceptance_rules_compile(shared, compiler):
    compile_cpp(compiler, "-fsyntax-only", shared / "acceptance/typed_rules.cpp")


def test_the_typed_unit_tests_compile_on_clang():
    compile_cpp("clang", "-fsyntax-only", ROOT / "tests/unit/typed.cpp")


@pytest.mark.parametrize("compiler", COMPILERS)
def test_wrong_types_do_not_compile(tmp_path, compiler):
    lines = {
        "qint8<0.0f> zero;": "finite_and_positive",
        "qint8<-1.0f> negative;": "finite_and_positive",
        "qint16<__builtin_inff()> infinite;": "finite_and_positive",
        "qint8<1.0f, 128> high;": "zero_point_in_range",
        "quint8<1.0f, -1> low;": "zero_point_in_range",
        "qint8_per_axis<0, std::array{1.0f, 0.0f}> channel;": "valid_scalings",
        "tensor<qint8_per_axis<1, std::array{1.0f, 2.0f}>, 2, 3> axis;": "one scale for each index along it",
        "tensor<A, 2, 0> empty;": "positive extents",
        "A converted = B{};": "conversion from",
        "bool compared = A{} < B{};": "operator<|invalid operands",
        "tensor<A, 2> assigned = tensor<B, 2>{};": "conversion from",
        "void set(tensor<A, 2> t) { t.set(0, B{}); }": "cannot convert|no viable conversion",
        "tensor<A, 2> few{{1}};": "no matching",
        "qint8_covering<1.0f, -1.0f> reversed;": "constraint",
        "auto bias = quantize_bias<A>(tensor<float, 1>{{3e8f}}, tensor<B, 1, 1>{});": "a_bias_is_too_large",
        "ethos_u55<512> npu;": "known_mac_count",
    }
    flags = ["-ferror-limit=0"] if compiler == "clang" else []
    errors = try_compile(compiler, "-fsyntax-only", *flags, source(tmp_path, "\n".join(lines))).stderr
    assert errors.count("error:") >= len(lines)
    for number, words in enumerate(lines.values(), PRELUDE.count("\n") + 1):
        own, following = (errors.find(f"code.cpp:{n}:") for n in (number, number + 1))
        earlier = errors.rfind(f"code.cpp:{number - 1}:")
        assert own >= 0
        assert re.search(words, errors[max(earlier, 0) : following]), words


OFFENDERS = """
constexpr auto x = input<tensor<A, 1, 300, 4, 8>>;
constexpr auto pooled = layer<op::max_pool_2d{.size = {299, 1}}>(x);
constexpr network net{layer<op::maximum{}, A>(pooled, layer<op::quantize{}, B>(pooled)), layer<op::arg_max{{1}}>(x)};
arena<model<net, Npu>> memory;
"""


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(
    ("code", "words"),
    [
        (
            OFFENDERS,
            [
                "operator 0 (MAX_POOL_2D): the window must be at most 256 high, but it is 299",
                "operator 2 (MAXIMUM): both inputs must have the scale and zero point of the output, but input 1 is",
                "operator 3 (ARG_MAX): each result must come from at most 128 values, but each comes from 300",
                "{.allow_cpu = {npuq::op::max_pool_2d{}, npuq::op::maximum{}, npuq::op::arg_max{}}}",
            ],
        ),
        (
            "type_of<layer<op::add{}>(input<tensor<A, 2>>, input<tensor<B, 2>, 1>)> sum;",
            ["operator 0 (ADD): 8- and 16-bit data must have a scale and a zero point, but output 0 has none"],
        ),
        (
            "status f(tensor<A, 3> out, tensor<A, 2> in) { return compute<op::relu{}>(out, in); }",
            ["output 0 is declared as [3] and comes out as [2]"],
        ),
    ],
    ids=["offenders", "unknown", "kernel"],
)
def test_a_wrong_network_is_one_short_error(tmp_path, compiler, code, words):
    errors = try_compile(compiler, "-fsyntax-only", source(tmp_path, code)).stderr
    assert errors.count("error:") == 1, errors
    assert len(errors.splitlines()) <= 25
    assert all(part in unquoted(errors) for part in words), errors


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_typed_network_and_its_file_give_the_same_image(tmp_path, compiler):
    rng, m = np.random.default_rng(0), Model()
    weights, bias, scales = rng.integers(-127, 128, (3, 2, 2, 3)), [70, -800, 9], [0.5, 0.25, 0.125]
    x = m.input((1, 6, 6, 3), np.int8, 0.5, 1)
    operands = [x, m.constant(weights, np.int8, scales), m.constant(bias)]
    y = m.apply("CONV_2D", operands, m.tensor(x.shape, np.int8, 0.25, 1), "Conv2D", strideW=1, strideH=1)
    z = m.apply("ADD", [x, y], m.like(x, x.shape), "Add", fusedActivationFunction=1)
    m.apply("SOFTMAX", [z], m.tensor(x.shape, np.int8, 1 / 256, -128), "Softmax", beta=1.0)
    code = """
        #include <cstdio>
        constexpr unsigned char file[] =
        #include MODEL
            ;
        constexpr tensor<qint8_per_axis<0, std::array{0.5f, 0.25f, 0.125f}>, 3, 2, 2, 3> weights{{WEIGHTS}};
        constexpr tensor<int, 3> bias{{70, -800, 9}};
        constexpr auto x = input<tensor<A, 1, 6, 6, 3>>;
        constexpr auto y = layer<op::conv_2d{}, B>(x, constant<weights>, constant<bias>);
        constexpr network typed{layer<op::softmax{}>(layer<op::add{activation::relu}, A>(x, y))};
        int main() {
            std::fwrite(model<file, Npu>::image().data(), 1, model<file, Npu>::flash_bytes, stdout);
            std::fwrite(model<typed, Npu>::image().data(), 1, model<typed, Npu>::flash_bytes, stdout);
        }""".replace("WEIGHTS", ", ".join(map(str, weights.flat)))
    both = output_of(compiler, tmp_path, embed(m.bytes(), tmp_path), source(tmp_path, code))
    assert both.count(b"COP1") == 2
    assert both[: len(both) // 2] == both[len(both) // 2 :]


def test_inputs_and_outputs_have_names(tmp_path):
    root = unpack(DIGITS.read_bytes())
    root.signatureDefs[0].inputs[0].name = "image"
    root.subgraphs[0].tensors[root.subgraphs[0].outputs[0]].name = 'scores "0"'
    code = r"""
        constexpr unsigned char file[] =
        #include MODEL
            ;
        arena<model<file, cpu>> memory;
        int main() {
            model<file, cpu> net{memory};
            return net.input<"image">().data() != net.input<0>().data() ||
                   net.output<"scores \"0\"">().data() != net.output<0>().data();
        }"""
    flag = embed(pack(root), tmp_path)
    assert output_of("g++", tmp_path, flag, source(tmp_path, code)) == b""
    errors = try_compile("g++", "-fsyntax-only", flag, source(tmp_path, code.replace("image", "other"))).stderr
    assert "the model has no input of that name" in errors


def test_three_operators_link_three_kernels(tmp_path):
    code = """
        constexpr auto x = input<tensor<A, 1, 4, 4, 8>>;
        constexpr network net{layer<op::softmax{}>(layer<op::max_pool_2d{{2, 2}}>(layer<op::mul{}, B>(x, x)))};
        arena<model<net, cpu>> memory;
        status run() { return model<net, cpu>{memory}.run(); }"""
    compile_cpp("g++", "-O2", "-c", source(tmp_path, code), "-o", tmp_path / "unit.o")
    symbols = subprocess.run(["nm", tmp_path / "unit.o"], capture_output=True, text=True, check=True).stdout
    functions = re.findall(r"^\w+ [tTwW] \S*?run_kernel\S*?7kernels(\d+)(\w+)", symbols, re.MULTILINE)
    assert sorted(name[: int(length)] for length, name in functions) == ["pairwise", "pooling", "softmax"]
    assert len(re.findall(r"^\w+ [tTwW] ", symbols, re.MULTILINE)) <= 5  # beside them, the run and perhaps its steps


RESOLVER = """
    ABS ADD ADD_N ARG_MAX ARG_MIN ASSIGN_VARIABLE AVERAGE_POOL_2D BATCH_MATMUL BATCH_TO_SPACE_ND BROADCAST_ARGS
    BROADCAST_TO CALL_ONCE CAST CEIL CIRCULAR_BUFFER CONCATENATION CONV_2D COS CUMSUM DEPTH_TO_SPACE DEPTHWISE_CONV_2D
    DEQUANTIZE DIV DYNAMIC_UPDATE_SLICE ELU EMBEDDING_LOOKUP EQUAL EXP EXPAND_DIMS FILL FLOOR FLOOR_DIV FLOOR_MOD
    FULLY_CONNECTED GATHER GATHER_ND GREATER GREATER_EQUAL HARD_SWISH IF L2_NORMALIZATION L2_POOL_2D LEAKY_RELU LESS
    LESS_EQUAL LOG LOG_SOFTMAX LOGICAL_AND LOGICAL_NOT LOGICAL_OR LOGISTIC MAX_POOL_2D MAXIMUM MEAN MINIMUM MIRROR_PAD
    MUL NEG NOT_EQUAL PACK PAD PADV2 PRELU QUANTIZE READ_VARIABLE REDUCE_ALL REDUCE_MAX REDUCE_MIN RELU RELU6 RESHAPE
    RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR REVERSE_V2 ROUND RSQRT SELECT_V2 SHAPE SIN SLICE SOFTMAX SPACE_TO_BATCH_ND
    SPACE_TO_DEPTH SPLIT SPLIT_V SQRT SQUARE SQUARED_DIFFERENCE SQUEEZE STRIDED_SLICE SUB SUM SVDF TANH TRANSPOSE
    TRANSPOSE_CONV UNIDIRECTIONAL_SEQUENCE_LSTM UNPACK VAR_HANDLE WHILE ZEROS_LIKE
    SignalDelay SignalEnergy SignalFftAutoScale SignalFilterBank SignalFilterBankLog SignalFilterBankSpectralSubtraction
    SignalFilterBankSquareRoot SignalFramer SignalIrfft SignalOverlapAdd SignalPCAN SignalRfft SignalStacker
    SignalWindow TFLite_Detection_PostProcess TFLM_DECODE ethos-u
"""


def test_the_table_has_every_operator_of_tflite_micros_resolver():
    rows = re.findall(r"^\| (\S+) \|", (ROOT / "docs/operators.md").read_text(), re.MULTILINE)
    assert set(RESOLVER.split()) - set(rows) == set()


def test_the_table_of_operators_is_current():
    table = subprocess.run([ROOT / "build/tools/operator_table"], capture_output=True, text=True, check=True).stdout
    assert (ROOT / "docs/operators.md").read_text() == table
