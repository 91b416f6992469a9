"""Follows docs/tutorial.md, and compares what its commands print with what it shows."""

import os
import re
import subprocess
from pathlib import Path

from harness import ROOT, RUNNER

STEPS = re.split(r"^## \d\. .*", (ROOT / "docs/tutorial.md").read_text(), flags=re.MULTILINE)
ENVIRONMENT = os.environ | {"LC_ALL": "C", "PATH": f"{Path(RUNNER).parent}:{os.environ['PATH']}"}


def blocks(step):
    return re.findall(r"^ *```(\w+)\n(.*?)^ *```", STEPS[step], re.DOTALL | re.MULTILINE)


def shell(folder, commands):
    return subprocess.run(
        ["bash", "-ec", f"exec 2>&1\n{commands}"],
        cwd=folder,
        env=ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )


def pattern(shown):
    """`...` stands for any text. Sizes and cycles change with the compiler, so any long number matches another."""
    parts = [re.escape(re.sub(r"\s+", " ", part).strip()) for part in shown.split("...")]
    return re.sub(r"\d(\d|,|\\\.)+\d", r"[\\d,.]+", ".*?".join(parts))


def follow(folder, steps):
    """Runs each block of commands, and returns their exit statuses."""
    statuses, printed = [], ""
    for language, text in steps:
        if language == "sh":
            done = shell(folder, text)
            statuses.append(done.returncode)
            printed = done.stdout
        else:
            assert re.search(pattern(text), re.sub(r"\s+", " ", printed)), printed
    return statuses


def test_the_tutorial_prints_what_it_shows(tmp_path):
    (tmp_path / "npuq").symlink_to(ROOT)
    project, files = tmp_path / "hello", dict(blocks(2))
    assert shell(tmp_path, files["sh"]).returncode == 0
    (project / "CMakeLists.txt").write_text(files["cmake"])
    (project / "main.c").write_text(files["c"])
    assert follow(project, blocks(3) + blocks(4)) == [0, 0, 0]
    assert follow(project, blocks(5) + blocks(4)) == [1, 0, 0]
    # The first two blocks of this step install and build npuq-run.
    assert follow(project, blocks(6)[2:]) == [0, 0]

    cmake = files["cmake"].replace("TARGET cpu", "TARGET ethos-u55-128")
    (project / "CMakeLists.txt").write_text(cmake)
    errors = re.findall(r"error: .*", shell(project, "cmake --build build").stdout)
    assert len(errors) == 1
    assert "the model needs ethosu_driver.h" in errors[0]
