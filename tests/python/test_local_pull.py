"""The local engine's pulls, from a real registry."""

import base64
import gzip
import json
import threading

import pytest
from local_engine import digest, entry, layer_of, new_engine, tar
from registry import LOGIN, PASSWORD, REFRESH_TOKEN, Registries, serving

WORD = tar(entry("word", b"pulled"))
WORD_BLOB = digest(gzip.compress(WORD, 1, mtime=0))


@pytest.fixture(scope="module")
def registries(tmp_path_factory):
    with Registries(tmp_path_factory.mktemp("registries")) as made:
        for name in ("public/app", "private/app"):
            made.push(name, [layer_of("tiny"), WORD])
        yield made


@pytest.fixture
def engine(request):
    with new_engine(getattr(request, "param", False)) as made:
        (made.home / ".docker").mkdir()
        yield made


def trust(engine, registries, address):
    folder = engine.home / ".docker/certs.d" / address
    folder.mkdir(parents=True)
    (folder / "ca.crt").write_text((registries.folder / "ca.pem").read_text())


def set_config(engine, **config):
    (engine.home / ".docker/config.json").write_text(json.dumps(config))


def front(registries, on_word):
    """Serves what the registry has, but leaves the requests for WORD's blob to `on_word`."""

    def answer(request):
        content = registries.ask("GET", request.path)[1]
        return on_word(request, content) if request.path.endswith(WORD_BLOB) else request.reply(200, content)

    return serving(answer)


@pytest.mark.parametrize("engine", [False, True], ids=["root", "rootless"], indirect=True)
def test_a_start_pulls_over_tls_with_an_anonymous_token(engine, registries):
    image = f"{registries.token}/public/app"
    assert "certs.d" in engine.refusal("run", "--image", image, "-c", "true")
    trust(engine, registries, registries.token)
    status, out, err = engine.call("run", "--image", image, "--network", "none", "-c", "cat /word")
    assert (status, out) == (0, b"pulled"), err
    assert err.count("Pull complete") == 2
    err = engine.call("image", "pull", image)[2]
    assert "is up to date" in err
    assert "Pull complete" not in err


@pytest.mark.parametrize("kind", ["token", "basic"])
def test_a_private_image_needs_the_users_login(engine, registries, kind):
    address = getattr(registries, kind)
    image = f"{address}/private/app"
    trust(engine, registries, address)
    assert f"docker login {address}" in engine.refusal("image", "pull", image)
    wrong = base64.b64encode(b"me:wrong-password").decode()
    set_config(engine, auths={address: {"auth": wrong}})
    refusal = engine.refusal("image", "pull", image)
    assert "docker login" in refusal
    assert wrong not in refusal
    assert "wrong-password" not in refusal
    set_config(engine, auths={address: {"auth": LOGIN}})
    assert engine.sh(image, "cat /word") == "pulled"


@pytest.mark.parametrize(("user", "secret"), [("me", PASSWORD), ("<token>", REFRESH_TOKEN)])
def test_a_credential_helper_gives_the_login(engine, registries, user, secret):
    helper = engine.home / "docker-credential-test"
    helper.write_text(f"#!/bin/sh\ncat <<'END'\n{json.dumps({'Username': user, 'Secret': secret})}\nEND\n")
    helper.chmod(0o755)
    engine.env["PATH"] += f":{engine.home}"
    trust(engine, registries, registries.token)
    set_config(engine, credHelpers={registries.token: "test"})
    assert engine.sh(f"{registries.token}/private/app", "cat /word") == "pulled"


def test_an_index_leads_to_this_machines_image_whose_layers_are_zstd(engine, registries):
    foreign = registries.push("multi", [tar(entry("word", b"foreign"))], architecture="s390x")
    ours = registries.push("multi", [layer_of("tiny"), WORD], "zstd")
    index = registries.push_manifest("multi", "index", manifests=[foreign, ours])
    for version in ("", ":latest", "@" + index["digest"], "@" + ours["digest"]):
        assert engine.sh(f"{registries.plain}/multi{version}", "cat /word") == "pulled"
    registries.push_manifest("multi", "index", manifests=[foreign])
    assert "but for linux/s390x" in engine.refusal("image", "pull", f"{registries.plain}/multi")
    assert "status 404" in engine.refusal("image", "pull", f"{registries.plain}/multi:missing")


