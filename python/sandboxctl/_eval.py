"""What to evaluate."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack

from . import _core
from ._values import BridgeLink, HostPath, Policy, Quotas, TrialResult


class EvalOptions(TypedDict, total=False):
    """The keywords of `Manager.evaluate`. They mean what the flags of `eval run` do."""

    candidate: HostPath | None
    """A folder with a main.py. Give this or `oracle`."""
    oracle: bool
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
    verifier: Literal["task", "separate"]
    """This and all below are only for local execution."""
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


def nested(tasks: HostPath | None, options: EvalOptions) -> dict[str, object]:
    """As the C++ API has them."""
    rest: dict[str, object] = dict(options)
    keys = "verifier policy variables quotas images pull runtime network allow_hosts registry".split()  # noqa: SIM905
    terms = {key: rest.pop(key) for key in keys if key in rest}
    return {**rest, "tasks": tasks, "terms": terms}


def eval_config(tasks: HostPath | None = None, **options: Unpack[EvalOptions]) -> dict[str, Any]:
    """Gives the effective configuration of that evaluation, and runs nothing."""
    config: dict[str, Any] = json.loads(_core.eval_config(nested(tasks, options)))
    return config
