"""mini-swe-agent's SWE-bench runner, with a sandbox in place of each Docker container.

`python -m sandboxctl.adapters.swebench` takes the arguments of `mini-extra swebench`.
"""

from typing import Any

from minisweagent import environments
from minisweagent.run.benchmarks import swebench

from ._shared import TASK_SPEC
from .mini_swe_agent import SandboxctlEnvironment


class SwebenchEnvironment(SandboxctlEnvironment):
    """An instance's image is made for root, and the agent's patch is in its last message."""

    def __init__(self, **config: Any) -> None:
        defaults: dict[str, Any] = {**TASK_SPEC}
        super().__init__(**defaults | config)


def main() -> None:
    """The runner gives an instance's image only to classes that it knows by name, so this takes Docker's name."""
    environments._ENVIRONMENT_MAPPING["docker"] = "sandboxctl.adapters.swebench.SwebenchEnvironment"
    swebench.app()


if __name__ == "__main__":
    main()
