"""Checks that do not rest on npuq's own reading of the hardware."""

import re

import numpy as np
import pytest
from ethosu import mlw_codec
from ethosu.vela import api
from harness import NPUS, TINY, check, run
from random_models import Generator
from tflite_model import pack, schema, unpack
from vela_view import accelerator, as_vela_starts_them, read_streams, vela


@pytest.mark.parametrize("target", NPUS)
def test_the_simulator_runs_velas_streams(shared, tmp_path, target):
    for name in TINY:
        for optimise in ("Performance", "Size"):
            vela(shared / "models" / name, tmp_path / f"{name}-{optimise}", target, optimise)
    check("", *tmp_path.iterdir())


def models(shared):
    """All but the one that Vela cannot read."""
    return [case for case in sorted((shared / "models").iterdir()) if case.name != "mynanet_attention_i8"]


@pytest.mark.parametrize("half", [0, 1])
def test_velas_output_for_every_model_runs_and_leaves_no_less_on_the_cpu(shared, tmp_path, half):
    for case in models(shared)[half::2]:
        report = vela(case, tmp_path / case.name, "ethos-u55-128")
        result = run(tmp_path / case.name / "model.tflite", data=(case / "input.bin").read_bytes())
        expected = (case / "expected.bin").read_bytes()
        if case.name == "deepfilternet2_16x8":  # docs/simulator.md says what is wrong with these two
            assert "(BATCH_MATMUL): the shapes of its operands must fit together" in result.error
        elif case.name == "lstm_mnist_i8":
            errors = np.frombuffer(result.output, np.int8).astype(int) - np.frombuffer(expected, np.int8)
            assert abs(errors).max() <= 7 and np.count_nonzero(errors) < 0.03 * errors.size
        else:
            assert (result.error, result.output == expected) == ("", True), case.name
        ours = run(case / "model.tflite", "--target", "ethos-u55-128", "--allow-cpu", "--allow-inexact")
        assert ours.figures["cpu_operators"] <= int(re.search(r"CPU operators = (\d+)", report)[1]), case.name


def in_flight(stream, target):
    """For each operation, how many transfers and kernels may still run when it starts."""
    transfers = kernels = 0
    for started in stream:
        transfers = transfers if started.dma_wait is None else min(transfers, started.dma_wait)
        kernels = kernels if started.kernel_wait is None else min(kernels, started.kernel_wait)
        yield transfers, kernels
        if isinstance(started.operation, api.NpuDmaOperation):
            transfers = min(transfers + 1, 1 if "u55" in target else 2)
        else:
            kernels = min(kernels + 1, 2)


def check_blocks_and_waits(listing, target):
    allowed = {}
    for ours in read_streams(listing):
        theirs = as_vela_starts_them([started.operation for started in ours], target)
        for index, (a, b, (transfers, kernels)) in enumerate(zip(ours, theirs, in_flight(ours, target), strict=True)):
            assert b.dma_wait is None or transfers <= b.dma_wait, index
            assert b.kernel_wait is None or kernels <= b.kernel_wait, index
            op = a.operation
            if isinstance(op, api.NpuDmaOperation):
                continue
            assert a.blockdep <= b.blockdep, index
            key = (op.op_type, op.ifm.data_type, op.ifm.shape.depth, op.ofm.shape, op.block_config, op.ifm_upscale)
            key += (op.kernel and tuple(vars(op.kernel).values()), op.ifm2_scalar, bool(op.activation))
            if key not in allowed:
                allowed[key] = op.block_config in api.npu_find_block_configs(op, accelerator(target))
            assert allowed[key], (index, key)
    return len(allowed)


@pytest.mark.parametrize("target", NPUS)
@pytest.mark.parametrize("optimise", ["speed", "size"])
def test_blocks_and_waits_of_real_models(shared, target, optimise):
    for name in TINY:
        result = run(
            shared / "models" / name / "model.tflite", "--target", target, "--optimise", optimise, "--disassemble"
        )
        assert check_blocks_and_waits(result.listing, target) > 0


