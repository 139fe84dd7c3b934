import hashlib
from collections.abc import Iterator
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from lab import BUILD, Lab
from scripted_model import running
from stand_in_internet import require_only_loopback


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


@pytest.fixture(scope="session")
def index(tmp_path_factory):
    """Serves the wheels that scripts/checks/labs.sh has downloaded. Gives the variables that lead to it."""
    require_only_loopback()
    folder = tmp_path_factory.mktemp("index")
    for wheel in (BUILD / "tools/agent-wheels").glob("*.whl"):
        page = folder / wheel.name.partition("-")[0].replace("_", "-")
        page.mkdir()
        (page / wheel.name).symlink_to(wheel)
        digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
        (page / "index.html").write_text(f'<a href="{wheel.name}#sha256={digest}">{wheel.name}</a>')
    with running(ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))) as port:
        yield {"PIP_INDEX_URL": f"http://127.0.0.1:{port}", "XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache"))}
