"""What to evaluate."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack

from . import _core
from ._values import BridgeLink, HostPath, JobResult, Policy, Price, Quotas, Statistics, TrialResult


class EvalTerms(TypedDict, total=False):
    """What only whoever holds the engine may choose. For a bridge, its catalog says all this."""

    verifier: Literal["task", "separate"]
    policy: Policy | HostPath | None
    variables: Mapping[str, str]
    """All that `${NAME}` in a task can read."""
    quotas: Quotas
    images: Sequence[str]
    """The images that a task may name. Empty approves all."""
    pull: Literal["missing", "always", "never"]
    runtime: str
    network: Literal["public", "open"]
    """What a task's `public` mode gets. The default, `public`, reaches no private address."""
    allow_hosts: Sequence[str]
    registry: str


class EpisodeOptions(EvalTerms, total=False):
    """The keywords of `Episode`."""

    timeout_multiplier: float
    logs: HostPath | None
    """Each grade leaves a trial's logs in this folder, under the result's `name`."""


class EvalOptions(EvalTerms, total=False):
    """The keywords of `Manager.evaluate`. They mean what the flags of `eval run` do."""

    agents: Sequence[str]
    """Each is a built-in agent, an agent's file or `nop`. It runs with each of `models`, unless it is `AGENT=MODEL`."""
    models: Sequence[str]
    candidate: HostPath | None
    """A folder with a main.py, or with what `command` needs."""
    command: str
    oracle: bool
    max_tokens: int | None
    max_cost: float | None
    prices: Mapping[str, Price]
    runtime_image: str
    limit: int | None
    shard: str
    only: Sequence[str]
    """Names of tasks, in which `*` is any text."""
    exclude: Sequence[str]
    attempts: int
    retries: int
    concurrency: int
    timeout_multiplier: float
    jobs: HostPath
    job_name: str
    on_trial: Callable[[TrialResult], object] | None
    """Called as each trial ends. If it raises, the job stops, and can be resumed."""
    execution: Literal["local", "bridge"]
    """The default is `local`. Nothing else decides this."""
    bridge: BridgeLink


def with_terms(options: Mapping[str, object]) -> dict[str, object]:
    """Nests the terms, as the C++ API has them."""
    keys = {*EvalTerms.__annotations__, "prices", "runtime_image"}
    terms = {key: value for key, value in options.items() if key in keys}
    return {key: value for key, value in options.items() if key not in keys} | {"terms": terms}


def nested(tasks: HostPath | None, options: EvalOptions) -> dict[str, object]:
    return with_terms(options) | {"tasks": tasks}


def eval_config(tasks: HostPath | None = None, **options: Unpack[EvalOptions]) -> dict[str, Any]:
    """Gives the effective configuration of that evaluation, and runs nothing."""
    config: dict[str, Any] = json.loads(_core.eval_config(nested(tasks, options)))
    return config


def load_job(folder: HostPath) -> JobResult:
    """Gives the trials of a job that are done. It may be running."""
    return _core.Jobs().load(folder)


def job_statistics(jobs: Sequence[HostPath], *, reward: str = "") -> Statistics:
    """Gives what `eval stats` prints. `reward` picks one of several keys."""
    return _core.Jobs().statistics(jobs, reward)


def write_report(jobs: Sequence[HostPath], file: HostPath, *, reward: str = "") -> None:
    """Writes one HTML page that needs no other file."""
    _core.Jobs().report(jobs, file, reward)


def merge_jobs(shards: Sequence[HostPath], folder: HostPath) -> JobResult:
    """Copies the shards of a job into a new folder."""
    return _core.Jobs().merge(shards, folder)
