"""Random operators that only move data."""

import math

import numpy as np
from generator import layer


def moved(g, name, inputs, shape, options=None, x=None, **fields):
    return g.model.apply(name, inputs, g.model.like(x or inputs[0], shape), options, **fields)


def axis_of(g, rank):
    return g.between(-rank, rank - 1)


@layer
def reshape(g, x):
    shape, rest = [], math.prod(x.shape)
    for _ in range(g.pick(0, 1, 2, 3, 3, 3, 4)):
        shape.append(g.pick(*(n for n in range(1, 33) if rest % n == 0)) if shape or g.chance(0.3) else 1)
        rest //= shape[-1]
    given = g.model.constant([*shape, g.pick(rest, -1)])
    return g.model.apply("RESHAPE", [x, given], g.model.like(x, (*shape, rest)))


@layer
def squeeze_or_expand(g, x):
    if 1 in x.shape and g.chance(0.5):
        axes = g.pick([], [x.shape.index(1)], [x.shape.index(1) - len(x.shape)])
        return moved(
            g, "SQUEEZE", [x], np.empty(x.shape).squeeze(tuple(axes) or None).shape, "Squeeze", squeezeDims=axes
        )
    axis = axis_of(g, len(x.shape) + 1)
    return len(x.shape) < 6 and moved(
        g, "EXPAND_DIMS", [x, g.model.constant(axis)], np.expand_dims(np.empty(x.shape), axis).shape
    )


@layer
def plain_slice(g, x):
    begin = [g.pick(0, g.between(0, n - 1)) for n in x.shape]
    size = [g.pick(n - b, g.between(1, n - b)) for n, b in zip(x.shape, begin, strict=True)]
    given = [-1 if b + s == n and g.chance(0.5) else s for n, b, s in zip(x.shape, begin, size, strict=True)]
    return 0 < len(x.shape) <= 5 and moved(g, "SLICE", [x, g.model.constant(begin), g.model.constant(given)], size)


@layer
def strided_slice(g, x):
    entries = [
        g.pick(
            slice(None),
            g.between(-n, n - 1),
            *[slice(g.pick(None, g.between(-n - 1, n)), g.pick(None, g.between(-n, n + 2)), g.pick(1, 1, 2, 3, -1, -2))]
            * 3,
        )
        for n in x.shape
    ]
    if entries and g.chance(0.2):
        first = g.between(0, len(entries) - 1)
        entries[first : g.between(first + 1, len(entries))] = [...]
    if len(x.shape) < 5 and g.chance(0.2):
        entries.insert(g.between(0, len(entries)), None)
    shape = np.empty(x.shape)[tuple(entries)].shape
    if not 0 < len(x.shape) <= 5 or 0 in shape:
        return None
    slices = [
        e if isinstance(e, slice) else slice(e, e + 1, 1) if isinstance(e, int) else slice(0, 0, 1) for e in entries
    ]

    def mask(items, test):
        return sum(1 << i for i, item in enumerate(items) if test(item))

    masks = dict(beginMask=mask(slices, lambda s: s.start is None), endMask=mask(slices, lambda s: s.stop is None))
    masks |= dict(ellipsisMask=mask(entries, lambda e: e is ...), newAxisMask=mask(entries, lambda e: e is None))
    lists = [g.model.constant(v) for v in zip(*((s.start or 0, s.stop or 0, s.step or 1) for s in slices), strict=True)]
    return moved(
        g,
        "STRIDED_SLICE",
        [x, *lists],
        shape,
        "StridedSlice",
        shrinkAxisMask=mask(entries, lambda e: isinstance(e, int)),
        **masks,
    )


