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
CMAKE_FOR_C = """cmake_minimum_required(VERSION 3.20)
project(app LANGUAGES C)
{}
npuq_add_model(net MODEL "my model.tflite" TARGET cpu)
add_executable(app main.c)
target_link_libraries(app PRIVATE net)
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
MANUAL = re.search(r"```meson\n(.*?)```", (ROOT / "docs/getting-started.md").read_text(), re.DOTALL)[1]
MESON_FOR_C = "project('app', 'c', 'cpp')\n" + MANUAL.replace("model.tflite", "my model.tflite")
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


class Project:
    """A C++ program that embeds its model."""

    model = "digits.tflite"

    def __init__(self, folder):
        self.folder = shutil.copytree(EXAMPLE, folder / "my project")
        self.subprojects = self.folder / "subprojects"
        self.subprojects.mkdir()

    def with_cmake(self, how, *settings, text=CMAKE):
        self.runs_and_rebuilds("CMakeLists.txt", text.format(how), "cmake", "-G", "Ninja", "-B", "build", *settings)

    def with_meson(self, text, **environment):
        self.runs_and_rebuilds("meson.build", text, "meson", "setup", "build", **environment)

    def runs_and_rebuilds(self, name, text, *setup, **environment):
        (self.folder / name).write_text(text)
        log = call(self.folder, *setup, **environment)
        assert not re.search("doctest|xtensor", log, re.IGNORECASE)
        self.check(call(self.folder, "ninja", "-C", "build"))
        (self.folder / self.model).write_bytes(b"no longer a model")
        done = subprocess.run(["ninja", "-C", self.folder / "build"], capture_output=True)
        assert b"not a TFLite model" in done.stdout

    def check(self, log):
        assert log.count("Linking") == 1
        assert "prediction: 8" in call(self.folder, "build/app")


class ProjectInC(Project):
    """A C program whose model is a library."""

    model = "my model.tflite"

    def __init__(self, folder, shared):
        super().__init__(folder)
        self.case = shared / "models/kws"
        shutil.copyfile(self.case / "model.tflite", self.folder / self.model)
        shutil.copyfile(shared / "acceptance/c_application.c", self.folder / "main.c")

    def with_cmake(self, how, *settings):
        super().with_cmake(how, *settings, text=CMAKE_FOR_C)

    def with_meson(self, text, target="cpu", **environment):
        super().with_meson(MESON_FOR_C.replace("ethos-u55-128", target), **environment)

    def check(self, log):
        assert "warning" not in log
        printed = call(self.folder, "build/app", self.case / "input.bin", "output.bin")
        assert printed == "12 values in the last axis, scale 0.00390625, zero point -128\n"
        assert (self.folder / "output.bin").read_bytes() == (self.case / "expected.bin").read_bytes()
        (self.folder / "main.c").touch()
        assert re.findall(r"(\w+\.c\w*)\.o", call(self.folder, "ninja", "-C", "build")) == ["main.c"]


@pytest.fixture(params=["embed", "add_model"])
def project(request, tmp_path):
    return Project(tmp_path) if request.param == "embed" else ProjectInC(tmp_path, request.getfixturevalue("shared"))


@pytest.fixture(scope="module")
def installed_by_cmake(tmp_path_factory):
    """It has moved since."""
    folder = tmp_path_factory.mktemp("installed")
    call(folder, "cmake", "-G", "Ninja", "-S", ROOT, "-B", "build", f"-DCMAKE_INSTALL_PREFIX={folder}/first")
    call(folder, "cmake", "--install", "build")
    return (folder / "first").rename(folder / "second")


def paths_into(prefix):
    return {"PKG_CONFIG_PATH": f"{prefix}/share/pkgconfig", "PATH": f"{prefix}/bin:{os.environ['PATH']}"}


def test_cmake_with_a_subdirectory(project):
    (project.subprojects / "npuq").symlink_to(ROOT)
    project.with_cmake("add_subdirectory(subprojects/npuq)")


def test_cmake_from_a_git_url(project, repository):
    project.with_cmake(FETCH.format(repository))


def test_cmake_from_an_installed_package(project, installed_by_cmake):
    project.with_cmake("find_package(npuq 0.2 REQUIRED)", f"-DCMAKE_PREFIX_PATH={installed_by_cmake}")


def test_pkg_config_from_an_installed_package(tmp_path, installed_by_cmake):
    folder = Project(tmp_path).folder
    flags = call(folder, "pkg-config", "--cflags", "npuq", **paths_into(installed_by_cmake)).split()
    call(folder, installed_by_cmake / "bin/npuq-embed", "digits.tflite", "digits.inc")
    call(folder, "g++", "-std=c++20", *flags, "main.cpp")
    assert "prediction: 8" in call(folder, "./a.out")


def test_meson_with_clang_and_the_simulator_from_the_installation_of_cmake(tmp_path, shared, installed_by_cmake):
    project = ProjectInC(tmp_path, shared)
    project.with_meson(None, "ethos-u55-128", CC="clang-19", CXX="clang++-19", **paths_into(installed_by_cmake))


def test_meson_from_a_wrap_with_a_git_url(project, repository):
    wrap = f"[wrap-git]\nurl = file://{repository}\nrevision = main\n{PROVIDE}"
    (project.subprojects / "npuq.wrap").write_text(wrap)
    project.with_meson(MESON_NAMED)


def test_meson_from_a_dist_archive(project, repository, tmp_path):
    call(tmp_path, "meson", "setup", *BARE, "build", repository)
    call(tmp_path, "meson", "dist", "-C", "build", "--no-tests", "--formats", "gztar")
    (archive,) = (tmp_path / "build/meson-dist").glob("*.tar.gz")
    (project.subprojects / "packagefiles").mkdir()
    shutil.copy(archive, project.subprojects / "packagefiles")
    wrap = f"[wrap-file]\ndirectory = {archive.name.removesuffix('.tar.gz')}\nsource_filename = {archive.name}\n"
    (project.subprojects / "npuq.wrap").write_text(wrap)
    project.with_meson(MESON)


def test_meson_from_its_own_installation(project, tmp_path):
    call(tmp_path, "meson", "setup", *BARE, f"--prefix={tmp_path}/prefix", "build", ROOT)
    call(tmp_path, "meson", "install", "-C", "build", "--no-rebuild")
    project.with_meson(MESON_NAMED, **paths_into(tmp_path / "prefix"))


def test_meson_cross_compiles_the_example_and_finds_hana(tmp_path):
    project = Project(tmp_path)
    (project.subprojects / "npuq").symlink_to(ROOT)
    shutil.copytree(cortex_m55.BOARD, project.folder / "board")
    shutil.copytree(EXAMPLE, project.folder / "digit_classifier")
    text = MANUAL.replace("net", "digits").replace("model.tflite", "digits.tflite")
    text = text.replace("'ethos-u55-128'", "'cpu', 'CALLER_INPUTS'").replace(
        "'main.c'", "'board/main.c', 'board/startup.c'"
    )
    (project.folder / "meson.build").write_text("project('app', 'c', 'cpp')\n" + text)
    link = [*cortex_m55.CORE, "-nostartfiles", f"-T{cortex_m55.BOARD}/an547.ld", "-Wl,--gc-sections,-z,noexecstack"]
    (project.folder / "cross.ini").write_text(
        "[binaries]\nc = 'arm-none-eabi-gcc'\ncpp = 'arm-none-eabi-g++'\nar = 'arm-none-eabi-ar'\n"
        f"[built-in options]\nc_args = {cortex_m55.CORE}\ncpp_args = {cortex_m55.CORE}\ncpp_link_args = {link}\n"
        "cpp_eh = 'none'\nb_staticpic = false\n"
        "[host_machine]\nsystem = 'none'\ncpu_family = 'arm'\ncpu = 'cortex-m55'\nendian = 'little'\n"
    )
    call(project.folder, "meson", "setup", "--cross-file", "cross.ini", "build")
    assert "/usr/include" not in call(project.folder, "ninja", "-v", "-C", "build")
    assert cortex_m55.emulate(project.folder / "build/app").stderr == "prediction: 8\n"


PAGES = [page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))] if "```cpp" in page.read_text()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_samples_of_a_page_compile(tmp_path, page):
    embed(DIGITS, tmp_path)
    (tmp_path / "page.cpp").write_text("\n".join(re.findall(r"```cpp\n(.*?)```", page.read_text(), re.DOTALL)))
    folders = ["-I", ROOT / "tests/firmware", "-I", ROOT / "examples/typed_digits"]
    compile_cpp("g++", "-fsyntax-only", *folders, tmp_path / "page.cpp")
