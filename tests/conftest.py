import os

import pytest
import random_models  # noqa: F401  (layers register on import, so this gives each seed one graph whichever tests run)
from harness import SHARED


@pytest.fixture(scope="session")
def shared():
    """The folder of real models. CI must have it; elsewhere its tests are skipped."""
    if not (SHARED / "check.py").exists():
        (pytest.fail if os.environ.get("NPUQ_REQUIRE_SHARED") else pytest.skip)(f"{SHARED} is missing")
    return SHARED
