"""The register modes in a disassembled stream for the Ethos-U85. The fields are those of u85/registers.hpp."""

from stream_modes import BRICKS, element_bytes, stride

KERNELS = ("conv", "depthwise", "pool", "elementwise", "resize")
UNARY = ("clz", "abs", "leaky_relu", "not")
IN_MEMORY, CHAINED = 0, 2
FUNCTIONS = {1: "u8", 4: "s8", 5: "s8 to s16", 7: "s8 to s32", 8: "s16", 9: "s16 to s32", 10: "tanh", 11: "sigmoid"}


def commands(listing):
    """Each command that sets no register: its name, its parameter, and the registers at that time."""
    registers = {}
    for line in listing.splitlines():
        name, value, *fields = [*line.split()[1:], ""]
        if name in (*KERNELS, "dma_start", "dma_wait", "kernel_wait", "stop"):
            yield name, value, registers
        else:
            registers[name] = int(value)
            registers |= {
                f"{name} {field}": int(number) for field, number in zip(fields[:-1:2], fields[1::2], strict=True)
            }


def storage(r, port):
    return r[f"{port}_precision"] >> 14


def feature_map_modes(port, r):
    yield f"{port} in {'NHCWB16' if r[f'{port}_precision'] & BRICKS else 'NHWC'}"
    strides = [stride(r, port, axis) for axis in "yx" if f"{port}_stride_{axis}" in r]
    if min(strides, default=1) <= 0:
        yield f"{port} with a {'zero' if 0 in strides else 'negative'} stride"


def kernel_modes(name, mode, r):
    what = f"{name} {mode}".strip()
    bits_in, bits_out = (8 * element_bytes(r, port) for port in ("ifm", "ofm"))
    yield f"{what} of {bits_in} bits"
    if bits_out != bits_in:
        yield f"{name} from {bits_in} to {bits_out} bits"
    if function := r["activation"] & 31:
        yield f"the table {FUNCTIONS[function]}"
    yield f"rounding mode {r['ofm_scale round_mode']} in {name}"
    if order := r["ofm_precision"] >> 11 & 7:
        yield f"transposition {order} in {name}"
    if axis := r["ofm_precision"] >> 9 & 3:
        yield f"reversal {axis} in {name}"
    if storage(r, "ofm") == CHAINED:
        yield f"{name} into a chain buffer"
    binary = mode == "weights_ifm2" or (name == "elementwise" and mode not in UNARY)
    for port in ["ifm", "ofm", "ifm2"][: 2 + binary]:
        if storage(r, port) == IN_MEMORY:
            yield from feature_map_modes(port, r)
        if name == "elementwise" and port != "ofm":
            yield from (f"bit {bit} of {port}_broadcast" for bit in range(4) if r[f"{port}_broadcast"] >> bit & 1)
            yield f"dbl_rnd {r.get(f'{port}_scale dbl_rnd', 0)}"
    if name in ("conv", "depthwise", "pool"):
        yield f"{name} of {bits_in} bits with {48 if r['acc_format'] & 1 else 32}-bit accumulators"
    if name in ("conv", "depthwise"):
        yield f"weight format {r['weight_format']:#x}"


def modes(listing):
    found = set()
    for name, value, r in commands(listing):
        if name == "dma_start":
            source = r["dma_src_region"]
            found.add(f"a {(source >> 9 & 3) + 1}-D {'gather' if source >> 11 & 1 else 'DMA'}")
        elif name in ("dma_wait", "kernel_wait"):
            found.add(f"{name.upper()} {value}")
        elif name != "stop":
            found.update(kernel_modes(name, value, r))
    return found
