"""What object files hold in debug builds, and what they share when their instruction-set flags differ."""

import re
import resource
import subprocess

import cortex_m55
import pytest
from harness import COMPILERS, DIGITS, ROOT, embed

HERE = ROOT / "tests/compile"
WARNINGS = ["-Wall", "-Wextra", "-Wconversion", "-Werror"]
OBJECT_LIMIT = 2_000_000
# Leaked intermediate results take gigabytes, so a compiler is stopped when its assembly reaches this size.
FILE_LIMIT = 30_000_000
# GCC writes every constant of internal linkage at -O0, such as `arena_bytes`. None of npuq's is longer than this.
SCALAR_BYTES = 8
ISA_NAME = re.compile(r"x86_[01]+|armv8_\w+")


def build(compiler, folder, source, *flags):
    """Compile for the host, or for a Cortex-M55 if `compiler` is "arm". Returns the object file."""
    target = folder / f"{len(list(folder.glob('*.o')))}.o"
    if compiler == "arm":
        command = cortex_m55.compiler("g++", folder / "hana")
    else:
        command = [*COMPILERS[compiler], "-std=c++20", "-I", ROOT / "include"]
    done = subprocess.run(
        [*command, *WARNINGS, *flags, "-c", source, "-o", target],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (FILE_LIMIT, FILE_LIMIT)),
    )
    assert done.returncode == 0, done.stderr[:4000]
    return target


def inspect(tool, compiler, *arguments):
    command = [f"arm-none-eabi-{tool}" if compiler == "arm" else tool, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def symbols(compiler, target):
    """The size, kind and name of each symbol that an object defines."""
    lines = inspect("nm", compiler, "-CS", "--size-sort", target).splitlines()
    return [(int(size, 16), kind, name) for _, size, kind, name in (line.split(maxsplit=3) for line in lines)]


@pytest.mark.parametrize(("compiler", "level"), [("g++", "-O0"), ("arm", "-Os"), ("clang", "-O0")])
def test_internal_linkage_leaves_only_the_images_and_the_code(tmp_path, compiler, level):
    target = build(compiler, tmp_path, HERE / "internal_linkage.cpp", level, "-g", embed(DIGITS, tmp_path))
    assert target.stat().st_size <= OBJECT_LIMIT
    defined = symbols(compiler, target)
    compilers_own = r"^[^<]*npuq::(tflite|ethosu|list|graph|basic_text|front::frozen)|front::numbered"
    assert [name for _, _, name in defined if re.search(compilers_own, name)] == []

    data = [name for size, kind, name in defined if kind not in "tTW" and size > SCALAR_BYTES]
    used = r"npuq::front::(image|constant_value)<|.*::(marks|numbers|description)$"
    assert [name for name in data if name.startswith("npuq::") and not re.match(used, name)] == []
    if (compiler, level) != ("g++", "-O0"):
        assert [name for name in data if re.fullmatch(r"\(anonymous namespace\)::(file|weights)", name)] == []
    assert [name for name in data if re.match(r"npuq::front::image<.*::file>", name)] == []


@pytest.mark.parametrize("compiler", COMPILERS)
def test_an_unoptimised_object_does_not_need_the_file(tmp_path, compiler):
    """GCC keeps every `static` variable at -O0, whether or not anything refers to it, unless it is told otherwise."""
    (tmp_path / "unit.cpp").write_text("""
        #include <npuq/npuq.hpp>
        static constexpr unsigned char file[] =
        #include MODEL
            ;
        using net = npuq::model<file, npuq::cpu>;
        static npuq::arena<net> arena;
        bool run() { return static_cast<bool>(net{arena}.run()); }
    """)
    target = build(compiler, tmp_path, tmp_path / "unit.cpp", "-O0", "-g", embed(DIGITS, tmp_path))
    subprocess.run(["strip", "--strip-debug", target], check=True)
    assert b"TFL3" not in target.read_bytes()


def weak_symbols(compiler, target):
    """The functions of which the linker may keep another file's copy."""
    return set(re.findall(r" W (\S+)", inspect("nm", compiler, target)))


def weak_functions(compiler, target):
    """The instructions of each of those, by its symbol."""
    weak = weak_symbols(compiler, target)
    listing = inspect("objdump", compiler, "-d", "--no-show-raw-insn", target)
    listing = re.sub(r"(?m) <.*>$", "", listing)  # These labels of branch targets depend on the rest of the file.
    return {name: code for name, code in re.findall(r"(?m)^\w+ <(\S+)>:\n((?:.+\n)*)", listing) if name in weak}


def lacking_the_flags(names):
    """Those of npuq's symbols that need NPUQ_PER_ISA. The functions of `status` only move a pointer and a flag."""
    return sorted(name for name in names if re.match(r"_ZZ*NK?4npuq(?!6status)", name) and not ISA_NAME.search(name))


@pytest.mark.parametrize("compiler", COMPILERS)
def test_objects_with_different_flags_share_only_identical_code(tmp_path, compiler):
    wide, plain = (
        weak_functions(compiler, build(compiler, tmp_path, HERE / "mixed_flags.cpp", "-O0", "-mtune=generic", flag))
        for flag in ("-march=icelake-client", "-march=x86-64")
    )
    shared = wide.keys() & plain.keys()
    assert shared
    assert sorted(name for name in shared if wide[name] != plain[name]) == []
    assert lacking_the_flags(wide.keys() | plain.keys()) == []


def test_the_helpers_of_helium_kernels_have_the_flags_in_their_symbols(tmp_path):
    """Helium has convolution kernels that no x86 build instantiates."""
    assert lacking_the_flags(weak_symbols("arm", build("arm", tmp_path, HERE / "mixed_flags.cpp", "-O0"))) == []


def test_a_model_for_the_cpu_instantiates_no_back_end_of_an_npu(tmp_path):
    """Clang's time trace names every class and function that it instantiates."""

    def instantiated(target):
        (tmp_path / "unit.cpp").write_text(f"""
            #include <npuq/npuq.hpp>
            inline constexpr unsigned char file[] =
            #include MODEL
                ;
            static_assert(npuq::model<file, {target}>::arena_bytes > 0);
        """)
        flags = ["-ftime-trace", "-ftime-trace-granularity=0", embed(DIGITS, tmp_path)]
        return build("clang", tmp_path, tmp_path / "unit.cpp", *flags).with_suffix(".json").read_text()

    assert "ethosu::backend<" in instantiated("npuq::ethos_u55<128>")
    assert "ethosu::backend<" not in instantiated("npuq::cpu")
