"""An environment for mini-swe-agent."""

import os
import platform
from typing import Any, Unpack

from minisweagent.exceptions import Submitted
from pydantic import BaseModel

from .. import Sandbox, Spec
from ._shared import with_merged_streams

_SUBMIT = "COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"


class Config(BaseModel):
    """What templates and trajectories see of the environment."""

    cwd: str
    env: dict[str, str]
    timeout: float
    interpreter: list[str]


class SandboxctlEnvironment:
    """Runs each action in a fresh shell in one sandbox.

    Args:
        cwd: Where commands start. The default is the sandbox's working folder.
        timeout: Seconds for each command.
        interpreter: What takes the command as its last argument. The default is `bash -c`.
        forward_env: Variables to pass on from this process, where they are set.
        apply: Applies the agent's changes, and fetches its commits, when it submits. Otherwise they are saved.
        **spec: As for `Sandbox`.
    """

    sandbox: Sandbox

    def __init__(
        self,
        *,
        cwd: str = "",
        timeout: float = 30,
        interpreter: list[str] | None = None,
        forward_env: list[str] | None = None,
        apply: bool = False,
        **spec: Unpack[Spec],
    ) -> None:
        env = {name: str(value) for name, value in spec.get("env", {}).items()}
        self.config = Config(cwd=cwd, env=env, timeout=timeout, interpreter=interpreter or ["bash", "-c"])
        self._applies = apply
        spec["env"] = {name: os.environ[name] for name in forward_env or () if name in os.environ} | env
        self.sandbox = Sandbox(**spec)

    def execute(self, action: dict[str, Any], cwd: str = "", *, timeout: float | None = None) -> dict[str, Any]:
        """Runs `action["command"]`. Raises `Submitted` when the agent says that it has finished."""
        limit = timeout or self.config.timeout
        argv = with_merged_streams([*self.config.interpreter, action.get("command", "")])
        result = self.sandbox.exec(argv, cwd=cwd or self.config.cwd, timeout=limit)
        output = result.stdout + result.stderr
        if result.outcome == "timed_out":
            return {"output": output, "returncode": -1, "exception_info": f"The command timed out after {limit:g} s."}
        first, _, submission = output.lstrip().partition("\n")
        if result.ok and first.strip() == _SUBMIT:
            if self._applies:
                self.sandbox.apply()
                self.sandbox.fetch()
            extra = {"exit_status": "Submitted", "submission": submission}
            raise Submitted({"role": "exit", "content": submission, "extra": extra})
        return {"output": output, "returncode": result.exit_code, "exception_info": ""}

    def get_template_vars(self, **kwargs: Any) -> dict[str, Any]:
        """Gives the variables that the stock prompts use."""
        return self.config.model_dump() | platform.uname()._asdict() | kwargs

    def serialize(self) -> dict[str, Any]:
        """Describes this for the trajectory."""
        kind = f"{type(self).__module__}.{type(self).__name__}"
        return {"info": {"config": {"environment": self.config.model_dump(mode="json"), "environment_type": kind}}}

    def cleanup(self) -> None:
        """Ends the sandbox. Unapplied work stays as a `saved` sandbox, unless the spec has `discard_work`."""
        self.sandbox.close()
