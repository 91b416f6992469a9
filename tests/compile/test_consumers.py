"""Projects outside the checkout, and the manual's samples."""

import re
import shutil
import subprocess

import pytest
from harness import DIGITS, ROOT, compile_cpp, embed

EXAMPLE = ROOT / "examples/digit_classifier"
CMAKE = """cmake_minimum_required(VERSION 3.20)
project(app LANGUAGES CXX)
add_subdirectory(subprojects/npuq)
add_executable(app main.cpp)
target_link_libraries(app PRIVATE npuq::npuq)
npuq_embed(app digits digits.tflite)
"""
MESON = """project('app', 'cpp', default_options: ['cpp_std=c++20'])
embed = subproject('npuq').get_variable('npuq_embed')
executable('app', 'main.cpp', embed.process('digits.tflite'), dependencies: dependency('npuq'))
"""


@pytest.mark.parametrize(
    ("name", "text", "setup"),
    [("CMakeLists.txt", CMAKE, "cmake -G Ninja -B build"), ("meson.build", MESON, "meson setup build")],
    ids=["cmake", "meson"],
)
def test_a_project_runs_a_model_and_rebuilds_when_it_changes(tmp_path, name, text, setup):
    project = shutil.copytree(EXAMPLE, tmp_path / "my project")
    (project / "subprojects").mkdir()
    (project / "subprojects/npuq").symlink_to(ROOT)
    (project / name).write_text(text)
    subprocess.run([*setup.split()], cwd=project, check=True)
    subprocess.run(["ninja", "-C", project / "build"], check=True)
    assert b"prediction: 8" in subprocess.run([project / "build/app"], capture_output=True).stdout
    (project / "digits.tflite").write_bytes(b"no longer a model")
    assert b"not a TFLite model" in subprocess.run(["ninja", "-C", project / "build"], capture_output=True).stdout


@pytest.mark.parametrize("page", ["README.md", "docs/getting-started.md", "docs/typed-layers.md", "docs/memory.md"])
def test_the_samples_of_a_page_compile(tmp_path, page):
    samples = re.findall(r"```cpp\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert samples
    embed(DIGITS, tmp_path)
    (tmp_path / "page.cpp").write_text("\n".join(samples))
    compile_cpp("g++", "-fsyntax-only", tmp_path / "page.cpp")
