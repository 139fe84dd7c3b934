"""Coding agents that run inside a sandbox."""

from . import _core


class AgentRun:
    """An agent that is ready to start, from `Manager.start_agent`. Its sandbox stays until it is stopped."""

    def __init__(self, native: _core.AgentRun) -> None:
        self._native = native
        self.name = native.name()
        """The sandbox's name, for `Sandbox.attach`."""
        self.command = native.command()
        """The line for `Sandbox.shell` that starts the agent."""

    def terminal(self) -> int | None:
        """Gives the process to attach to instead, if the agent is in a terminal already."""
        return self._native.terminal()

    def finish(self) -> str:
        """Ends all the agent's processes. Gives what the host still lacks, such as "3 unapplied changes"."""
        return self._native.finish()

    def save_conversation(self) -> None:
        """Saves the conversation on the host, for a later run in another sandbox."""
        self._native.save_conversation()

    def keep(self) -> None:
        """Keeps the sandbox for a merge or a later run. Where the engine can bring it back, it no longer runs."""
        self._native.keep()
