import socket
import sys
from urllib.request import urlopen

import pytest
from microbots import ReadingBot
from microbots.constants import PermissionLabels
from microbots.extras.mount import Mount, MountType
from microbots.llm.llm import LLMAskResponse
from microbots.tools.tool_yaml_parser import parse_tool_definition
from support import DEVCONTAINER, OFFLINE, exists, run, saved_in

from sandboxctl import Manager
from sandboxctl.adapters.microbots import SandboxctlEnvironment


def test_a_real_bot_changes_a_mounted_repository(examples, repository):
    assert run(sys.executable, examples / "microbots_bot.py", cwd=repository) == "written by agent\n"
    assert (repository / "NOTES.md").read_text() == "old\nwritten by agent\n"


def test_a_tool_installs_through_microbots_own_loader_and_a_reading_bot_spares_the_host(repository, monkeypatch):
    monkeypatch.setenv("LOCAL_MODEL_PORT", "1")
    (repository.parent / "tool.yaml").write_text("""
        name: hello
        tool_type: internal
        description: Greets
        usage_instructions_to_llm: Run hello.
        install_commands: [apt-get update -qq, apt-get install -qq hello]
        verify_commands: [hello --version]
        setup_commands: [export GREETING=hi]""")
    environment = SandboxctlEnvironment(repository, **OFFLINE | {"image": "sandboxctl-local/apt"})
    tool = parse_tool_definition(repository.parent / "tool.yaml")
    bot = ReadingBot("ollama-local/scripted", str(repository), environment=environment, additional_tools=[tool])
    command = "hello -g $GREETING | tee NOTES.md; pwd; cat /var/log/app/NOTES.md"
    bot.llm.ask = lambda message: LLMAskResponse(task_done=message != "Greet", thoughts=message, command=command)
    log = Mount(str(repository / "NOTES.md"), "/var/log/app/", PermissionLabels.READ_ONLY, MountType.COPY)

    assert bot.run("Greet", additional_mounts=[log]).result == "hi\n/workdir/repository\nold\n"
    assert environment.execute("sudo -n true").return_code != 0
    environment.stop()
    assert (repository / "NOTES.md").read_text() == "old\n"
    assert [one.name for one in saved_in(repository)] == [environment.sandbox.name]
    assert "+hi\n" in str(Manager().diff(environment.sandbox.name))
    Manager().stop(environment.sandbox.name, force=True)
    assert not exists(environment.sandbox.name)


def test_sudo_timeouts_and_copies(repository, tmp_path):
    environment = SandboxctlEnvironment(sudo_access=True, **OFFLINE | {"image": DEVCONTAINER})
    assert environment.execute("sudo id -u").stdout == environment.execute_privileged("id -u").stdout == "0\n"
    assert environment.execute("sleep 300", timeout=1).return_code == 124
    for place, owner in (("/tmp/new/copy", "agent"), ("/srv/copy", "root")):
        assert environment.copy_to_container(str(repository), place)
        assert environment.execute(f"stat -c %U {place}/NOTES.md").stdout == f"{owner}\n"
    assert environment.copy_from_container("/srv/copy/NOTES.md", str(tmp_path / "back"))
    assert (tmp_path / "back").read_text() == "old\n"
    assert not environment.copy_to_container(str(tmp_path / "missing"), "/srv/x")
    assert not environment.copy_from_container("/missing", str(tmp_path))
    environment.stop()


def test_the_same_port_of_two_sandboxes_answers_at_each_ones_address():
    environments = [SandboxctlEnvironment(**OFFLINE | {"image": DEVCONTAINER}) for _ in range(2)]
    for word, environment in enumerate(environments):
        environment.execute(f"cd /tmp; echo {word} >word; python3 -m http.server 4321 &>log &")
        environment.execute("python3 -m http.server -b 127.0.0.1 4322 &>log &")
        environment.execute("until curl -s localhost:4321 && curl -s localhost:4322; do :; done")
    addresses = [environment.get_ipv4_address() for environment in environments]
    assert [urlopen(f"http://{address}:4321/word").read() for address in addresses] == [b"0\n", b"1\n"]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((addresses[0], 4322))
    for environment in environments:
        environment.stop()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((addresses[0], 4321))
