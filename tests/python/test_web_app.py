import subprocess
import uuid

import pytest
from support import run, sh

from sandboxctl import Manager, Sandbox

pytestmark = pytest.mark.lab
DATABASES = "sandboxctl-local/databases"
# Docker Hub's images start as root, and then change their user, as these do.
START_POSTGRES = """cd /var/lib/postgresql/data && install -d -m 700 -o postgres . /run/postgresql &&
exec runuser -u postgres -- bash -ec '
PATH=$PATH:$(echo /usr/lib/postgresql/*/bin)
[ -e PG_VERSION ] || { initdb -N --auth-host=md5 --pwfile <(echo $POSTGRES_PASSWORD) .
echo host all all all md5 >>pg_hba.conf; }
exec postgres -D . -h "*"'"""
STAND_INS = {
    "postgres:16": ["VOLUME /var/lib/postgresql/data", START_POSTGRES],
    "redis:7": ["WORKDIR /tmp", "exec runuser -u redis -- redis-server --protected-mode no"],
}
COUNT = """python3 -c 'import notes; print(notes.query("SELECT count(*) FROM notes"))'"""


@pytest.fixture
def project(examples, tmp_path):
    folder = examples / "web_app"
    text = (folder / "compose.yaml").read_text().replace("sandboxctl-local/devcontainer", DATABASES)
    made = []
    for name, (instruction, start) in STAND_INS.items():
        made.append(f"sandboxctl-test-{uuid.uuid4().hex}")
        context = tmp_path / made[-1]
        context.mkdir()
        (context / "start").write_text(start)
        (context / "Dockerfile").write_text(f'FROM {DATABASES}\n{instruction}\nCOPY start /\nCMD ["sh", "/start"]')
        run("docker", "build", "--quiet", "--network=none", "--tag", made[-1], context)
        text = text.replace(name, made[-1])
    (folder / "compose.yaml").write_text(text)
    yield folder
    for image in made:
        Manager().prune_images(base=image)
        subprocess.run(["docker", "rmi", image], check=True, capture_output=True)


@pytest.mark.parametrize("source", ["compose", "devcontainer"])
def test_the_example_passes_its_tests_under_a_policy_and_a_rollback_restores_its_database(project, source, upstreams):
    spec = {"compose": project, "service": "app"} if source == "compose" else {"devcontainer": project}
    with Sandbox(policy=project / "policy.yaml", pull="never", **spec) as box:
        if source == "compose":
            sh(box, "./setup.sh")
        sh(box, "python3 -m unittest")
        assert "403" in box.exec(["python3", "-c", "import urllib.request as r; r.urlopen('http://a.example')"]).stderr
        checkpoint = box.checkpoint()
        assert box.service("db").exec(["psql", "-c", "DROP TABLE notes"], user="postgres").ok
        assert sh(box, COUNT) == "[0]\n"
        box.rollback(checkpoint)
        assert sh(box, COUNT) == "[1]\n"
        sh(box, "python3 -m unittest")