@layer
def split(g, x):
    if not x.shape or x.dtype in (np.bool_, np.int64):
        return None
    axis, m = axis_of(g, len(x.shape)), g.model
    extent = x.shape[axis]
    if extent <= 6 and g.chance(0.3):
        parts = m.apply(
            "UNPACK", [x], [m.like(x, np.delete(x.shape, axis)) for _ in range(extent)], "Unpack", num=extent, axis=axis
        )
        return g.one_of(parts)
    count = g.pick(*(n for n in range(1, 5) if extent % n == 0))
    even = g.chance(0.5)
    sizes = [extent // count] * count if even else list(np.diff(sorted({0, extent, *g.rng.integers(0, extent, 2)})))
    parts = [m.like(x, [size if i == axis % len(x.shape) else n for i, n in enumerate(x.shape)]) for size in sizes]
    if even:
        return g.one_of(m.apply("SPLIT", [m.constant(axis), x], parts, "Split", numSplits=count))
    given = m.constant([g.pick(sizes[0], -1), *sizes[1:]])
    return g.one_of(m.apply("SPLIT_V", [x, given, m.constant(axis)], parts, "SplitV", numSplits=len(sizes)))


@layer
def join(g, x):
    if len(x.shape) < 5 and x.dtype != np.bool_ and g.chance(0.25):
        axis, parts = axis_of(g, len(x.shape) + 1), [x, *(g.operand(x.shape, x, True) for _ in range(g.between(0, 2)))]
        return moved(
            g,
            "PACK",
            parts,
            np.stack([np.empty(x.shape)] * len(parts), axis).shape,
            "Pack",
            valuesCount=len(parts),
            axis=axis,
        )
    if not x.shape:
        return None
    axis, parts = axis_of(g, len(x.shape)), [x]
    for _ in range(g.between(0, 3)):
        shape = list(x.shape)
        shape[axis] = g.pick(shape[axis], g.between(1, 17))
        parts.insert(g.between(0, len(parts)), g.operand(shape, x, x.dtype != np.uint8 or g.chance(0.5)))
    return moved(
        g,
        "CONCATENATION",
        parts,
        np.concatenate([np.empty(t.shape) for t in parts], axis).shape,
        "Concatenation",
        x,
        axis=axis,
    )


@layer
def pad(g, x):
    if not 0 < len(x.shape) <= 5 or x.dtype == np.bool_:
        return None
    name, mode = g.pick("PAD", "PADV2", "MIRROR_PAD"), g.between(0, 1)
    borders = [
        [min(g.pick(0, 0, 1, 3), n - 1 + mode if name == "MIRROR_PAD" else 3) for _ in range(2)] for n in x.shape
    ]
    inputs, shape = [x, g.model.constant(borders, g.pick(np.int32, np.int64))], np.sum(borders, 1) + x.shape
    if name == "MIRROR_PAD":
        return moved(g, name, inputs, shape, "MirrorPad", mode=mode)
    return moved(g, name, inputs + ([g.operand((1,), x, True)] if name == "PADV2" else []), shape)


@layer
def reorder(g, x):
    rank, name = len(x.shape), g.pick("TRANSPOSE", "TRANSPOSE", "REVERSE_V2", "TILE")
    if rank == 0 or (name == "TILE" and x.dtype == np.int16):
        return None
    if name == "TRANSPOSE":
        order = g.rng.permutation(rank)
        return moved(g, name, [x, g.model.constant(order)], np.take(x.shape, order))
    if name == "REVERSE_V2":
        return moved(g, name, [x, g.model.constant([g.between(0, rank - 1)])], x.shape)
    multiples = [g.pick(1, 1, 2, 3) if math.prod(x.shape) < 3000 else 1 for _ in x.shape]
    return moved(g, name, [x, g.model.constant(multiples)], np.multiply(x.shape, multiples))


@layer
def blocks(g, x):
    if len(x.shape) != 4 or x.dtype in (np.bool_, np.int16):
        return None
    (n, h, w, c), size, block = x.shape, g.pick(2, 2, 3), [g.between(1, 3), g.between(1, 3)]
    if c % size**2 == 0 and g.chance(0.5):
        return moved(g, "DEPTH_TO_SPACE", [x], (n, h * size, w * size, c // size**2), "DepthToSpace", blockSize=size)
    if h % size == w % size == 0:
        return moved(g, "SPACE_TO_DEPTH", [x], (n, h // size, w // size, c * size**2), "SpaceToDepth", blockSize=size)
    if n % math.prod(block) == 0:
        crops = [
            [g.between(0, (extent * b - 1) // 2) for _ in range(2)] for extent, b in zip((h, w), block, strict=True)
        ]
        shape = (n // math.prod(block), h * block[0] - sum(crops[0]), w * block[1] - sum(crops[1]), c)
        return moved(g, "BATCH_TO_SPACE_ND", [x, g.model.constant(block), g.model.constant(crops)], shape)
    before = [g.between(0, 3), g.between(0, 3)]
    borders = [[first, -(extent + first) % b] for extent, first, b in zip((h, w), before, block, strict=True)]
    shape = (n * math.prod(block), (h + sum(borders[0])) // block[0], (w + sum(borders[1])) // block[1], c)
    return moved(g, "SPACE_TO_BATCH_ND", [x, g.model.constant(block), g.model.constant(borders)], shape)


@layer
def gather(g, x):
    if not 0 < len(x.shape) <= 5:
        return None

    def indices(values):
        """Constant, or computed from a constant that the compiler cannot see through."""
        if g.chance(0.6):
            return g.model.constant(values, g.pick(np.int32, np.int64))
        return g.model.apply(
            "CAST", [g.model.constant(values, np.float32)], g.model.tensor(np.shape(values), g.pick(np.int32, np.int64))
        )

    count = [g.between(1, 5) for _ in range(g.between(0, 2 if len(x.shape) < 5 else 1))]
    if g.chance(0.4):
        depth = g.between(1, len(x.shape))
        return moved(
            g,
            "GATHER_ND",
            [x, indices(g.rng.integers(0, x.shape[:depth], (*count, depth)))],
            (*count, *x.shape[depth:]),
        )
    axis = g.between(0, len(x.shape) - 1)
    batch = g.pick(0, 0, g.between(0, axis)) if math.prod(x.shape[:axis]) < 50 else 0
    chosen = indices(g.rng.integers(0, x.shape[axis], (*x.shape[:batch], *count)))
    return moved(
        g, "GATHER", [x, chosen], (*x.shape[:axis], *count, *x.shape[axis + 1 :]), "Gather", axis=axis, batchDims=batch
    )


@layer
def variable(g, x):
    """Returns the value of the run before, and keeps x for the next."""
    if not g.quantized(x) or g.model.variables:
        return None
    handle = g.model.variable(g.model.like(x, x.shape), g.values(x.shape, x.dtype))
    earlier = g.model.apply("READ_VARIABLE", [handle], g.model.like(x, x.shape))
    g.model.apply("ASSIGN_VARIABLE", [handle, x], [])
    return earlier
