import pytest
from support import copy_examples, run
from upstreams import MODEL_KEY, TOKEN, Upstreams


@pytest.fixture(autouse=True, scope="module")
def _own_folders(tmp_path_factory):
    """Each file's sandboxes must all be gone by its end."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SANDBOXCTL_STATE_DIR", str(home / "state"))
        for kind in ("CACHE", "CONFIG", "DATA"):
            patch.setenv(f"XDG_{kind}_HOME", str(home / kind))
        patch.setenv("HOME", str(home))
        patch.setenv("HARBOR_TELEMETRY", "0")
        patch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")
        yield
    assert not list(home.glob("state/*/record.json"))


@pytest.fixture
def examples(tmp_path):
    return copy_examples(tmp_path / "examples")


@pytest.fixture
def repository(tmp_path):
    folder = tmp_path / "repository"
    folder.mkdir()
    (folder / "NOTES.md").write_text("old\n")
    script = "git init -q && git add . && git -c user.name=User -c user.email=user@example.invalid commit -qm first"
    run("sh", "-c", script, cwd=folder)
    return folder


@pytest.fixture
def upstreams(tmp_path_factory, monkeypatch):
    """A gateway reaches every host through the stand-in for a corporate proxy, and asks no name server."""
    with Upstreams(tmp_path_factory.mktemp("upstreams")) as server:
        variables = {"GITHUB_TOKEN": TOKEN, "GITLAB_TOKEN": TOKEN, "MODEL_KEY": MODEL_KEY, "RES_OPTIONS": "attempts:0"}
        variables |= {"https_proxy": server.proxy_url, "http_proxy": server.proxy_url, "no_proxy": "localhost"}
        for name, value in {**variables, "SSL_CERT_FILE": str(server.ca_file)}.items():
            monkeypatch.setenv(name, value)
        yield server
        server.shutdown()
