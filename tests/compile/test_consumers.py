"""Projects outside the checkout, and the manual's samples."""

import os
import re
import shutil
import subprocess

import cortex_m55
import pytest
from harness import DIGITS, ROOT, compile_cpp, embed

EXAMPLE = ROOT / "examples/digit_classifier"
CMAKE = """cmake_minimum_required(VERSION 3.20)
project(app LANGUAGES CXX)
{}
add_executable(app main.cpp)
target_link_libraries(app PRIVATE npuq::npuq)
npuq_embed(app digits digits.tflite)
"""
FETCH = """include(FetchContent)
FetchContent_Declare(npuq GIT_REPOSITORY file://{} GIT_TAG main)
FetchContent_MakeAvailable(npuq)"""
MESON = """project('app', 'cpp', default_options: ['cpp_std=c++20'])
embed = subproject('npuq').get_variable('npuq_embed')
executable('app', 'main.cpp', embed.process('digits.tflite'), dependencies: dependency('npuq'))
"""
MESON_NAMED = """project('app', 'cpp', default_options: ['cpp_std=c++20'])
npuq = dependency('npuq')
literal = custom_target(input: 'digits.tflite', output: 'digits.inc',
                        command: [find_program('npuq-embed'), '@INPUT@', '@OUTPUT@'])
executable('app', 'main.cpp', literal, dependencies: npuq)
"""
PROVIDE = "\n[provide]\ndependency_names = npuq\nprogram_names = npuq-embed\n"
BARE = ["-Dtests=disabled", "-Drunner=disabled"]


def call(folder, *command, **environment):
    return subprocess.run(
        command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True, env=os.environ | environment
    ).stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the working tree, whatever is committed in it."""
    folder = tmp_path_factory.mktemp("source") / "npuq"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".git", "build", "build-*", ".*_cache", "__pycache__"))
    call(folder, "git", "init", "-q", "-b", "main")
    call(folder, "git", "add", ".")
    call(folder, "git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-qm", "All")
    return folder


@pytest.fixture
def project(tmp_path):
    folder = shutil.copytree(EXAMPLE, tmp_path / "my project")
    (folder / "subprojects").mkdir()
    return folder


def runs_and_rebuilds(project, name, text, *setup, **environment):
    (project / name).write_text(text)
    log = call(project, *setup, **environment)
    assert not re.search("doctest|xtensor", log, re.IGNORECASE)
    assert call(project, "ninja", "-C", "build").count("Linking") == 1
    assert "prediction: 8" in call(project, "build/app")
    (project / "digits.tflite").write_bytes(b"no longer a model")
    assert b"not a TFLite model" in subprocess.run(["ninja", "-C", project / "build"], capture_output=True).stdout


def with_cmake(project, how, *settings):
    runs_and_rebuilds(project, "CMakeLists.txt", CMAKE.format(how), "cmake", "-G", "Ninja", "-B", "build", *settings)


def with_meson(project, text, **environment):
    runs_and_rebuilds(project, "meson.build", text, "meson", "setup", "build", **environment)


def test_cmake_with_a_subdirectory(project):
    (project / "subprojects/npuq").symlink_to(ROOT)
    with_cmake(project, "add_subdirectory(subprojects/npuq)")


def test_cmake_from_a_git_url(project, repository):
    with_cmake(project, FETCH.format(repository))


def test_cmake_and_pkg_config_from_an_installed_package_that_has_moved(project, tmp_path):
    call(tmp_path, "cmake", "-G", "Ninja", "-S", ROOT, "-B", "build", f"-DCMAKE_INSTALL_PREFIX={tmp_path}/first")
    call(tmp_path, "cmake", "--install", "build")
    prefix = (tmp_path / "first").rename(tmp_path / "second")
    flags = call(project, "pkg-config", "--cflags", "npuq", PKG_CONFIG_PATH=f"{prefix}/share/pkgconfig").split()
    call(project, prefix / "bin/npuq-embed", "digits.tflite", "digits.inc")
    call(project, "g++", "-std=c++20", *flags, "main.cpp")
    assert "prediction: 8" in call(project, "./a.out")
    (project / "digits.inc").unlink()
    with_cmake(project, "find_package(npuq 0.2 REQUIRED)", f"-DCMAKE_PREFIX_PATH={prefix}")


def test_meson_from_a_wrap_with_a_git_url(project, repository):
    (project / "subprojects/npuq.wrap").write_text(f"[wrap-git]\nurl = file://{repository}\nrevision = main\n{PROVIDE}")
    with_meson(project, MESON_NAMED)


def test_meson_from_a_dist_archive(project, repository, tmp_path):
    call(tmp_path, "meson", "setup", *BARE, "build", repository)
    call(tmp_path, "meson", "dist", "-C", "build", "--no-tests", "--formats", "gztar")
    (archive,) = (tmp_path / "build/meson-dist").glob("*.tar.gz")
    (project / "subprojects/packagefiles").mkdir()
    shutil.copy(archive, project / "subprojects/packagefiles")
    wrap = f"[wrap-file]\ndirectory = {archive.name.removesuffix('.tar.gz')}\nsource_filename = {archive.name}\n"
    (project / "subprojects/npuq.wrap").write_text(wrap)
    with_meson(project, MESON)


def test_meson_from_its_own_installation(project, tmp_path):
    call(tmp_path, "meson", "setup", *BARE, f"--prefix={tmp_path}/prefix", "build", ROOT)
    call(tmp_path, "meson", "install", "-C", "build", "--no-rebuild")
    with_meson(
        project,
        MESON_NAMED,
        PKG_CONFIG_PATH=f"{tmp_path}/prefix/share/pkgconfig",
        PATH=f"{tmp_path}/prefix/bin:{os.environ['PATH']}",
    )


def test_meson_finds_hana_when_it_cross_compiles(project):
    (project / "subprojects/npuq").symlink_to(ROOT)
    shutil.copy(cortex_m55.BOARD / "models.cpp", project), shutil.copy(cortex_m55.BOARD / "models.h", project)
    (project / "meson.build").write_text(
        MESON.replace("executable", "static_library").replace("main.cpp", "models.cpp")
    )
    (project / "cross.ini").write_text(
        "[binaries]\ncpp = 'arm-none-eabi-g++'\nar = 'arm-none-eabi-ar'\n"
        f"[built-in options]\ncpp_args = {cortex_m55.CORE}\ncpp_link_args = ['--specs=nosys.specs']\n"
        "[host_machine]\nsystem = 'none'\ncpu_family = 'arm'\ncpu = 'cortex-m55'\nendian = 'little'\n"
    )
    call(project, "meson", "setup", "--cross-file", "cross.ini", "build")
    assert "/usr/include" not in call(project, "ninja", "-v", "-C", "build")


PAGES = [page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))] if "```cpp" in page.read_text()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_samples_of_a_page_compile(tmp_path, page):
    embed(DIGITS, tmp_path)
    (tmp_path / "page.cpp").write_text("\n".join(re.findall(r"```cpp\n(.*?)```", page.read_text(), re.DOTALL)))
    compile_cpp("g++", "-fsyntax-only", "-I", ROOT / "tests/firmware", tmp_path / "page.cpp")
