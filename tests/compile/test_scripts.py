"""The scripts, over stand-ins for the programs that they call."""

import shutil
import subprocess

import pytest
from harness import ROOT

# Every package is installed but libboost-dev. Meson ends the script, since all installing is over by then.
DOUBLES = {
    "dpkg-query": "[[ ${*: -1} == libboost-dev ]] || echo -n installed",
    "apt-get": 'echo "apt-get $*"',
    "sudo": '"$@"',
    "meson": "echo meson; exit 1",
}


@pytest.mark.parametrize("script", ["demo", "test", "lint"])
@pytest.mark.parametrize("has_hana", [True, False])
def test_boost_is_installed_only_if_there_is_no_hana(tmp_path, script, has_hana):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    for name, body in (DOUBLES | ({} if has_hana else {"g++": "exit 1"})).items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{body}\n")
        (tmp_path / name).chmod(0o755)
    environment = {"PATH": f"{tmp_path}:/usr/bin:/bin"}
    printed = subprocess.run([tmp_path / "scripts" / script], capture_output=True, text=True, env=environment).stdout
    assert printed.endswith("meson\n")
    assert ("libboost-dev" in printed) != has_hana
