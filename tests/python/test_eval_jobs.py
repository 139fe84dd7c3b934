"""Statistics, further attempts, task sets and shards."""

import json
import random
import subprocess

import pytest
from jobs import trial_of, write_job
from scipy import stats
from support import DEBIAN, run
from tasks import eval_run, passes_if, write_task

from sandboxctl import Error, Manager, UsageError, job_statistics, load_job, merge_jobs, write_report

SMALL = f'[environment]\ndocker_image = "{DEBIAN}"\nnetwork_mode = "no-network"\nworkdir = "/tmp"\n'
GIT = ("git", "-c", "user.name=User", "-c", "user.email=user@example.invalid")


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def students(values):
    return stats.t.interval(0.95, len(values) - 1, stats.tmean(values), stats.sem(values))


def interval_of_rewards(values):
    if set(values) <= {0, 1}:
        return tuple(stats.binomtest(int(sum(values)), len(values)).proportion_ci(method="wilson"))
    if len(set(values)) == 1:
        return (None, None)
    return tuple(min(1, max(0, end)) for end in students(values))


@pytest.mark.parametrize("seed", range(12))
def test_the_figures_agree_with_scipy(tmp_path, seed):
    chance = random.Random(seed)
    attempts = (1, 3, 10)[seed % 3]

    def rewards():
        skill = chance.random()
        draw = (lambda: min(1, chance.random() + skill)) if seed % 2 else (lambda: int(chance.random() < skill))
        return [draw() for _ in range(attempts + chance.randrange(2) * (attempts > 1))]

    jobs = {name: {f"task{number}": rewards() for number in range(first, 25)} for name, first in (("a", 0), ("b", 4))}
    for name, tasks in jobs.items():
        write_job(tmp_path / name, [trial_of(task, *one) for task in tasks for one in enumerate(tasks[task], 1)])
    found = job_statistics(list(jobs))

    for tasks, agent in zip(jobs.values(), found.agents, strict=True):
        means = [stats.tmean(values) for values in tasks.values()]
        expected = (stats.tmean(means), *interval_of_rewards(means))
        assert (agent.reward.mean, agent.reward.low, agent.reward.high) == pytest.approx(expected)
        for task, values in tasks.items():
            assert (agent.tasks[task].low, agent.tasks[task].high) == pytest.approx(interval_of_rewards(values))
        chances = [
            stats.tmean([stats.hypergeom.sf(0, len(values), values.count(1), k) for values in tasks.values()])
            for k in range(1, min(map(len, tasks.values())) + 1)
        ]
        assert agent.pass_at == pytest.approx(chances)
    test = stats.ttest_rel(*([stats.tmean(jobs[name][task]) for task in jobs["b"]] for name in "ba"))
    (paired,) = found.comparisons
    assert (paired.p_value, paired.difference.low, paired.difference.high) == pytest.approx(
        (test.pvalue, *test.confidence_interval())
    )
    assert paired.wins + paired.losses + paired.ties == 21


def test_errors_count_as_zero_unless_they_are_the_infrastructures(tmp_path):
    outcomes = [(1, None), (None, "RewardFileNotFoundError"), (None, "RuntimeError"), (1, "AgentTimeoutError")]
    write_job(tmp_path / "job", [trial_of("t", at, one[0], error=one[1]) for at, one in enumerate(outcomes, 1)])
    (agent,) = job_statistics(["job"]).agents
    assert (agent.trials, agent.left_out, agent.reward.mean) == (4, 1, pytest.approx(2 / 3))
    assert agent.errors == {"RewardFileNotFoundError": 1, "RuntimeError": 1, "AgentTimeoutError": 1}
    assert "t     agent  3         0.667  0.208 to 0.939" in run("sandboxctl", "eval", "stats", "job")
    write_job(tmp_path / "other", [trial_of("t", 1, 1) | {"rewards": {"speed": 1}}])
    assert [one.reward.count for one in job_statistics(["job", "other"]).agents] == [1, 0]
    assert "--agent is for eval run" in run("sandboxctl", "eval", "stats", "job", "-a", "nop", "--json", status=125)
    with pytest.raises(UsageError, match="no trial has the reward 'speed'"):
        job_statistics(["job"], reward="speed")
    with pytest.raises(UsageError, match="not the folder of a job"):
        job_statistics(["."])


