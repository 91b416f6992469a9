"""The manual's lists of names against the headers, and its links."""

import re

import pytest
from harness import ROOT, compile_cpp

LIBRARY = ROOT / "include/npuq"
DOCS = ROOT / "docs"

# For each heading of the reference: the header, its classes, and the public members that only npuq itself uses.
CLASSES = {
    "`model`": ("front/model.hpp", ["basic_model"], {"request"}),
    "`tensor` and `tensor_view`": (
        "front/tensor.hpp",
        ["tensor_base", "tensor", "tensor_view"],
        {"info", "copy_of_bytes", "pointer", "operator=="},
    ),
    "`status`": ("base/device.hpp", ["status"], set()),
    "`job`": ("base/device.hpp", ["job"], set()),
    "`core_driver`": ("core_driver.hpp", ["core_driver"], {"running"}),
    "`loaded_model`": ("loaded_model.hpp", ["loaded_model"], set()),
    "`runtime_model`": ("runtime.hpp", ["runtime_model"], set()),
    "`report`": ("front/queries.hpp", ["report"], set()),
}


def section(page, heading):
    return (DOCS / page).read_text().split(f"# {heading}\n")[1].split("\n##")[0]


def table(page, heading):
    """Each row of a section's table, as the spans of code in each cell."""
    rows = [line.split("|")[1:-1] for line in section(page, heading).splitlines() if line.startswith("| `")]
    return [[re.findall(r"`(.*?)`", cell) for cell in row] for row in rows]


def listed(page, heading):
    return {re.match(r"operator bool|operator\[\]|\w+", span)[0] for row in table(page, heading) for span in row[0]}


def without(pattern, text, replacement=""):
    """Removes a pattern again and again, so that nested brackets go from the inside out."""
    while (shorter := re.sub(pattern, replacement, text)) != text:
        text = shorter
    return text


def public_members(header, name):
    source = re.sub(r"//.*", "", (LIBRARY / header).read_text())
    kind, body = re.search(rf"^(class|struct) (?:\S+ )?{name} [^;]*?{{$(.*?)^}};", source, re.M | re.S).groups()
    body = without(r"\{[^{}]*\}", body, ";")
    parts = re.split(r"(public|protected|private):", ("public:" if kind == "struct" else "private:") + body)
    public = "".join(text for access, text in zip(parts[1::2], parts[2::2], strict=True) if access == "public")
    names = set(re.findall(r"operator(?: bool|\[\]|==)", public))
    public = without(r"\([^()]*\)", public, "@")
    public = without(r"<[^<>;]*>|\[[^\[\]]*\]|requires@|static_assert@", public)
    for declaration in public.split(";"):
        if not re.search(rf"operator\W|\b{name}@", declaration):
            for part in declaration.split(","):
                names.update(re.findall(r"(\w+)\s*$", re.split(r"[@=]", part)[0]))
    return names


@pytest.mark.parametrize("heading", CLASSES)
def test_the_reference_has_every_public_member(heading):
    header, classes, internal = CLASSES[heading]
    members = set().union(*(public_members(header, name) for name in classes))
    assert listed("reference.md", heading) == members - internal


def test_the_reference_has_every_public_header():
    headers = {span for row in table("reference.md", "Headers") for span in row[0]}
    assert headers == {f"npuq/{path.name}" for path in LIBRARY.glob("*.hpp")}


def test_the_manual_has_every_option():
    assert listed("memory.md", "Options") == public_members("plan/options.hpp", "options") - {
        "has_sram_limit",
        "saves_memory",
    }
    keywords = set(re.findall(r'keyword_ == "([A-Z_]+)"', (LIBRARY / "library/words.hpp").read_text()))
    keywords |= set(re.findall(r'"([A-Z_]{4,})"[,}]', (LIBRARY / "library/words.hpp").read_text()))
    assert listed("libraries.md", "Options") == keywords


def test_the_manual_has_every_function_of_the_c_header():
    functions = set(re.findall(r"@name@(_\w+)\(", (LIBRARY / "library/model.h.in").read_text()))
    assert set(re.findall(r"\bnet(_\w+)\(", (DOCS / "libraries.md").read_text())) == functions


def test_the_reference_has_every_message_of_a_run():
    sources = [path.read_text() for path in LIBRARY.rglob("*.hpp")]
    makers = r'(?:\bfailure\(|\bnot_started\(|\bstop\(|cause_ = [^";]*)\s*"(.*?)"'
    messages = {message for source in sources for message in re.findall(makers, source)}
    messages |= set(re.findall(r'return "(.*?)"', (LIBRARY / "backends/ethosu/driver_faults.hpp").read_text()))
    assert {span for row in table("reference.md", "Messages") for span in row[0]} == messages


def test_every_operator_has_the_fields_and_defaults_of_the_manual(tmp_path):
    """A structured binding must name every field, and designators must come in their order."""
    code, operators = ["#include <npuq/ops/all.hpp>", "using namespace npuq;"], set()
    for names, _, fields, _ in table("typed-layers.md", "Operators and their fields"):
        operators.update(names)
        bare = [field.split()[0] for field in fields]
        for name in names:
            if not fields:
                # EMBEDDING_LOOKUP inherits the fields of GATHER, which must keep their defaults.
                code.append(f'static_assert(std::is_empty_v<op::{name}> || op::{name}::name == "EMBEDDING_LOOKUP");')
                continue
            designators = ", ".join(f".{field} = {{}}" for field in bare)
            code.append(
                f"void {name}_() {{ [[maybe_unused]] auto [{', '.join(bare)}] = op::{name}{{{designators}}}; }}"
            )
            defaults = [field.replace(" = ", " == ") for field in fields if " = " in field]
            code += [f"static_assert(op::{name}{{}}.{default});" for default in defaults]
    (tmp_path / "fields.cpp").write_text("\n".join(code))
    compile_cpp("g++", "-fsyntax-only", tmp_path / "fields.cpp")
    every = set(re.findall(r"op::(?!tosa_)(\w+)", (LIBRARY / "ops/all.hpp").read_text()))
    assert operators == every - {"if_else", "precompiled", "while_loop"}


def test_the_trained_network_of_the_manual_is_the_example():
    example = (ROOT / "examples/typed_digits/main.cpp").read_text()
    types, constants, layers, _ = re.findall(r"```cpp\n(.*?)```", section("typed-layers.md", "A trained network"), re.S)
    assert [line for line in (types + constants + layers).splitlines() if line not in example] == []


def test_every_link_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", page.read_text(), flags=re.S), re.M)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = []
    for page in [*ROOT.glob("*.md"), *DOCS.glob("*.md"), *ROOT.glob("examples/*/*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
