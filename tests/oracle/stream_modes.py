"""What a disassembled stream asks of the hardware: its register modes, and the bytes that it reads and writes."""

import numpy as np

KERNELS = ("conv", "depthwise", "pool", "elementwise")
UNARY = ("clz", "abs", "leaky_relu")
SCALAR, REVERSED, BRICKS = 0x80, 0x40, 0x40


def commands(listing):
    """Each command that sets no register: its name, its parameter, and the registers at that time."""
    registers = {}
    for line in listing.splitlines():
        name, value, *_ = [*line.split()[1:], ""]
        if name in (*KERNELS, "dma_start", "dma_wait", "kernel_wait", "stop"):
            yield name, value, registers
        else:
            registers[name] = int(value)


def element_bytes(r, port):
    return 1 << (r[f"{port}_precision"] >> (1 if port == "ofm" else 2) & 3)


def stride(r, port, axis):
    return (r[f"{port}_stride_{axis}"] + 2**31) % 2**32 - 2**31


def ports_of(name, mode, r):
    binary = name == "elementwise" and mode not in UNARY and not r["ifm2_broadcast"] & SCALAR
    return ["ifm", "ofm", "ifm2"] if binary else ["ifm", "ofm"]


def kernel_modes(name, mode, r):
    what = mode if name in ("pool", "elementwise") else name
    bits_in, bits_out = (8 * element_bytes(r, port) for port in ("ifm", "ofm"))
    windowed = name != "elementwise" and r["kernel_height_m1"] + r["kernel_width_m1"] > 0
    yield f"{name} {what}".replace(f"{name} {name}", name) + f" from {bits_in} to {bits_out} bits"
    if name == "pool" and windowed and bits_in != bits_out:
        yield "a pool with a window that changes type"
    function = r["activation"] & 31
    if function:
        yield f"{'a table' if function >= 16 else 'sigmoid or tanh'} from {bits_in} to {bits_out} bits"
    yield f"rounding mode {r['ofm_precision'] >> 14} in {name}"
    yield f"upscale mode {r['ifm_upscale']}"
    yield f"accumulator format {r['acc_format']}"
    yield f"BLOCKDEP {r['blockdep']}"
    for port in ports_of(name, mode, r):
        yield f"{port} in {'NHCWB16' if r[f'{port}_precision'] & BRICKS else 'NHWC'}"
        if min(stride(r, port, axis) for axis in "yx") <= 0:
            yield f"{port} with a {'zero' if 0 in (stride(r, port, axis) for axis in 'yx') else 'negative'} stride"
    if name == "elementwise":
        if mode not in UNARY:
            for bit, word in enumerate(("height", "width", "depth")):
                yield f"broadcast along the {word}: {r['ifm2_broadcast'] >> bit & 1}"
            yield f"scalar {bool(r['ifm2_broadcast'] & SCALAR)}, reversed {bool(r['ifm2_broadcast'] & REVERSED)}"
        return
    yield f"kernel stride bits {r['kernel_stride'] & ~0x243:#x} in {name}"
    for size, sides in (("height", ("top", "bottom")), ("width", ("left", "right"))):
        if max(r[f"ifm_pad_{side}"] for side in sides) > r[f"kernel_{size}_m1"]:
            yield "padding as large as the kernel"


def modes(listing):
    found, unawaited = set(), []
    for name, value, r in commands(listing):
        if name == "dma_start":
            found.add("a transfer to " + ("SHRAM" if r["dma_dst_region"] > 7 else "memory"))
            unawaited.append((r["dma_dst_region"], range(r["dma_dst"], r["dma_dst"] + r["dma_len"])))
        elif name in ("dma_wait", "kernel_wait"):
            found.add(f"{name.upper()} {value}")
            if name == "dma_wait":
                del unawaited[: max(len(unawaited) - int(value), 0)]
        elif name == "stop":
            unawaited.clear()
        else:
            found.update(kernel_modes(name, value, r))
            weights = name in ("conv", "depthwise") and (r["weight_region"], r["weight_base"])
            if weights and any(region == weights[0] and weights[1] in span for region, span in unawaited):
                found.add("staged weights read with no DMA_WAIT")
    return found


def addresses(r, port, shape):
    """Of each byte of a feature map. npuq splits one into tiles only by rows."""
    y, x, c, byte = np.ix_(*map(range, shape), range(element_bytes(r, port)))
    upper_rows = r[f"{port}_height0_m1"] + 1
    rows = np.where(y < upper_rows, r[f"{port}_base0"], r[f"{port}_base2"] - upper_rows * stride(r, port, "y"))
    if r[f"{port}_precision"] & BRICKS:
        within = c // 16 * stride(r, port, "c") + (16 * x + c % 16) * element_bytes(r, port)
    else:
        within = x * stride(r, port, "x") + c * element_bytes(r, port)
    return (rows + y * stride(r, port, "y") + within + byte).ravel()


def shapes_read(name, mode, r, out):
    if name == "elementwise":
        second = [1 if r.get("ifm2_broadcast", 0) >> axis & 1 else out[axis] for axis in range(3)]
        return {"ifm": out, "ifm2": second}
    bits = r["kernel_stride"]
    steps = [1 + (bits >> 1 & 1) + (bits >> 8 & 2), 1 + (bits & 1) + (bits >> 5 & 2)]
    height = (out[0] - 1) * steps[0] + r["kernel_height_m1"] + 1 - r["ifm_pad_top"] - r["ifm_pad_bottom"]
    width = (out[1] - 1) * steps[1] + r["kernel_width_m1"] + 1 - r["ifm_pad_left"] - r["ifm_pad_right"]
    return {"ifm": [height, width, r["ifm_depth_m1"] + 1 if name == "conv" or mode == "reduce_sum" else out[2]]}


def reads_of_unwritten_bytes(listing, arena_bytes):
    """The kernels that read a byte of the arena before any command writes it. The inputs must not be in the arena."""
    arena, written, found = 1, np.zeros(arena_bytes, bool), []
    for index, (name, mode, r) in enumerate(commands(listing)):
        if name == "dma_start" and r["dma_dst_region"] == arena:
            written[r["dma_dst"] : r["dma_dst"] + r["dma_len"]] = True
        if name not in KERNELS:
            continue
        out = [r[f"ofm_{axis}_m1"] + 1 for axis in ("height", "width", "depth")]
        for port, shape in shapes_read(name, mode, r, out).items():
            if port in ports_of(name, mode, r) and r[f"{port}_region"] == arena:
                found += [] if written[addresses(r, port, shape)].all() else [(index, name, mode, port)]
        if r["ofm_region"] == arena:
            written[addresses(r, "ofm", out)] = True
    return found