def test_a_report_holds_text_as_data_and_follows_no_link(tmp_path):
    folder = write_job(tmp_path / "job", [trial_of("t", 1, 1)]) / "t__agent-1"
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/test-stdout.txt").write_text("the host's own")
    (folder / "verifier").symlink_to(tmp_path / "outside")
    (folder / "agent").mkdir()
    (folder / "agent/agent.txt").write_bytes(b"</script><img src=x>\xff")
    odd = [7, {"message": {"deep": "DEEP"}, "tool_calls": "x", "observation": [], "metrics": 1}, {"message": "last"}]
    (folder / "agent/trajectory.json").write_text(
        json.dumps({"steps": odd}).replace('"DEEP"', "[" * 10**5 + "]" * 10**5)
    )
    write_report(["job"], "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "\\u003c/script>\\u003cimg src=x>" in page
    assert '"last"' in page
    assert "the host's own" not in page


def test_a_job_of_two_agents_gets_more_attempts(tmp_path):
    write_task(tmp_path / "task", SMALL, solve="touch done", test=passes_if("[ -e done ]"))
    command = ("task", "--agent", "nop", "--oracle", "--job-name", "job", "-k")
    first = eval_run(*command, "1")["trials"]
    more = subprocess.run(["sandboxctl", "eval", "run", *command, "2"], capture_output=True, text=True, check=True)
    assert "resuming 2 of 4 trials" in more.stderr
    assert "s left\n" in more.stderr
    assert "task by nop: 0 in " in more.stderr
    trials = load_job("jobs/job").trials
    assert [(one.agent, one.attempt, one.rewards["reward"]) for one in trials] == [
        ("nop", 1, 0), ("nop", 2, 0), ("oracle", 1, 1), ("oracle", 2, 1)
    ]  # fmt: skip
    assert [one["name"] for one in first] == [one.name for one in trials[::2]]
    (paired,) = job_statistics(["jobs/job"]).comparisons
    assert (paired.baseline, paired.other, paired.losses) == ("oracle", "nop", 1)
    (tmp_path / "jobs/job" / trials[0].name / "result.json").write_text("{")
    assert "nop: trials with no result yet: 1" in run("sandboxctl", "eval", "stats", "jobs/job")
    assert "has 2 attempts" in eval_run(*command, "1", status=125)["error"]["message"]


def test_a_job_gets_more_tasks_and_a_changed_task_is_not_compared(tmp_path):
    for name in "ab":
        write_task(tmp_path / "tasks" / name, SMALL)
    command = ("tasks", "--agent", "nop", "--job-name")
    pilot = eval_run(*command, "old", "--limit", "1")["trials"]
    assert eval_run(*command, "old")["trials"][:-1] == pilot
    (tmp_path / "tasks/b/instruction.md").write_text("Another.")
    assert "task 'b' had other files" in eval_run(*command, "old", status=125)["error"]["message"]
    eval_run(*command, "new")
    (paired,) = job_statistics(["jobs/old", "jobs/new"]).comparisons
    assert (paired.ties, paired.changed_tasks) == (1, 1)
    assert "above zero" in run("sandboxctl", "eval", "check", "tasks", "--max-tokens", "0", "--json", status=125)


def test_shards_of_a_repository_at_a_revision_merge_into_one_job(tmp_path):
    origin = tmp_path / "origin"
    for name in "abcd":
        write_task(origin / "set" / name, SMALL)
    run("git", "init", "-q", origin)
    run(*GIT, "add", ".", cwd=origin)
    run(*GIT, "commit", "-qm", "tasks", cwd=origin)
    run(*GIT, "tag", "-am", "tag", "v1", cwd=origin)
    commit = run("git", "rev-parse", "HEAD", cwd=origin).strip()
    run(*GIT, "rm", "-rq", "set/a", cwd=origin)
    run(*GIT, "commit", "-qm", "later", cwd=origin)

    def evaluate(revision, **options):
        return Manager().evaluate(f"file://{origin}#{revision}:set", oracle=True, limit=3, pull="never", **options)

    shards = [evaluate("v1", shard=f"{index}/2") for index in (1, 2)]
    assert [[trial.task for trial in shard.trials] for shard in shards] == [["a", "c"], ["b"]]
    folders = [shard.folder for shard in shards]
    assert commit in json.loads((folders[0] / "sandboxctl.json").read_text())["config"]["tasks"]
    assert [check.name for check in Manager().check_tasks(f"file://{origin}")] == ["b", "c", "d"]
    with pytest.raises(Error, match="no branch or tag 'v2'"):
        evaluate("v2")
    for wrong, told in ((folders[:1], "has 2 shards"), (folders[:1] * 2, "two of the shards have the task 'a'")):
        with pytest.raises(UsageError, match=told):
            merge_jobs(wrong, "jobs/whole")

    whole = merge_jobs(folders, "jobs/whole")
    assert json.loads((whole.folder / "result.json").read_text())["n_total_trials"] == 3
    origin.rename(tmp_path / "gone")
    grown = evaluate(commit, job_name="whole", attempts=2)
    assert grown.trials[::2] == whole.trials
    assert len(grown.trials) == 6
