"""Real git, git-lfs, gh and glab under the profiles."""

import json
import re
import shlex
from pathlib import Path

import pytest
from support import DEBIAN, guarded, sh
from upstreams import LARGE_OID, TOKEN

from sandboxctl import Manager, Policy

CLONE = "git clone -q https://{}/acme/app.git ~/app && cd ~/app"
COMMIT = "git switch -qc agent/x && echo new >NOTES.md && git commit -qam 'Mend it'"


def refused(box, line):
    result = box.shell(line)
    assert result.exit_code != 0, result.stdout
    return result.stdout + result.stderr


def posts(upstreams, end):
    return [seen for seen in upstreams.seen if seen.method in ("POST", "PUT") and seen.target.endswith(end)]


@pytest.mark.parametrize("brand", ["github", "gitlab"])
def test_a_read_profile_clones_and_fetches_and_cannot_push(upstreams, brand):
    with guarded("git-lfs", providers=[f"{brand}-read:acme/app"]) as box:
        sh(box, f"git clone -q git@{brand}.com:acme/app.git ~/app && cd ~/app && git fetch -q && {COMMIT}")
        assert "may only read acme/app" in refused(box, "git push origin agent/x")
        assert "'acme/other' is not one of" in refused(box, f"git clone https://{brand}.com/acme/other.git")
        assert not [seen for seen in upstreams.seen if "receive-pack" in seen.target or "other" in seen.target]

        assert sh(box, "git lfs install >/dev/null && git lfs pull && sha256sum large.bin").startswith(LARGE_OID)
        assert "403" in refused(box, f"curl -fsS https://storage.example/{LARGE_OID}?signature=mine")
        assert "only be downloaded" in refused(box, f"git lfs push --object-id origin {LARGE_OID}")
        assert "signature=from" not in str(Manager().audit(box.name))


def test_publish_pushes_only_branches_under_the_prefix(upstreams):
    with guarded(providers=["github-publish:acme/app"]) as box:
        sh(box, f"{CLONE.format('github.com')} && {COMMIT} && git push -q origin agent/x")
        # Over 1 MiB, git sends a probe and then chunks.
        sh(box, "head -c 3M /dev/urandom >noise && git add noise && git commit -qm Noise && git push -q origin agent/x")
        assert upstreams.refs() == "refs/heads/agent/x Noise\nrefs/heads/main first\n"

        upstreams.seen.clear()
        sh(box, "git tag v1")
        prefix_only = "(sandboxctl: only branches that start with agent/ may be pushed)"
        assert f"HEAD -> main {prefix_only}" in refused(box, "git push origin HEAD:main")
        assert f"v1 -> v1 {prefix_only}" in refused(box, "git push origin v1")
        assert "no branch may be deleted" in refused(box, "git push origin :agent/x")
        mixed = refused(box, "git push origin HEAD:refs/heads/agent/y HEAD:main")
        assert "agent/y (sandboxctl: another ref of this push is refused)" in mixed
        assert "'acme/other' is not one of" in refused(box, "git push https://github.com/acme/other.git agent/x")
        assert not posts(upstreams, "")

        sh(box, "head -c 3M /dev/urandom >noise && git commit -qam More")
        assert prefix_only in refused(box, "git push origin HEAD:main")
        assert [seen.body for seen in posts(upstreams, "")] == [b"0000"]
        assert upstreams.refs() == "refs/heads/agent/x Noise\nrefs/heads/main first\n"


def test_the_repository_defaults_to_the_origin_of_the_mount(upstreams, repository):
    config = repository / ".git/config"
    config.write_text(config.read_text() + '[remote "origin"]\n\turl = git@github.com:Acme/app.git\n')
    with guarded(providers=["github-read"], mounts=[str(repository)]) as box:
        assert box.info().mounts[0].mode == "copy"
        assert "refs/heads/main" in sh(box, "git ls-remote https://github.com/acme/app.git")
        assert "is not one of" in refused(box, "git ls-remote https://github.com/acme/other.git")


def test_a_self_managed_host(upstreams):
    provider = {"profile": "github-publish", "repos": "acme/app", "url": "https://other.example"}
    with guarded("gh", policy=Policy(json.dumps({"providers": [provider]}))) as box:
        sh(box, f"{CLONE.format('other.example')} && {COMMIT} && git push -q origin agent/x && gh auth status")
        assert sh(box, "gh pr create --draft --head agent/x --title Mend --body It").endswith("/acme/app/pull/7\n")
        assert posts(upstreams, "/api/graphql")


