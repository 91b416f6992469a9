"""What the camera's functions must give, in real numbers with NumPy. A rectangle is (left, top, width, height)."""

import itertools

import numpy as np

FORMATS = ["rgb888", "bgr888", "rgb565", "rgb565_big_endian", "yuyv", "uyvy", "planar_rgb", "planar_bgr", "grey"]
PIXEL_BYTES = dict(zip(FORMATS, (3, 3, 2, 2, 2, 2, 1, 1, 1), strict=True))
FITS = ["stretch", "letterbox", "cover"]
# ITU-R BT.601, as JPEG has it.
RGB_TO_YUV = np.array([[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]])


def components(rows, form):
    """From the bytes of a frame's rows to an array of [height, width, component]."""
    if form.startswith("planar"):
        pixels = np.stack(np.split(rows, 3), -1)
    elif form.startswith("rgb565"):
        words = np.ascontiguousarray(rows).view(">u2" if "big" in form else "<u2")
        pixels = np.stack([(words >> 11) / 31, (words >> 5 & 63) / 63, (words & 31) / 31], -1) * 255
    elif form in ("yuyv", "uyvy"):
        u, v = (rows[:, form.index(name) :: 4].repeat(2, 1) for name in "uv")
        pixels = np.stack([rows[:, form.index("y") :: 2], u, v], -1)
    else:
        pixels = rows.reshape(len(rows), -1, PIXEL_BYTES[form])
    return pixels[..., :: -1 if "bgr" in form else 1].astype(float)


def resize(pixels, width, height, nearest):
    for axis, count in enumerate((height, width)):
        length = pixels.shape[axis]
        centres = (np.arange(count) + 0.5) * length / count
        if nearest:
            pixels = pixels.take(centres.astype(int), axis)
        else:
            pixels = np.apply_along_axis(
                lambda line, at: np.interp(at, np.arange(len(line)) + 0.5, line), axis, pixels, centres
            )
    return pixels


def colours(pixels, form, video_range, channels):
    if form == "grey":
        return pixels.repeat(channels, -1)
    if form in ("yuyv", "uyvy"):
        yuv = (pixels - [16, 128, 128]) * 255 / [219, 224, 224] if video_range else pixels - [0, 128, 128]
        return (yuv[..., :1] if channels == 1 else yuv @ np.linalg.inv(RGB_TO_YUV).T).clip(0, 255)
    return pixels @ RGB_TO_YUV[:1].T if channels == 1 else pixels


def place(crop, width, height, fit):
    """The rectangle of the frame that is used, and the one of the input where it lies."""

    def inscribed(outer, like):
        ratio = min(outer[2] / like[2], outer[3] / like[3])
        w, h = (max(int(side * ratio + 0.5 + 1e-9), 1) for side in like[2:])
        return outer[0] + (outer[2] - w) // 2, outer[1] + (outer[3] - h) // 2, w, h

    whole = (0, 0, width, height)
    return inscribed(crop, whole) if fit == "cover" else crop, inscribed(whole, crop) if fit == "letterbox" else whole


def part(pixels, rectangle):
    left, top, width, height = rectangle
    return pixels[top : top + height, left : left + width]


def quantize(reals, dtype, scale, zero_point):
    """As TFLite does: a division of floats, and halves away from zero."""
    if dtype == np.float32:
        return reals.astype(dtype)
    ratio = (reals.astype(np.float32) / np.float32(scale)).astype(float)
    return (
        (np.trunc(ratio + np.copysign(0.5, ratio)) + zero_point)
        .clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
        .astype(dtype)
    )


def dequantize(stored, scale, zero_point):
    return stored if stored.dtype == np.float32 else np.float32(scale) * (stored.astype(np.float32) - zero_point)


def to_frame(boxes, source, picture):
    """Boxes are rows of top, left, bottom and right."""
    (source_start, source_size), (start, size) = (([r[1], r[0]] * 2, [r[3], r[2]] * 2) for r in (source, picture))
    return source_start + ((np.reshape(boxes, (-1, 4)) - start) / size).clip(0, 1) * source_size


def has_area(boxes):
    return (boxes[:, 2] > boxes[:, 0]) & (boxes[:, 3] > boxes[:, 1])


def yolo(centred, objectness, scores, threshold, source, picture):
    """Rows of a box, a score and a label. `centred` has x, y, width and height, in pixels of the input."""
    best = scores.max(1)
    centre, half = centred[:, [1, 0]], centred[:, [3, 2]] / 2
    boxes = to_frame(np.hstack([centre - half, centre + half]), source, picture)
    reached = np.minimum.reduce([objectness, best, objectness * best]) >= np.float32(threshold)
    return np.column_stack([boxes, objectness * best, scores.argmax(1)])[reached & has_area(boxes)]


def fomo(grid, threshold, width, height, source, picture):
    """Rows as for `yolo`, in no order. `grid` is [rows, columns, 1 + classes]."""

    def in_frame(box):
        return to_frame(np.multiply(box, [height, width] * 2) / (grid.shape[:2] * 2), source, picture)

    def touch(a, b):
        return a[5] == b[5] and a[0] <= b[2] and b[0] <= a[2] and a[1] <= b[3] and b[1] <= a[3]

    cells = np.argwhere(grid[..., 1:] >= np.float32(threshold))
    found = [(y, x, y + 1, x + 1, grid[y, x, label + 1], label) for y, x, label in cells[::-1]]
    found = [cell for cell in found if has_area(in_frame(cell[:4]))[0]]
    while pair := next((pair for pair in itertools.combinations(found, 2) if touch(*pair)), None):
        found = [other for other in found if other not in pair] + [(*np.min(pair, 0)[:2], *np.max(pair, 0)[2:])]
    return np.array([[*in_frame(one[:4])[0], *one[4:]] for one in found]).reshape(-1, 6)