@pytest.mark.parametrize("target", NPUS)
def test_blocks_and_waits_of_random_models(target):
    first = 40 * NPUS.index(target)
    results = [
        run(
            Generator(seed).build().bytes(),
            "--target",
            target,
            "--allow-cpu",
            "--disassemble",
            "--optimise",
            ("speed", "size")[seed % 2],
        )
        for seed in range(first, first + 40)
    ]
    assert sum(check_blocks_and_waits(result.listing, target) for result in results) > 40


def weights_of(root):
    """Views of the weights of each layer in order, as output, height, width, input."""
    graph, kinds = root.subgraphs[0], schema.BuiltinOperator
    for operator in graph.operators:
        code = root.operatorCodes[operator.opcodeIndex]
        kind = max(code.builtinCode, code.deprecatedBuiltinCode)
        if kind in (kinds.CONV_2D, kinds.DEPTHWISE_CONV_2D, kinds.FULLY_CONNECTED):
            tensor = graph.tensors[operator.inputs[1]]
            values = root.buffers[tensor.buffer].data.view(np.int8).reshape(tensor.shape)
            if kind == kinds.FULLY_CONNECTED:
                values = values[:, None, None, :]
            yield values.transpose(3, 1, 2, 0) if kind == kinds.DEPTHWISE_CONV_2D else values


def with_columns_as_depth(weights, op):
    """Of a strided first layer with SAME padding, whose width is a multiple of its stride."""
    stride, width = op.ifm.shape.depth // weights.shape[3], weights.shape[2]
    before = op.padding.left * stride - (width - stride) // 2
    filled = np.pad(weights, [(0, 0), (0, 0), (before, op.kernel.width * stride - width - before), (0, 0)])
    return filled.reshape(*weights.shape[:2], op.kernel.width, -1)


def weight_streams(result):
    """Each operation whose weights no earlier one used, with the bytes of each core's stream."""
    copies, seen = [], set()
    for started in (started for stream in read_streams(result.listing) for started in stream):
        op = started.operation
        if isinstance(op, api.NpuDmaOperation):
            copies.append(op)
            continue
        places = []
        for region, address, length in op.weights:
            for copy in reversed(copies if region else []):
                if copy.dest.region == region and 0 <= address - copy.dest.address < copy.dest.length:
                    address += copy.src.address - copy.dest.address
                    break
            places.append((address, length))
        if places and places[0] not in seen:
            seen.add(places[0])
            yield op, [result.image[address : address + length] for address, length in places]


@pytest.mark.parametrize("target", NPUS)
@pytest.mark.parametrize("name", TINY)
def test_velas_decoder_returns_the_weights_in_velas_order(shared, name, target):
    root = unpack(bytearray((shared / "models" / name / "model.tflite").read_bytes()))
    for layer in weights_of(root):
        layer[0][layer[0] == 0] = 1  # so that no channel is dead, and dropped
    streams = weight_streams(run(pack(root), "--target", target, "--disassemble"))
    cores = 2 if target == "ethos-u65-512" else 1
    for layer in weights_of(root):
        while len(layer):
            op, encoded = next(streams)
            weights, layer = np.split(layer, [op.ofm.shape.depth])
            depthwise = isinstance(op, api.NpuConvDepthWiseOperation)
            if not depthwise and op.ifm.shape.depth != weights.shape[3]:
                weights = with_columns_as_depth(weights, op)
            for core, ours in enumerate(encoded):
                volume = np.ascontiguousarray(weights[core::cores], np.int16)
                theirs = api.npu_encode_weights(
                    accelerator(target),
                    volume,
                    (1, 1),
                    8,
                    op.block_config.depth // cores,
                    depthwise,
                    op.block_traversal,
                )
                assert mlw_codec.decode(bytearray(ours)) == mlw_codec.decode(theirs)
    assert not list(streams)


@pytest.mark.parametrize("name", TINY)
def test_weights_are_at_most_3_percent_larger_than_velas(shared, tmp_path, name):
    report = vela(shared / "models" / name, tmp_path / name, "ethos-u55-128")
    theirs = 1024 * float(re.search(r"NPU Encoded Weights Size +([\d.]+) KiB", report)[1])
    result = run(shared / "models" / name / "model.tflite", "--target", "ethos-u55-128", "--disassemble")
    assert 0 < sum(len(encoded[0]) for _, encoded in weight_streams(result)) <= 1.03 * theirs