def test_layers_come_in_parallel_and_a_redirect_gets_no_login(engine, registries):
    both_asked, logins = threading.Barrier(2, timeout=30), []

    def storage(request):
        logins.append(request.headers.get("Authorization"))
        content = registries.ask("GET", request.path)[1]
        if not content.startswith(b"{"):
            both_asked.wait()
        request.reply(200, content)

    def registry(request):
        if request.headers.get("Authorization") != f"Basic {LOGIN}":
            return request.reply(401, **{"WWW-Authenticate": 'Basic realm="test"'})
        if "/blobs/" in request.path:
            return request.reply(307, Location=f"http://{elsewhere}{request.path}")
        return request.reply(200, registries.ask("GET", request.path)[1])

    with serving(storage) as elsewhere, serving(registry) as address:
        set_config(engine, auths={address: {"auth": LOGIN}})
        assert engine.sh(f"{address}/public/app", "cat /word") == "pulled"
    assert logins == [None] * 3


def test_a_busy_registry_and_a_cut_download_are_tried_again(engine, registries):
    faults = [lambda request, blob: request.reply(200, blob[:20], **{"Content-Length": len(blob)})]
    faults.append(lambda request, _: request.reply(503))

    def flaky(request, blob):
        return faults.pop()(request, blob) if faults else request.reply(200, blob)

    with front(registries, flaky) as address:
        assert engine.call("image", "pull", f"{address}/public/app")[2].count("trying again") == 2
    assert engine.sh(f"{address}/public/app", "cat /word") == "pulled"


@pytest.mark.parametrize(
    ("alter", "cause"), [(lambda blob: blob[::-1], "should have the digest"), (lambda blob: blob * 2, "is larger")]
)
def test_an_altered_blob_leaves_no_image(engine, registries, alter, cause):
    with front(registries, lambda request, blob: request.reply(200, alter(blob))) as address:
        assert cause in engine.refusal("image", "pull", f"{address}/public/app")
    assert engine.images() == engine.names_in("tmp") == []
    assert digest(WORD)[7:] not in engine.names_in("layers")


def test_an_altered_manifest_is_refused(engine, registries):
    manifest = registries.ask("GET", "/v2/public/app/manifests/latest")[1]
    with serving(lambda request: request.reply(200, manifest + b" ")) as address:
        assert "should have the digest" in engine.refusal("image", "pull", f"{address}/app@{digest(manifest)}")


def test_a_killed_pull_leaves_no_image_and_two_at_once_fetch_a_layer_once(engine, registries):
    asked, may_answer, requests = threading.Semaphore(0), threading.Event(), []

    def slow(request, blob):
        requests.append(request)
        asked.release()
        may_answer.wait(60)
        request.reply(200, blob)

    with front(registries, slow) as address:
        image = f"{address}/public/app"
        with engine.popen("image", "pull", image) as killed:
            assert asked.acquire(timeout=60)
            killed.kill()
        assert engine.images() == []
        pulls = [engine.popen("image", "pull", image) for _ in range(2)]
        assert all(b"pulling" in pull.stderr.readline() for pull in pulls)
        may_answer.set()
        assert [pull.communicate()[0].decode() for pull in pulls] == [f"{image}:latest\n"] * 2
    assert len(requests) == 2
    assert engine.names_in("tmp") == []
    assert engine.sh(image, "cat /word") == "pulled"


def test_a_dev_containers_feature_comes_from_a_registry_but_a_private_one_needs_trust(engine, registries):
    metadata = entry("devcontainer-feature.json", b'{"id": "greet", "options": {"word": {"default": "plain"}}}')
    registries.push("features/greet", [tar(metadata, entry("install.sh", b"echo $WORD >/word"))])
    engine.load("base", layer_of("debian"))
    (engine.home / "project").mkdir()
    config = {"image": "base", "features": {f"{registries.plain}/features/greet:latest": {"word": "chosen"}}}
    (engine.home / "project/.devcontainer.json").write_text(json.dumps(config))
    start = ("run", "--devcontainer", "project", "--network", "none", "-c", "cat /word")
    assert "--trust-key features" in engine.refusal(*start)
    assert engine.cli(*start, "--trust-key", "features", "--trust-key", "build.network") == "chosen\n"
