"""What <npuq/camera.hpp> takes, includes and links."""

import re
import subprocess

import cortex_m55
import pytest
from harness import COMPILERS, ROOT, compile_cpp, try_compile

# The manual's sample runs on three descriptions of the same tensors. The frame is white, and the head has one box.
PROGRAM = """
#include <npuq/front/tensor.hpp>
#include <npuq/library/types.h>
#include <npuq/loaded_model.hpp>

#include <algorithm>
#include <cstdio>

using namespace npuq;

tensor<qint8<1.0F / 255, -128>, 1, 8, 8, 3> image;
tensor<quint8<1.0F / 128, 10>, 1, 84, 2> head;

template <auto Describe>
struct described {
    template <int> static auto input() { return Describe(image.view()); }
    template <int> static auto output() { return Describe(head.view()); }
    static status run() { return {}; }
};

constexpr auto typed = [](auto view) { return view; };
constexpr auto loaded = [](auto view) {
    return loaded_tensor{view.bytes(), view.info().type, view.shape, {view.scale, view.zero_point}};
};
constexpr auto from_c = [](auto view) {
    npuq_tensor t{view.data(), view.size, "", view.zero_point < 0 ? NPUQ_INT8 : NPUQ_UINT8, view.shape.rank(), {},
                  view.scale, view.zero_point};
    std::ranges::copy(view.shape, t.shape);
    return t;
};

void show(const detection& d) {
    std::printf("%g %g %g %g %g %d, ", d.box.top, d.box.left, d.box.bottom, d.box.right, d.score, d.label);
}

int main() {
    static std::byte pixels[320 * 240 * 2];
    std::ranges::fill(pixels, std::byte{255});
    for (std::size_t field : {0U, 1U, 2U, 3U, 4U + 17}) head.raw()[2 * field + 1] = 10 + 64;
    const auto run = [&](auto net) {
        image = {};
        const status result = detect(net, pixels);
        std::printf("%s %d %d\\n", result.message(), image.raw()[0], image.raw()[8 * 3]);
    };
    run(described<typed>{}), run(described<loaded>{}), run(described<from_c>{});
    static_assert(element_type{NPUQ_INT16} == element_type::int16);
    static_assert(element_type{NPUQ_FLOAT32} == element_type::float32);
    static_assert(!std::convertible_to<const decltype(image)&, camera::tensor_ref>);
    static_assert(std::convertible_to<const decltype(image)&, camera::const_tensor_ref>);
    static_assert(!std::convertible_to<tensor<qint8_per_axis<0, std::array{1.0F, 2.0F}>, 2>&, camera::tensor_ref>);
}
"""


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_sample_of_the_manual_takes_every_description_of_a_tensor(tmp_path, compiler):
    sample = re.search(r"```cpp\n(.*?)```", (ROOT / "docs/camera.md").read_text(), re.DOTALL)[1]
    (tmp_path / "main.cpp").write_text(sample + PROGRAM)
    compile_cpp(compiler, "-g", tmp_path / "main.cpp", "-o", tmp_path / "a.out")
    assert subprocess.check_output([tmp_path / "a.out"], text=True) == "40 80 200 240 0.5 17, success -14 127\n" * 3


def test_it_includes_no_part_of_the_compiler():
    included = try_compile("g++", "-M", "-xc++", ROOT / "include/npuq/camera.hpp").stdout
    assert set(re.findall(r"include/npuq/(\w+)/", included)) == {"base", "quant", "ir", "camera"}
    assert "boost" not in included and "graph.hpp" not in included


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_debug_build_needs_no_heap_and_has_its_flags_in_every_symbol(tmp_path, compiler):
    command = [*cortex_m55.compiler(compiler, tmp_path), "-O0", "-g", "-c", ROOT / "benchmarks/camera.cpp"]
    subprocess.run([*command, "-o", tmp_path / "unit.o"], check=True)
    cortex_m55.link([tmp_path / "unit.o"], tmp_path / "firmware")
    assert not re.search(
        "malloc|_sbrk", subprocess.check_output(["arm-none-eabi-nm", tmp_path / "firmware"], text=True)
    )
    shared = re.findall(
        r" W (_ZZ*NK?4npuq6camera\S+)", subprocess.check_output(["arm-none-eabi-nm", tmp_path / "unit.o"], text=True)
    )
    assert len(shared) > 20
    assert [name for name in shared if "armv8_" not in name] == []
