"""Reads a disassembled stream back into the operations of Vela's Python interface."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from ethosu.vela import api

TYPES = {(0, 0): "UINT8", (1, 0): "INT8", (0, 1): "UINT16", (1, 1): "INT16", (1, 2): "INT32"}
MODES = {"leaky_relu": "LRELU"}
SYSTEMS = {"u55": "Ethos_U55_High_End_Embedded", "u65": "Ethos_U65_Embedded", "u85": "Ethos_U85_SYS_Flash_High"}
BLOCKDEP, DMA_WAIT, KERNEL_WAIT, STARTS = 0x12F, 0x11, 0x12, (0x2, 0x3, 0x5, 0x6, 0x10)


@dataclass
class Started:
    """An operation, and how far it may overlap others: None for a wait that is not there."""

    operation: api.NpuOperation
    blockdep: int
    dma_wait: int | None
    kernel_wait: int | None


def accelerator(target):
    return api.NpuAccelerator[target.title().replace("-", "_")]


def feature_map(r, port, shape):
    bits = r[f"{port}_precision"]
    fm = api.NpuFeatureMap()
    fm.data_type = api.NpuDataType[TYPES[bits & 1, bits >> (1 if port == "ofm" else 2) & 3]]
    fm.layout = api.NpuLayout.NHCWB16 if bits & 0x40 else api.NpuLayout.NHWC
    fm.shape, fm.quantization = api.NpuShape3D(*shape), api.NpuQuantization(1.0, 0)
    if f"{port}_region" in r:
        fm.region = r[f"{port}_region"]
        sizes = (r[f"{port}_{name}_m1"] + 1 for name in ("height0", "height1", "width0"))
        fm.tiles = api.NpuTileBox(*sizes, [r[f"{port}_base{tile}"] for tile in range(4)])
        fm.strides = api.NpuShape3D(*((r[f"{port}_stride_{axis}"] + 2**31) % 2**32 - 2**31 for axis in "yxc"))
    return fm


def set_window(op, r, out):
    """Returns the height and width of the input."""
    bits = r["kernel_stride"]
    stride = [1 + (bits >> 1 & 1) + (bits >> 8 & 2), 1 + (bits & 1) + (bits >> 5 & 2)]
    dilation = [1 + (bits >> 4 & 1), 1 + (bits >> 3 & 1)]
    reach = [r["kernel_height_m1"], r["kernel_width_m1"]]
    op.kernel = api.NpuKernel(reach[1] // dilation[1] + 1, reach[0] // dilation[0] + 1, *stride[::-1], *dilation[::-1])
    op.padding = api.NpuPadding(*(r[f"ifm_pad_{side}"] for side in ("top", "left", "bottom", "right")))
    op.block_traversal = api.NpuBlockTraversal.PART_KERNEL_FIRST if bits & 4 else api.NpuBlockTraversal.DEPTH_FIRST
    op.ifm_upscale = api.NpuResamplingMode[("NONE", "NEAREST", "TRANSPOSE")[r["ifm_upscale"]]]
    sizes = [(out[i] - 1) * stride[i] + reach[i] + 1 - op.padding[i] - op.padding[i + 2] for i in range(2)]
    return [(size + 1) // 2 if r["ifm_upscale"] else size for size in sizes]


def kernel(r, name, mode):
    out = [r[f"ofm_{axis}_m1"] + 1 for axis in ("height", "width", "depth")]
    if name == "elementwise":
        op, size = api.NpuElementWiseOperation(api.NpuElementWiseOp[MODES.get(mode, mode.upper())]), out[:2]
        if mode not in ("clz", "abs", "leaky_relu"):
            bits = r["ifm2_broadcast"]
            op.ifm2 = feature_map(r, "ifm2", [1 if bits & (0x80 | 1 << axis) else out[axis] for axis in range(3)])
            op.ifm2_scalar = 0 if bits & 0x80 else None
    else:
        kinds = {"conv": api.NpuConv2DOperation, "depthwise": api.NpuConvDepthWiseOperation}
        op = api.NpuPoolingOperation(api.NpuPoolingOp[mode.upper()]) if name == "pool" else kinds[name]()
        size = set_window(op, r, out)
    if name in ("conv", "depthwise"):
        for kind, ranges in (("weight", op.weights), ("scale", op.biases)):
            for core in (core for core in (kind, kind + "1") if r.get(f"{core}_length")):
                ranges.append(api.NpuAddressRange(r[f"{kind}_region"], r[f"{core}_base"], r[f"{core}_length"]))
    op.ifm, op.ofm = feature_map(r, "ifm", [*size, r["ifm_depth_m1"] + 1]), feature_map(r, "ofm", out)
    op.block_config = api.NpuShape3D(*(r[f"ofm_blk_{axis}_m1"] + 1 for axis in ("height", "width", "depth")))
    if r["activation"] & 16:
        op.activation = api.NpuActivation(api.NpuActivationOp.TABLE_LOOKUP)
        op.activation.lookup_table_index = r["activation"] & 7
    return op


def read_streams(listing):
    streams, r, waits = [[]], {}, {}
    for line in listing.splitlines():
        name, value, *_ = [*line.split()[1:], ""]
        if name == "stop":
            streams.append([])
            r = {}
        elif name in ("dma_wait", "kernel_wait"):
            waits[name] = int(value)
        elif name in ("conv", "depthwise", "pool", "elementwise", "dma_start"):
            if name == "dma_start":
                ends = (
                    api.NpuAddressRange(r[f"dma_{end}_region"], r[f"dma_{end}"], r["dma_len"]) for end in ("src", "dst")
                )
                op = api.NpuDmaOperation(*ends)
            else:
                op = kernel(r, name, value)
            streams[-1].append(Started(op, r.get("blockdep", 0), waits.get("dma_wait"), waits.get("kernel_wait")))
            waits = {}
        else:
            r[name] = int(value)
    return streams[:-1]


def as_vela_starts_them(operations, target):
    words = iter(api.npu_generate_register_command_stream(operations, accelerator(target)))
    started, values = [], {}
    for word in words:
        if word & 0x4000:
            next(words)
        elif word & 0xFFFF in STARTS:
            waits = values.pop(DMA_WAIT, None), values.pop(KERNEL_WAIT, None)
            started.append(Started(operations[len(started)], values.get(BLOCKDEP, 0), *waits))
        else:
            values[word & 0xFFFF] = word >> 16
    return started


def vela(case, folder, target, optimise="Performance", memory="Shared_Sram"):
    """Make `folder` a case that holds Vela's output. Returns Vela's report."""
    system = SYSTEMS[target.split("-")[1]]
    if memory == "Dedicated_Sram":
        system = "Ethos_U85_SYS_DRAM_Mid" if "u85" in target else "Ethos_U65_High_End"
    folder.mkdir()
    command = [
        Path(sys.executable).with_name("vela"),
        case / "model.tflite",
        "--output-dir",
        folder,
        "--verbose-weights",
    ]
    command += ["--accelerator-config", target, "--optimise", optimise, "--config", "Arm/vela.ini"]
    command += ["--system-config", system, "--memory-mode", memory]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    (folder / "model_vela.tflite").rename(folder / "model.tflite")
    for name in ("input.bin", "expected.bin", "case.json"):
        shutil.copyfile(case / name, folder / name)
    return report


def compile_with_vela(model, folder, target):
    """The bytes of Vela's output, or None if it fails."""
    (folder / "model.tflite").write_bytes(model)
    command = [Path(sys.executable).with_name("vela"), folder / "model.tflite", "--output-dir", folder]
    system = SYSTEMS[target.split("-")[1]]
    command += ["--accelerator-config", target, "--config", "Arm/vela.ini", "--system-config", system]
    done = subprocess.run([*command, "--memory-mode", "Shared_Sram"], capture_output=True)
    return None if done.returncode else (folder / "model_vela.tflite").read_bytes()
