#!/usr/bin/env python3
"""Copy Boost.Hana, and nothing else, for a cross compiler:  isolate_hana.py FOLDER [BOOST_INCLUDE_DIR]"""

import shutil
import sys
from pathlib import Path

USUAL = ["/usr/include", "/usr/local/include", "/opt/homebrew/include"]


def isolate(folder: Path, given: str = "") -> None:
    for parent in [given] if given else USUAL:
        if (hana := Path(parent) / "boost/hana").is_dir():
            shutil.copytree(hana, folder / "boost/hana", dirs_exist_ok=True)
            return
    sys.exit("npuq needs Boost.Hana: install it, or set the option boost_include_dir to the folder that holds boost/")


if __name__ == "__main__":
    isolate(Path(sys.argv[1]), *sys.argv[2:])
