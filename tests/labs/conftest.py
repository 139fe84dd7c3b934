from collections.abc import Iterator
from pathlib import Path

import pytest
from lab import Lab


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--kill-points", type=int, default=100, help="at how many points each kind of owner is killed")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "share" in metafunc.fixturenames:
        count = metafunc.config.getoption("--kill-points")
        metafunc.parametrize("share", [point / count for point in range(count)], ids=range(count))


@pytest.fixture
def lab(tmp_path: Path) -> Iterator[Lab]:
    made = Lab(tmp_path)
    yield made
    made.clean_up()
