import pytest
import pytest_asyncio
from inspect_ai.log import read_eval_log
from inspect_ai.util import ComposeConfig, ComposeService, OutputLimitExceededError, SandboxUnavailableError
from inspect_ai.util._sandbox import self_check
from support import DEBIAN, DEVCONTAINER, run

from sandboxctl import Manager, Sandbox
from sandboxctl.adapters.inspect_ai import SandboxctlEnvironment

CHECKS = [name for name in vars(self_check) if name.startswith("test_")]


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def environment(tmp_path_factory):
    config = tmp_path_factory.mktemp("config") / "sandbox.yaml"
    config.write_text(f"image: {DEVCONTAINER}\nnetwork: none\n")
    started = await SandboxctlEnvironment.sample_init("task", str(config), {})
    # Two checks pass on any image that has no ps.
    assert (await started["default"].exec(["ps"])).success
    yield started["default"]
    await SandboxctlEnvironment.sample_cleanup("task", str(config), started, False)


def test_there_are_50_checks():
    assert len(CHECKS) == 50


@pytest.mark.parametrize("name", CHECKS)
async def test_inspects_own_check(environment, name):
    await getattr(self_check, name)(environment)


async def test_a_flood_is_refused_and_a_missing_program_is_a_result(environment):
    with pytest.raises(OutputLimitExceededError):
        await environment.exec(["head", "-c", "11M", "/dev/zero"])
    assert (await environment.exec(["missing"])).returncode == 127


async def test_a_dockerfile_is_built_and_has_no_network(tmp_path):
    (tmp_path / "Dockerfile").write_text(
        f"FROM {DEBIAN}\nENV BUILT=yes\nWORKDIR /app\nRUN chown daemon .\nUSER daemon\n"
    )
    started = await SandboxctlEnvironment.sample_init("task", str(tmp_path / "Dockerfile"), {})
    box = started["default"]
    assert (await box.exec(["sh", "-c", "echo $BUILT; ls /sys/class/net"])).stdout == "yes\nlo\n"
    await box.write_file("note", "text")
    assert (await box.exec(["sh", "-c", "id -un; stat -c %U /app/note; echo $EDITOR"])).stdout == "daemon\ndaemon\n\n"
    image = run("docker", "inspect", "--format", "{{.Image}}", f"sandboxctl-{box.sandbox.name}").strip()
    await SandboxctlEnvironment.sample_cleanup("task", None, started, False)
    run("docker", "rmi", image)
    with pytest.raises(SandboxUnavailableError):
        await box.exec(["true"])


def samples():
    """This leaves out the sandbox that the checks share."""
    return [one for one in Manager().list() if one.labels.get("inspect-ai.task") not in (None, "task")]


async def test_a_compose_file_gives_a_sandbox_for_each_service(tmp_path):
    (tmp_path / "compose.yaml").write_text(f"""
        services:
          victim: {{image: {DEBIAN}, user: daemon, environment: [FLAG=$SAMPLE_METADATA_THE_FLAG]}}
          attacker: {{image: {DEBIAN}, command: sleep infinity, x-default: true, user: bin}}""")
    started = await SandboxctlEnvironment.sample_init("ctf", str(tmp_path / "compose.yaml"), {"the flag": 7})
    assert list(started) == ["attacker", "victim"]
    probe = ["sh", "-c", "echo $(id -un) $FLAG $(getent hosts victim | wc -l)"]
    assert [(await box.exec(probe)).stdout for box in started.values()] == ["bin 1\n", "daemon 7 1\n"]
    await started["victim"].write_file("/tmp/note", "text")
    assert (await started["victim"].exec(["stat", "-c", "%U", "/tmp/note"])).stdout == "daemon\n"
    assert not (await started["attacker"].exec(["cat", "/tmp/note"])).success
    await SandboxctlEnvironment.sample_cleanup("task", None, started, False)
    assert samples() == []


async def test_a_compose_config_is_run_as_a_file_is(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = ComposeConfig(services={"default": ComposeService(image=DEBIAN, network_mode="none", working_dir="/srv")})
    started = await SandboxctlEnvironment.sample_init("task", config, {})
    assert (await started["default"].exec(["sh", "-c", "pwd; ls /sys/class/net"])).stdout == "/srv\nlo\n"
    await SandboxctlEnvironment.sample_cleanup("task", None, started, False)
    assert list(tmp_path.iterdir()) == []


def test_a_task_runs_in_the_compose_file_beside_it_and_its_sandbox_can_be_kept(examples):
    task = examples / "inspect_task.py"
    task.write_text(task.read_text().replace('("sandboxctl", "sandbox.yaml")', '"docker"'))
    (examples / "compose.yaml").write_text(f"services: {{default: {{image: {DEBIAN}}}, db: {{image: {DEBIAN}}}}}\n")
    options = ["--sandbox", "sandboxctl", "--no-sandbox-cleanup", "--display", "plain"]
    told = run("inspect", "eval", task.name, *options, cwd=examples)
    log = read_eval_log(next(examples.glob("logs/*.eval")))
    assert log.samples[0].output.completion == "hello from root\n"
    (kept,) = samples()
    assert f"inspect sandbox cleanup sandboxctl {kept.name}" in told
    assert Sandbox.attach(kept.name).service("db").exec(["true"]).ok
    run("inspect", "sandbox", "cleanup", "sandboxctl", kept.name)
    assert samples() == []


def test_a_real_eval_runs_a_bash_tool(examples):
    run("inspect", "eval", "inspect_task.py", "--epochs", "2", "--display", "plain", cwd=examples)
    log = read_eval_log(next(examples.glob("logs/*.eval")))
    assert log.status == "success", log.error
    assert [sample.output.completion for sample in log.samples] == ["hello from agent\n"] * 2
    assert log.results.scores[0].metrics["accuracy"].value == 1
