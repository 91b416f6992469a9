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


def pytest_collection_modifyitems(items):
    """Starts the slow tests first, so that no core waits for one of them at the end."""
    items.sort(key=lambda item: item.get_closest_marker("slow") is None)
