import http.client
import io
import json
import os
import random
import select
import subprocess
import tarfile
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import pytest
from support import DEVCONTAINER, EXAMPLES, TOOLS, run, sh
from tasks import (
    ASK,
    IMAGE,
    OFFLINE_IMAGE,
    by_task,
    containers,
    image_with_pip,
    passes_if,
    write_candidate,
    write_files,
    write_task,
)

from sandboxctl import Bridge, Error, Manager, Sandbox, UsageError, read_catalog

ONE = {"reward": 1}


class Client:
    def __init__(self, url, token_file):
        self.url, self.token = url, Path(token_file).read_text()

    def connect(self):
        return closing(http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=90))

    def send(self, connection, method, path, body=None):
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        connection.request(method, f"/v1/{path}", data, {"Authorization": f"Bearer {self.token}"})

    def call(self, method, path, body=None):
        with self.connect() as connection:
            self.send(connection, method, path, body)
            reply = connection.getresponse()
            content = reply.read()
        return reply.status, json.loads(content) if content[:1] == b"{" else content

    def ask(self, method, path, body=None):
        status, reply = self.call(method, path, body)
        assert status < 300, reply
        return reply

    def refusal(self, method, path, body=None):
        status, reply = self.call(method, path, body)
        return f"{status} {reply['error']['message']}"

    def upload(self, folder):
        with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
            archive.add(folder, ".")
        return self.ask("POST", "uploads", packed.getvalue())["digest"]

    def finish(self, job):
        while job["state"] in ("pending", "running"):
            job = self.ask("GET", f"evaluations/{job['id']}?wait=60")
        return job


def client_of(bridge, caller=""):
    return Client(bridge.link(caller).url, bridge.link(caller).token_file)


def status_on(connection):
    reply = connection.getresponse()
    reply.read()
    return reply.status


