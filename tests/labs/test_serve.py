"""Frameworks use `sandboxctl serve` through their own E2B back ends, and a browser uses its page."""

import os
import subprocess
from pathlib import Path

import pytest
from e2b import Sandbox
from e2b_server import serving
from lab import BUILD, PROGRAM
from playwright.sync_api import expect, sync_playwright
from stand_in_internet import require_only_loopback

IMAGE = "sandboxctl-local/interpreter"
HOSTILE = "<img src=x onerror=\"document.title='taken'\">"


@pytest.fixture(scope="module")
def local_engine(tmp_path_factory):
    engine = f"local://{tmp_path_factory.mktemp('engine')}/store"
    script = 'docker save "$1" | "$0" image import - "$1" --engine "$2"'
    subprocess.run(["bash", "-o", "pipefail", "-c", script, PROGRAM, IMAGE, engine], check=True)
    return engine


# Pydantic AI skips the test of `realpath`, which its back end for E2B does not have.
@pytest.mark.parametrize(
    ("file", "environment", "outcome"),
    [
        ("langchain", "newest", "86 passed"),
        ("pydantic", "newest", "47 passed, 1 skipped"),
        ("interpreter", "newest", "4 passed"),
        ("openai_agents", "pinned", "1 passed"),
    ],
)
def test_a_framework_passes_its_tests(tmp_path, monkeypatch, local_engine, file, environment, outcome):
    require_only_loopback()
    monkeypatch.setenv("SANDBOXCTL_ENGINE", local_engine)
    with serving(tmp_path, "--network", "none", program=PROGRAM, image=IMAGE):
        argv = [BUILD / f"tools/labs-e2b-{environment}/bin/pytest", "-q", "-p", "no:cacheprovider", "--noconftest"]
        argv += ["-c", "/dev/null", Path(__file__).parent / f"e2b/test_{file}.py"]
        argv += ["--asyncio-mode=auto"] if file == "langchain" else []
        finished = subprocess.run(argv, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout
    assert f"\n{outcome}" in finished.stdout


def test_a_browser_reviews_applies_types_and_allows(lab):
    require_only_loopback()
    (lab.repository / "app.py").write_text("def greet(name):\n    return 'Hello ' + name\n\n\nprint(greet('you'))\n")
    (lab.scratch / "policy.yaml").write_text("")
    flags = ("--policy", lab.scratch / "policy.yaml", "--mount", lab.repository)
    # The manual's picture is made with this variable.
    pictures = Path(os.environ.get("SCREENSHOTS", lab.scratch))
    with serving(lab.scratch, *flags, program=PROGRAM, image=IMAGE) as server, sync_playwright() as playwright:
        ended = Sandbox.create()
        ended.files.write("draft.md", "An idea\n")
        ended.kill()
        box = Sandbox.create(metadata={"task": "greeting"})
        box.commands.run("sed -i \"s/'Hello ' + name/f'Hello, {name}!'/\" app.py; git mv moved renamed; rm removed")
        box.files.write(
            HOSTILE, f"</table></details><script>document.title = 'taken'</script>\n{HOSTILE}\u202e\x1b[2J\n"
        )
        box.commands.run("curl -sS -d x https://packages.example/a || true")

        browser = playwright.chromium.launch(executable_path="/usr/bin/chromium")
        page = browser.new_page(viewport={"width": 1200, "height": 700})
        faults, urls = [], []
        page.on("request", lambda request: urls.append(request.url))
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(f"{server.url}/#key={server.key('operator')}")
        page.reload()
        page.get_by_role("button", name="task=greeting").click()
        assert page.url == f"{server.url}/"
        expect(page.locator("#diff summary code")).to_have_text([HOSTILE, "app.py", "removed", "renamed"])
        expect(page.locator("#diff")).to_contain_text("<script>document.title = 'taken'</script>")
        expect(page.locator("#diff img, #diff script")).to_have_count(0)
        page.screenshot(path=pictures / "serve.png")
        page.click("#apply")
        expect(page.locator("#message")).to_contain_text("The changes are now in")
        assert "Hello, {name}!" in lab.files()["app.py"]
        assert HOSTILE in lab.files()

        page.get_by_role("tab", name="Checkpoints").click()
        page.fill("#label", "applied")
        page.click("#take button")
        expect(page.locator("#checkpoint-rows")).to_contain_text("applied")

        page.get_by_role("tab", name="Terminal").click()
        page.keyboard.type("echo ")
        page.context.new_cdp_session(page).send("Input.dispatchKeyEvent", {"type": "char", "text": "é"})
        page.keyboard.type("$((6 * 7)) | tee typed; git add typed; git commit -qm typed; ls --color\n")
        box.commands.run("until git log --format=%s | grep -qx typed; do sleep 0.05; done")
        assert box.files.read("typed") == "é42\n"
        page.screenshot(path=pictures / "terminal.png")

        page.get_by_role("tab", name="Audit log").click()
        page.get_by_role("button", name="Allow POST packages.example/a").click()
        expect(page.locator("#audit-rows")).to_contain_text("allow POST /a on packages.example")
        page.screenshot(path=pictures / "audit.png")

        page.get_by_role("tab", name="Checkpoints").click()
        page.get_by_role("button", name="Roll back").click()
        expect(page.locator("#message")).to_contain_text("It is back at applied", timeout=60_000)
        box.commands.run("test ! -e typed && echo >merged && git add -A && git commit -qm merged")
        page.get_by_role("tab", name="Changes").click()
        page.click("#merge")
        expect(page.locator("#message")).to_contain_text("Merged into", timeout=60_000)
        assert "merged" in lab.commits()

        page.click("#saved button")
        expect(page.locator("#diff")).to_contain_text("An idea", timeout=60_000)
        page.click("#discard")
        expect(page.locator("#saved button")).to_have_count(0, timeout=60_000)
        assert (page.title(), faults) == ("sandboxctl", [])
        assert all(url.startswith(f"{server.url}/") for url in urls)

        # A page that the sandbox serves has the key here, and still cannot use it.
        web = box.commands.run("python3 -u -m http.server 8000", background=True)
        next(iter(web))
        page.goto(f"http://{box.get_host(8000)}/")
        expect(page.locator("body")).to_contain_text("app.py")
        call = """([url, key]) =>
            fetch(url, {method: "DELETE", headers: {"X-API-KEY": key}}).then(() => "sent", () => "refused")"""
        assert page.evaluate(call, [f"{server.url}/sandboxes/{box.sandbox_id}", server.key("default")]) == "refused"
        assert box.is_running()
