"""Files that Vela has compiled."""

import numpy as np
import pytest
from harness import check, run
from tflite_model import pack, unpack
from vela_view import vela


def test_scratch_memory_is_arena_and_not_state(shared):
    figures = run(shared / "boards/alif_kws_u55_128/model.tflite").figures
    assert (figures["arena_bytes"], figures["state_bytes"]) == (48848, 0)


def test_only_the_variables_of_an_lstm_are_state(shared, tmp_path):
    case = shared / "models/lstm_mnist_i8"
    vela(case, tmp_path / "vela", "ethos-u55-128")
    data = (case / "input.bin").read_bytes()
    once = data[: 28 * 28]
    result = run(tmp_path / "vela/model.tflite", data=once * 2)
    assert 0 < result.figures["state_bytes"] <= run(case / "model.tflite").figures["state_bytes"]
    wanted = np.frombuffer(run(case / "model.tflite", data=once * 2).output, np.int8)
    assert abs(np.frombuffer(result.output, np.int8) - wanted.astype(int)).max() <= 2


@pytest.mark.parametrize("flag", ["--caller-inputs", "--keep-inputs"])
def test_inputs_outside_velas_plan(shared, flag):
    check(flag, shared / "boards/alif_kws_u55_128")


def test_an_npu_operator_that_gives_variables_their_first_values_is_named(shared, tmp_path):
    case = shared / "models/mww_okay_nabu_v2_i8"
    vela(case, tmp_path / "vela", "ethos-u85-256")
    result = run(tmp_path / "vela/model.tflite")
    assert result.status == 0 or "NPU operator in the subgraph of CALL_ONCE" in result.error


def test_a_race_in_velas_stream_is_reported_beside_the_result(shared):
    case = shared / "faults/older_vela_resize"
    result = run(case / "model.tflite", data=(case / "input.bin").read_bytes())
    assert result.output == (case / "expected.bin").read_bytes()
    assert "program order" in result.error and "(H3)" in result.error


def test_the_same_race_fails_in_a_file_that_npuq_wrote(shared):
    case = shared / "faults/older_vela_resize"
    root = unpack((case / "model.tflite").read_bytes())
    root.description = "Compiled by npuq"
    result = run(pack(root), data=(case / "input.bin").read_bytes())
    assert (result.status, "(H3)" in result.error) == (1, True)


def test_shapes_that_vela_leaves_to_be_computed(shared, tmp_path):
    case = shared / "faults/keras_lstm_16x8_open_batch"
    vela(case, tmp_path / "vela", "ethos-u55-128")
    result = run(tmp_path / "vela/model.tflite", data=(case / "input.bin").read_bytes())
    assert result.error == ""
    wanted = np.frombuffer((case / "expected.bin").read_bytes(), np.int16)
    assert abs(np.frombuffer(result.output, np.int16) - wanted.astype(int)).max() <= 2
