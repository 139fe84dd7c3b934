"""Writes the folders of jobs that never ran, from seeded data."""

import json
from pathlib import Path


def trial_of(task, attempt, reward, *, agent="agent", model=None, error=None, tokens=0, seconds=1.0):
    usage = {"requests": int(tokens > 0), "input_tokens": tokens, "output_tokens": tokens // 20}
    return {
        "format": 2,
        "name": f"{task}__{agent}-{attempt}",
        "task": task,
        "attempt": attempt,
        "agent": agent,
        "model": model,
        "rewards": None if reward is None else {"reward": reward},
        "reward_valid": reward is not None,
        "error": error and {"type": error, "message": "it went wrong"},
        "duration_ms": round(seconds * 1000),
        "usage": usage | {"cost": tokens * 3.75e-6 if tokens else None},
    }


def write_job(folder: Path, trials):
    folder.mkdir(parents=True)
    (folder / "sandboxctl.json").write_text('{"format": 2}')
    for trial in trials:
        (folder / trial["name"]).mkdir()
        (folder / trial["name"] / "result.json").write_text(json.dumps({"sandboxctl": trial}))
    return folder