def test_gh_opens_a_draft_and_nothing_else(upstreams):
    with guarded("gh", providers=["github-publish:acme/app"]) as box:
        sh(box, f"{CLONE.format('github.com')} && {COMMIT} && git push -qu origin agent/x")
        assert "Logged in to github.com" in sh(box, "gh auth status 2>&1")
        create = "gh pr create --title Mend --body It"
        assert sh(box, f"{create} --draft") == "https://github.com/acme/app/pull/7\n"
        sent = json.loads(posts(upstreams, "/graphql")[-1].body)["variables"]["input"]
        assert (sent["draft"], sent["headRefName"], sent["repositoryId"]) == (True, "agent/x", "R_app")
        sh(box, "gh pr list && gh pr view 7 && gh issue list && gh issue view 3 && gh repo view --json name")
        assert sh(box, "gh api repos/acme/app --jq .temp_clone_token") == "\n"

        upstreams.seen.clear()
        assert "must be a draft" in refused(box, create)
        assert "starts with agent/" in refused(box, f"{create} --draft --head other")
        assert "'mergePullRequest' is not allowed" in refused(box, "gh pr merge 7 --merge")
        assert "does not allow PUT" in refused(box, "gh api -X PUT repos/acme/app/pulls/7/merge")
        assert "is not one of" in refused(box, "gh pr list --repo acme/other")
        merge = 'mergePullRequest(input: {pullRequestId: "PR_7"}) { clientMutationId }'
        hidden = [
            {"query": f"mutation PullRequestCreate {{ {merge} }}"},
            {"query": f"mutation {{ createPullRequest: {merge} }}"},
            {"query": f"mutation {{ ...createPullRequest }} fragment createPullRequest on Mutation {{ {merge} }}"},
            {"query": f"query A {{ viewer {{ login }} }} mutation B {{ {merge} }}", "operationName": "B"},
            [{"query": "{ viewer { login } }"}, {"query": f"mutation {{ {merge} }}"}],
        ]
        for body in hidden:
            assert "sandboxctl: " in refused(box, f"echo {shlex.quote(json.dumps(body))} | gh api graphql --input -")
        assert not [seen for seen in upstreams.seen if b"mutation" in seen.body or seen.method == "PUT"]


def test_the_commands_that_the_gh_tool_teaches_are_allowed_and_ask_for_no_classic_project(upstreams):
    taught = re.findall(r"^    (gh .*)", (Path(__file__).parents[2] / "images/tools/gh.yaml").read_text(), re.MULTILINE)
    values = {"NUMBER": "7", "OWNER/REPO": "acme/app", "PATH": "pulls", "FILTER": ".login"}
    env = {"PATH": "/usr/bin:/bin:/clients/gh/usr/bin"}
    with guarded("packaged gh", env=env, providers=["github-publish:acme/app"]) as box:
        sh(box, f"{CLONE.format('github.com')} && {COMMIT} && git push -qu origin agent/x")
        for command in "; ".join(taught).split("; "):
            sh(box, re.sub("|".join(values), lambda word: values[word[0]], command))
        # GitHub refuses every query with this field, which the distribution's gh sends for a plain `view`.
        assert not [seen for seen in upstreams.seen if b"projectCards" in seen.body]
        sh(box, "gh issue view 3")
        assert [seen for seen in upstreams.seen if b"projectCards" in seen.body]


def test_glab_opens_a_draft_and_nothing_else(upstreams):
    with guarded("glab", providers=["gitlab-publish:acme/app"]) as box:
        sh(box, f"{CLONE.format('gitlab.com')} && {COMMIT} && git push -qu origin agent/x")
        assert "Logged in to gitlab.com as bot" in sh(box, "glab auth status 2>&1")
        create = "glab mr create --source-branch agent/x --target-branch main --title Mend --yes"
        assert "/merge_requests/7" in sh(box, f"{create} --description It --draft")
        sent = posts(upstreams, "/merge_requests")[-1]
        assert json.loads(sent.body)["title"] == "Draft: Mend"
        assert TOKEN in sent.headers.values()
        assert "runners_token" not in sh(box, "glab api projects/acme%2Fapp && glab api projects/11")

        upstreams.seen.clear()
        assert "must be a draft" in refused(box, f"{create} --description It")
        assert "quick action" in refused(box, f"{create} --description $'It\\n/merge' --draft")
        assert "does not allow PUT" in refused(box, "glab api -X PUT projects/acme%2Fapp/merge_requests/7/merge")
        assert "does not allow GET" in refused(box, "glab api projects/acme%2Fapp/variables")
        assert "is not one of" in refused(box, "glab api projects/12/issues")
        assert not posts(upstreams, "")


def test_doctor_checks_secrets_and_providers(upstreams, monkeypatch):
    def findings():
        found = Manager().doctor(image=DEBIAN, providers=["github-read:acme/app", "gitlab-read:acme/app"])
        return [(one.check, one.verdict, one.detail) for one in found if one.check in ("secret", "provider")]

    with monkeypatch.context() as without_authority:
        without_authority.delenv("SSL_CERT_FILE")
        assert "its certificate is refused" in findings()[-1][2]
    first = findings()
    assert [verdict for _, verdict, _ in first] == ["ok"] * 4, first
    monkeypatch.setenv("GITHUB_TOKEN", "an-expired-token")
    monkeypatch.delenv("GITLAB_TOKEN")
    assert findings()[1:] == [
        ("secret", "failed", "cannot read the secret $GITLAB_TOKEN: it is not set"),
        ("provider", "failed", "api.github.com answers 401 for acme/app"),
    ]
