"""TFLite_Detection_PostProcess against TFLite's own kernel, which takes only float32 and uint8."""

import numpy as np
import pytest
from flatbuffers import flexbuffers
from harness import run
from tflite_model import Model, flatten, reference

ANCHORS, CLASSES = 60, 5


def detector(kinds, anchors, columns, options):
    """`kinds` has the type, scale and zero point of the boxes, the scores and the anchors."""
    m = Model()
    inputs = [m.input((1, ANCHORS, 4), *kinds[0]), m.input((1, ANCHORS, columns), *kinds[1])]
    inputs.append(m.constant(anchors, *kinds[2]))
    outputs = [m.tensor((), np.float32) for _ in range(4)]
    m.apply("TFLite_Detection_PostProcess", inputs, outputs, custom=flexbuffers.Dumps(options))
    return m.bytes()


@pytest.mark.parametrize("seed", range(60))
def test_detections_equal_tflites(seed):
    rng = np.random.default_rng(seed)
    regular, per_detection = bool(seed % 2), int(rng.choice([1, 1, 2, CLASSES]))
    options = {
        "max_detections": int(rng.integers(1, 30)),
        "max_classes_per_detection": 1 if regular else per_detection,
        "detections_per_class": int(rng.integers(1, 9)),
        "use_regular_nms": regular,
        "nms_score_threshold": float(rng.choice([0.0, 0.7, 0.97])),
        "nms_iou_threshold": float(rng.choice([0.1, 0.5, 1.0])),
        "num_classes": CLASSES,
    } | {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0}
    columns = CLASSES + int(rng.integers(2))
    scores = np.array([rng.choice(256, columns, replace=False) for _ in range(ANCHORS)])[None]
    steps = [rng.integers(0, 256, (1, ANCHORS, 4)), scores, rng.integers(30, 200, (ANCHORS, 4))]

    kinds, stored, reals = [], [], []
    for values, scale, zero in zip(steps, (1 / 32, 1 / 256, 1 / 256), (128, 0, 0), strict=True):
        reals.append(((values - zero) * scale).astype(np.float32))
        dtype, offset = [(np.uint8, 0), (np.int8, 128), (np.int16, zero), (np.float32, None)][rng.integers(4)]
        kinds.append((dtype,) if offset is None else (dtype, scale, zero - offset))
        stored.append(reals[-1] if offset is None else (values - offset).astype(dtype))

    wanted = reference(detector([(np.float32,)] * 3, reals[2], columns, options), [reals[:2]])[0]
    used = int(wanted[3][0]) * options["max_classes_per_detection"]
    for array in wanted[:3]:
        array[0, used:] = 0  # TFLite leaves these uninitialised
    for target in ("cpu", "ethos-u55-128"):
        result = run(detector(kinds, stored[2], columns, options), "--target", target, data=flatten([stored[:2]]))
        got = np.frombuffer(result.output, np.float32)
        np.testing.assert_allclose(got, np.concatenate(wanted, axis=None), 1e-5, 1e-6, err_msg=result.error)