def answered(connections, seconds):
    ready, _, _ = select.select([connection.sock for connection in connections], [], [], seconds)
    return [connection for connection in connections if connection.sock in ready]


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def catalog(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_candidate(tmp_path / "candidate")
    write_task(
        tmp_path / "tasks/quick",
        instruction="open('done', 'w')",
        test=passes_if("[ -e done ]"),
        files={"environment/given": "data"},
    )
    write_task(tmp_path / "tasks/slow", instruction="import time; time.sleep(300)")
    settings = "tasks: tasks\npull: never\nceilings: {queue: 2, attempts: 4, shells: 1, upload: 1MiB, concurrency: 2}"
    return write_files(tmp_path, {"catalog.yaml": settings}) / "catalog.yaml"


def test_the_example_tells_the_whole_story(examples):
    story = examples / "bridge"
    with (story / "workspace/improve.sh").open("a") as script:
        script.write('echo "$SANDBOXCTL_BRIDGE_TOKEN"; ls /sys/class/net /var/run/docker.sock || true\n')
    who, wrong, right, token, networks, loopback = run(story / "run.sh").splitlines()
    assert (who, networks, loopback) == ("I am agent", "/sys/class/net:", "lo")
    assert [json.loads(job)["mean"] for job in (wrong, right)] == [{"reward": 0}, ONE]
    job = json.loads(right)
    (trial,) = job["trials"]
    assert trial["verifier"] == "separate"
    folder = story / "jobs" / job["id"] / trial["name"]
    assert json.loads((folder / "artifacts/app/counts.json").read_text())["the"] == 2
    assert (folder / "agent/summary.json").read_text() == '{"words": 5}'
    audit = [json.loads(line) for line in (story / "jobs/bridge.jsonl").read_text().splitlines()]
    assert [entry["rule"] for entry in audit if entry["subject"] == f"default {job['id']}"] == [
        "pending",
        "running",
        "completed",
    ]
    assert "placeholder" in token
    assert containers(f"eval.job={job['id']}") == []
    assert not list(Path(os.environ["SANDBOXCTL_STATE_DIR"]).glob("bridge-*"))


def test_a_sandbox_explores_a_task_and_fetches_artifacts(catalog):
    with (
        Bridge(catalog) as bridge,
        Sandbox(**bridge.admit(image=DEVCONTAINER, mounts=["candidate"], discard_work=True)) as box,
    ):
        assert client_of(bridge).token not in sh(box, "env; cat /usr/local/bin/sandboxctl-bridge")
        shell = json.loads(sh(box, "sandboxctl-bridge open quick"))
        assert shell["instruction"] == "open('done', 'w')\n"
        look = box.exec(
            ["sandboxctl-bridge", "exec", shell["id"], 'cat given\nprintf "%s\\t" "$(ls -d /tests /solution)"']
        )
        assert json.loads(look.stdout)["stdout"] == "data\n\t"
        assert json.loads(sh(box, f"sandboxctl-bridge exec {shell['id']} 'sleep 300' 1"))["outcome"] == "timed_out"
        assert "allows 1 shells at once" in box.shell("sandboxctl-bridge open quick").stderr
        sh(box, f"sandboxctl-bridge close {shell['id']}")
        assert containers("eval.shell=quick") == []

        job = json.loads(sh(box, "sandboxctl-bridge run . quick --attempts 2"))
        assert [trial["rewards"] for trial in job["trials"]] == [ONE, ONE]
        files = sh(
            box, f"sandboxctl-bridge artifacts {job['id']} /tmp/out && find /tmp/out -type f -printf '%f\\n'"
        ).split()
        assert files.count("reward.txt") == 2
        assert not {"sandboxctl.json", "gateway.jsonl"} & set(files)
        refused = box.shell("head -c 30M /dev/zero >big; sandboxctl-bridge run .")
        assert (refused.exit_code, json.loads(refused.stderr)["error"]["code"]) == (1, "limit_exceeded")

        for mount, why in (
            ("tasks/quick/tests:rw", "could change the task"),
            ("jobs:rw", "could write its own results"),
        ):
            with pytest.raises(UsageError, match=why):
                bridge.admit(mounts=[mount])


def test_a_request_is_narrow(catalog):
    with Bridge(catalog) as bridge:
        client = client_of(bridge)
        good = {"candidate": client.upload("candidate"), "tasks": ["quick"]}
        for member in ("image", "command", "runtime", "verifier", "path", "oracle"):
            assert client.refusal("POST", "evaluations", good | {member: "x"}) == f"400 '{member}' is not a known field"
        for more, refusal in [
            ({"attempts": 5}, "403 'attempts' is over the operator's ceiling of 4"),
            ({"retries": 3}, "403 'retries' is over"),
            ({"timeout_multiplier": 2.5}, "403 'timeout_multiplier' is over"),
            ({"tasks": ["../tasks/quick"]}, "404 there is no task"),
            ({"tasks": ["quick@sha256:" + "0" * 64]}, "409 the task 'quick' has another digest"),
            ({"candidate": "../../tokens"}, "400 'candidate' is not a digest"),
            ({"candidate": client.upload("tasks/quick")}, "400 the candidate has no file main.py"),
            ({"uploaded_tasks": client.upload("tasks")}, "403 this bridge takes no 'uploaded_tasks'"),
        ]:
            assert client.refusal("POST", "evaluations", good | more).startswith(refusal)
        assert client.ask("GET", "evaluations") == {"evaluations": []}

        Path("tasks/quick/tests/test.sh").write_text("changed")
        job = client.finish(client.ask("POST", "evaluations", good))
        assert (job["state"], job["error"]) == (
            "failed",
            "the files of the task 'quick' have changed since it was pinned",
        )


def test_dependencies_come_only_from_what_the_catalog_allows(catalog, upstreams):
    write_files(Path("candidate"), {"pyproject.toml": '[project]\ndependencies = ["greeting"]'})
    with image_with_pip() as image:
        catalog.write_text(f"{catalog.read_text()}runtime_image: {image}\n")
        with Bridge(catalog) as bridge, pytest.raises(Error, match="the installation ended with status 1"):
            Manager().evaluate(candidate="candidate", only=["quick"], execution="bridge", bridge=bridge.link())
        assert upstreams.seen == []
        write_files(
            Path(), {"policy.yaml": "registries: pypi", "catalog.yaml": catalog.read_text() + "policy: policy.yaml"}
        )
        with Bridge(catalog) as bridge:
            job = Manager().evaluate(candidate="candidate", only=["quick"], execution="bridge", bridge=bridge.link())
    assert job.mean == ONE
    assert list(Path(os.environ["XDG_CACHE_HOME"]).glob("sandboxctl/runtimes/*")) == []


def test_callers_are_apart_and_cancel_removes_the_containers(catalog):
    with Bridge(catalog, callers=["one", "two"]) as bridge:
        one, two = client_of(bridge, "one"), client_of(bridge, "two")
        request = {"candidate": one.upload("candidate"), "tasks": ["slow"], "request_id": "first"}
        status, job = one.call("POST", "evaluations", request)
        again = one.call("POST", "evaluations", request)
        assert (status, again[0], again[1]["id"]) == (202, 200, job["id"])
        assert one.refusal("POST", "evaluations", request | {"attempts": 2}).startswith(
            "409 that 'request_id' was used"
        )
        waiting = one.ask("POST", "evaluations", request | {"request_id": "second"})
        assert one.refusal("POST", "evaluations", request | {"request_id": "third"}).startswith("429 the queue is full")
        eventually(lambda: containers(f"eval.job={job['id']}"))

        for method, path in (("GET", ""), ("POST", "/cancel"), ("GET", "/artifacts")):
            assert two.refusal(method, f"evaluations/{job['id']}{path}").startswith("404 you have no job")
        assert two.ask("GET", "evaluations") == {"evaluations": []}
        assert two.refusal("POST", "evaluations", request).startswith("404 there is no upload")
        two.token = one.token[:-1]
        assert two.refusal("GET", "catalog").startswith("401")
        # The other's job does not wait behind these.
        other = Manager().evaluate(
            candidate="candidate", only=["quick"], execution="bridge", bridge=bridge.link("two"), jobs="here"
        )
        assert (other.execution, other.mean) == ("bridge", ONE)
        assert (other.folder / other.trials[0].name / "verifier/reward.txt").read_text() == "1\n"

        assert one.refusal("GET", f"evaluations/{job['id']}/artifacts") == "409 the job has not ended"
        assert [one.ask("POST", f"evaluations/{each['id']}/cancel")["state"] for each in (waiting, job)] == [
            "cancelled"
        ] * 2
        assert containers(f"eval.job={job['id']}") == []
        assert one.ask("GET", f"evaluations/{job['id']}")["trials"] == []
        assert [each["id"] for each in one.ask("GET", f"evaluations?before={waiting['id']}")["evaluations"]] == [
            job["id"]
        ]


def test_uploaded_tasks_keep_to_approved_images_and_read_no_variable(catalog, tmp_path):
    catalog.write_text(f"uploaded_tasks: true\nimages: ['{DEVCONTAINER}']\nenv: [WORD=private]\npull: never")
    write_task(tmp_path / "built", "", files={"environment/Dockerfile": f"FROM {DEVCONTAINER}"})
    write_task(tmp_path / "stray", '[environment]\ndocker_image = "other"')
    write_task(tmp_path / "curious", OFFLINE_IMAGE + '[environment.env]\nA = "${WORD}"')
    with Bridge(catalog) as bridge:
        options = {"candidate": "candidate", "execution": "bridge", "bridge": bridge.link()}
        for task, why in (
            ("built", "may not build"),
            ("stray", "not approved"),
            ("curious", "needs the variable WORD"),
        ):
            with pytest.raises(Error, match=why) as refusal:
                Manager().evaluate(task, **options)
            assert "uploads" not in str(refusal.value)
        assert Manager().evaluate("tasks/quick", **options).mean == ONE


def test_a_catalog_pins_its_tasks(catalog):
    catalog.write_text(run("sandboxctl", "bridge", "catalog", "tasks"))
    assert [task.name for task in read_catalog(catalog)] == ["quick", "slow"]
    Path("tasks/slow/instruction.md").chmod(0o755)
    with pytest.raises(UsageError, match=r"catalog.yaml:3: the task 'slow' is not the one that was pinned"):
        read_catalog(catalog)


def test_a_job_fails_if_its_task_changes_during_a_trial(catalog, tmp_path):
    write_task(
        tmp_path / "tasks/gated", instruction="import os, time\nwhile not os.path.exists('go'): time.sleep(0.05)"
    )
    with Bridge(catalog) as bridge:
        client = client_of(bridge)
        job = client.ask("POST", "evaluations", {"candidate": client.upload("candidate"), "tasks": ["gated"]})
        eventually(lambda: containers(f"eval.job={job['id']}"))
        Path("tasks/gated/tests/added").touch()
        open_gate = ("docker", "exec", *containers(f"eval.job={job['id']}"), "touch", "/tmp/go")
        eventually(lambda: subprocess.run(open_gate, capture_output=True).returncode == 0)
        job = client.finish(job)
        assert (job["state"], job["error"]) == (
            "failed",
            "the files of the task 'gated' have changed since it was pinned",
        )


def test_a_tasks_own_policy_takes_the_place_of_the_catalogs(catalog, upstreams, tmp_path):
    probe = ASK + "print(get('https://other.example/open/a'), get('https://pypi.org/simple/greeting/'))"
    for name in ("usual", "special"):
        write_task(tmp_path / name, IMAGE, instruction=probe)
    settings = "pull: never\npolicy: all.yaml\ntasks: [usual, {path: special, policy: own.yaml}]"
    write_files(tmp_path, {catalog.name: settings, "all.yaml": "allow: other.example", "own.yaml": "allow: pypi.org"})
    with Bridge(catalog) as bridge:
        job = Manager().evaluate(candidate="candidate", execution="bridge", bridge=bridge.link(), jobs="here")
    assert {trial.task: (job.folder / trial.name / "agent/candidate.txt").read_text() for trial in job.trials} == {
        "usual": "200 403\n",
        "special": "403 200\n",
    }


def test_a_connection_past_the_limit_waits_for_another_to_close(catalog):
    with Bridge(catalog) as bridge, ExitStack() as stack:
        client = client_of(bridge)
        *held, late = (stack.enter_context(client.connect()) for _ in range(257))

        def use_those_held():
            for connection in held:
                client.send(connection, "GET", "catalog")
                assert status_on(connection) == 200

        use_those_held()
        client.send(late, "GET", "catalog")
        use_those_held()
        assert answered([late], 0) == []
        held[0].close()
        assert status_on(late) == 200


def test_a_caller_with_too_many_requests_is_refused_and_others_are_not(catalog):
    with Bridge(catalog, callers=["one", "two"]) as bridge, ExitStack() as stack:
        one, two = client_of(bridge, "one"), client_of(bridge, "two")
        job = one.ask("POST", "evaluations", {"candidate": one.upload("candidate"), "tasks": ["slow"]})
        waiting = [stack.enter_context(one.connect()) for _ in range(33)]
        for connection in waiting:
            one.send(connection, "GET", f"evaluations/{job['id']}?wait=60")
        assert [status_on(connection) for connection in answered(waiting, 60)] == [429]
        assert one.refusal("GET", "catalog") == "429 you have 32 requests under way"
        assert two.ask("GET", "evaluations") == {"evaluations": []}


@contextmanager
def served(catalog):
    command = ("sandboxctl", "bridge", "serve", catalog, "--dir", "bridge", "--json", "-q")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            ready = json.loads(process.stdout.readline())
            yield Client(ready["url"], ready["token_files"]["default"])
        finally:
            process.kill()


def test_sigkill_at_seeded_points_loses_no_job_and_grades_nothing_twice(catalog, tmp_path):
    Path("tasks/quick/tests/test.sh").write_text("#!/bin/bash\necho $SRANDOM >/logs/verifier/reward.txt")
    Path("tasks/quick/task.toml").write_text('artifacts = ["done"]\n' + OFFLINE_IMAGE)
    catalog.write_text("tasks: tasks/quick\npull: never\nverifier: separate\nceilings: {concurrency: 2}")
    chance, accepted, graded = random.Random(11), {}, {}

    def note_results():
        for file in tmp_path.glob("bridge/jobs/*/*/result.json"):
            assert graded.setdefault(file, file.read_text()) == file.read_text()

    def lines_logged(since):
        with suppress(FileNotFoundError):
            logs = tmp_path.glob("bridge/jobs/*/*/trial.log")
            return sum(log.read_text().count("\n") for log in logs if log.stat().st_mtime > since)
        return 0

    def wait_for_point(client, job, point, since):
        eventually(lambda: lines_logged(since) >= point or client.ask("GET", f"evaluations/{job['id']}")["finished"])

    # A trial logs a line for each step of each container's start and removal, 14 in all.
    for turn in range(12):
        began = time.time()
        with served(catalog) as client:
            request = {"candidate": client.upload("candidate"), "request_id": f"r{turn // 3}", "attempts": 2}
            job = client.ask("POST", "evaluations", request)
            assert accepted.setdefault(request["request_id"], job["id"]) == job["id"]
            wait_for_point(client, job, chance.randrange(29), began)
        note_results()

    with served(catalog) as client:
        jobs = [client.finish(job | {"state": "running"}) for job in client.ask("GET", "evaluations")["evaluations"]]
        assert {job["id"] for job in jobs} == set(accepted.values())
        assert [
            (job["state"], [trial["attempt"] for trial in job["trials"] if trial["reward_valid"]]) for job in jobs
        ] == [("completed", [1, 2])] * 4
    note_results()
    assert len(graded) == 8
    assert [container for id in accepted.values() for container in containers(f"eval.job={id}")] == []


def test_schemathesis_finds_no_fault(catalog):
    catalog.write_text("tasks: tasks/quick\npull: never\nceilings: {queue: 10000, shells: 256}")
    with Bridge(catalog) as bridge:
        client = client_of(bridge)
        # It finds this job's candidate, and goes on from there.
        job = client.finish(client.ask("POST", "evaluations", {"candidate": client.upload("candidate")}))
        assert by_task(job["trials"]) == {"quick": (ONE, None)}
        settings = EXAMPLES.parent / "tests/python/bridge_schemathesis.toml"
        variables = {**os.environ, "no_proxy": "*"}
        schemathesis = (TOOLS / "python/bin/schemathesis", "--config-file", settings, "run")
        target = ("--url", client.url, "--header", f"Authorization: Bearer {client.token}")
        run(*schemathesis, EXAMPLES.parent / "docs/bridge.openapi.yaml", *target, env=variables)
