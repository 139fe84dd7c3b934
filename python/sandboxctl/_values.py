"""Plain data. The extension makes and reads these by the names of their members."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Literal, TypeAlias

from . import _core

HostPath: TypeAlias = str | PathLike[str]
Duration: TypeAlias = float | str
"""Seconds, or text such as `"1h30m"`."""
Size: TypeAlias = int | str
"""Bytes, or text such as `"512MiB"`."""
Stream: TypeAlias = Literal["stdout", "stderr"]
Route: TypeAlias = Literal["auto", "socket", "tunnel", "tcp"]
PerDistribution: TypeAlias = dict[str, list[str]]
"""The image's `ID` picks a list, else the first `ID_LIKE` that has one, else `default`."""


def printable(text: str | bytes) -> str:
    """Makes text from a sandbox safe for a terminal: control characters and stray bytes become `?`."""
    return _core.printable(text)


@dataclass(frozen=True)
class Mount:
    """A file or folder of the host's, as the sandbox sees it."""

    host: HostPath
    guest: str = "/workspace"
    mode: Literal["cow", "rw", "ro", "copy", "auto"] = "auto"
    """With `cow` and `copy` the agent's writes wait for `Sandbox.apply`. `copy` leaves out secrets, and is what `auto`
    means under a policy. Otherwise that is `cow`."""


@dataclass(frozen=True)
class Port:
    """A TCP port of the sandbox's, and the one on the host's 127.0.0.1 that leads to it."""

    guest: int
    local: int = 0
    """Zero picks a free one."""


@dataclass(frozen=True)
class TerminalSize:
    """The window of a pseudo-terminal, in characters."""

    rows: int = 24
    columns: int = 80


@dataclass(frozen=True)
class Gap:
    """The bytes that were dropped from the middle of a stream."""

    offset: int
    """This many of the bytes that were kept come before them."""
    size: int


def _as_text(kept: bytes, gap: Gap | None) -> str:
    if gap:
        kept = kept[: gap.offset] + b"\n[%d bytes left out]\n" % gap.size + kept[gap.offset :]
    return kept.decode(errors="replace")


@dataclass(frozen=True)
class Result:
    """What became of a command."""

    outcome: Literal["exited", "signaled", "timed_out", "cancelled", "detached"]
    exit_code: int
    """The command's own status; 128+n after signal n; 124 when timed out; 130 when cancelled."""
    stdout_bytes: bytes
    """Empty when the output was streamed."""
    stderr_bytes: bytes
    truncated: bool
    """A stream passed `max_output`, so it holds only its first and last halves of that size."""
    shell_restarted: bool
    """The session's shell died. Its successor has the saved state but not the table of jobs."""
    out_of_memory: bool
    """The command failed, and the kernel killed a process for memory while it ran."""
    duration_ms: float
    stdout_gap: Gap | None = None
    """Each stream that is truncated has one."""
    stderr_gap: Gap | None = None
    state_lost: bool = False
    """With `shell_restarted`: the latest state could not be kept, so the folder and variables are older ones."""
    background_output: str = ""
    """What background jobs of the session's earlier commands have written since its last result."""

    @property
    def ok(self) -> bool:
        """It exited with status 0."""
        return self.outcome == "exited" and self.exit_code == 0

    @property
    def stdout(self) -> str:
        """As UTF-8, with replacement characters for what is not, and a line that marks a gap."""
        return _as_text(self.stdout_bytes, self.stdout_gap)

    @property
    def stderr(self) -> str:
        """As UTF-8, with replacement characters for what is not, and a line that marks a gap."""
        return _as_text(self.stderr_bytes, self.stderr_gap)


@dataclass(frozen=True)
class ProcessInfo:
    """A background process."""

    id: int
    command: str
    """The start of its command line, for display."""
    result: Result | None
    """Set once it has ended. The output is not in it: use `Process.read`."""
    has_terminal: bool = False
    is_attached: bool = False
    """A client is attached to its terminal."""


@dataclass(frozen=True)
class ProcessOutput:
    """A piece of a background process's output."""

    data: bytes
    offset: int
    """Where `data` starts in the stream. Beyond the offset asked for if older bytes were dropped."""
    finished: bool
    """The process has ended, and nothing follows `data`."""

    @property
    def next_offset(self) -> int:
        """Where to read on."""
        return self.offset + len(self.data)


@dataclass(frozen=True)
class FileInfo:
    """A file in the sandbox. Bytes of a name that are not UTF-8 are surrogates, as with `os.listdir`."""

    name: str
    type: Literal["file", "directory", "symlink", "other"]
    size: int
    mode: int
    uid: int
    gid: int
    modified: int
    """Seconds since 1970."""
    target: str
    """Where a symlink points."""


@dataclass(frozen=True)
class Change:
    """One file or link that the agent changed."""

    path: str
    """Relative to `Diff.root`. The sandbox chose it: see `printable`."""
    kind: Literal["added", "modified", "deleted"]
    old_mode: int
    """As git has it, and 0 for nothing."""
    new_mode: int
    conflict: bool
    """The user has changed it too, in a way that cannot be merged."""
    binary: bool
    added_lines: int
    removed_lines: int
    patch: bytes
    """Its part of the patch, from what the agent started with."""
    renamed_from: str = ""
    """A renamed file is one added and one deleted change. Each names the other, and the added one has the patch."""
    renamed_to: str = ""


@dataclass(frozen=True)
class IgnoredPath:
    """A file or folder that the agent wrote, and that ignore rules keep out of the changes."""

    path: str
    """As in `Change`. A folder's ends with a slash."""
    files: int
    bytes: int
    by_agent: bool
    """Only the agent's own .gitignore files name it."""


@dataclass(frozen=True)
class Diff:
    """What the agent did to the `cow` and `copy` mounts. It prints as a patch, and is false when empty."""

    root: Path | None
    """The mounted folder or, with several, the folder that holds them all."""
    changes: list[Change]
    ignored: list[IgnoredPath] = field(default_factory=list)
    """`all=True` makes changes of these."""

    @property
    def patch(self) -> bytes:
        """The exact bytes that `git apply` takes in `root`."""
        return b"".join(change.patch for change in self.changes)

    def __str__(self) -> str:
        return printable(self.patch)

    def __bool__(self) -> bool:
        return bool(self.changes)


@dataclass(frozen=True)
class FetchedRef:
    """A branch, tag or detached HEAD of the agent's that is now in the user's repository."""

    repository: Path
    ref: str
    commit: str


@dataclass(frozen=True)
class MergeResult:
    """What `Sandbox.merge` has done."""

    fetched: list[FetchedRef]
    """What was fetched on the way."""
    merged: list[FetchedRef]
    """The user's branches that have moved, with their new commits."""
    applied: Diff
    """The files that were written, without their patches."""


@dataclass(frozen=True)
class CheckpointInfo:
    """A sandbox's files and shell state, as they were at one instant."""

    label: str
    created: int
    """Seconds since 1970."""
    bytes: int
    """What it has added to the checkpoint before it."""
    workspace: bool
    """It has only the mounts."""
    automatic: bool
    """A rollback took it, of the state that it replaced."""


@dataclass(frozen=True)
class RollbackResult:
    """What a rollback did, and what it left."""

    label: str
    undo: str
    """A rollback to this checkpoint undoes this one."""
    changed_on_host: list[Path]
    """The host has changed these files since the checkpoint, and they stay as they are."""
    not_covered: list[Path]
    """The host's side of the `rw` mounts, which no checkpoint covers."""


@dataclass(frozen=True)
class SavedWork:
    """Files in the state folder, until you remove them. There is none for what the agent did not do."""

    patch: Path | None
    """For `git apply` in `root`."""
    root: Path | None
    bundles: list[Path]
    """For `git fetch`."""


@dataclass(frozen=True)
class ToolFile:
    """A file that a tool brings into each sandbox."""

    content: bytes
    destination: str
    permissions: int = 6
    """One octal digit: the rights of root, who owns it, and of the agent's group."""


@dataclass(frozen=True)
class Tool:
    """A program for the agent: how to install it, and what to tell the model about it."""

    name: str
    description: str = ""
    usage: str = ""
    """For the model's prompt."""
    needs: list[str] = field(default_factory=list)
    """`root` and names of capabilities. A sandbox that lacks one is refused."""
    packages: PerDistribution = field(default_factory=dict)
    install: PerDistribution = field(default_factory=dict)
    """Run as root, for a prepared image."""
    verify: PerDistribution = field(default_factory=dict)
    env_variables: list[str] = field(default_factory=list)
    """Variables that are passed on from this process."""
    files: list[ToolFile] = field(default_factory=list)
    setup: PerDistribution = field(default_factory=dict)
    """Run in the default shell of each sandbox."""
    uninstall: PerDistribution = field(default_factory=dict)
    uninstall_packages: PerDistribution = field(default_factory=dict)
    source_files: list[Path] = field(default_factory=list)


@dataclass(frozen=True)
class Skill:
    """A SKILL.md in a mounted folder. The sandbox chose this text."""

    name: str
    description: str
    path: str


@dataclass(frozen=True)
class Distribution:
    """What the image's os-release file says."""

    id: str
    version: str
    like: list[str]


@dataclass(frozen=True)
class SandboxSummary:
    """A sandbox as the engine lists it."""

    name: str
    image: str
    state: str
    """`saved` for one that has ended with work. Otherwise the engine's word: `running`, `paused`, `exited`..."""
    container_id: str
    network: str
    created: int
    """Seconds since 1970."""
    labels: dict[str, str]
    privileges: list[str]
    """`sudo`, `root` and the added capabilities."""
    runtime: str
    gateway: Literal["running", "stopped", ""]
    """Empty unless it is under a policy. The next call starts a stopped one again."""
    folders: list[Path] = field(default_factory=list, kw_only=True)
    """The host's side of its `cow` and `copy` mounts."""
    saved_work: str = field(default="", kw_only=True)
    """What a `saved` one holds, such as "3 unapplied changes". It is empty if that could not be counted."""
    saved_bytes: int = field(default=0, kw_only=True)


@dataclass(frozen=True)
class ServiceInfo:
    """A service that runs beside a sandbox."""

    name: str
    image: str
    state: str
    """That of its container, which goes on when the service's command ends. `removed` if it is gone."""
    container_id: str
    ports: list[Port]
    """The published ports."""


@dataclass(frozen=True)
class SandboxInfo(SandboxSummary):
    """All that is known of a sandbox."""

    mounts: list[Mount]
    ports: list[Port]
    route: Route
    endpoint: str
    """`http://127.0.0.1:PORT` or `unix://PATH`. Empty for the tunnel."""
    token: str = field(repr=False)
    """The bearer token for `endpoint`. It is worth root in the sandbox."""
    warnings: list[str]
    distribution: Distribution
    tools: list[Tool]
    image_user: str
    """The image's USER. Empty if it names none."""
    landlock_abi: int
    """The version of Landlock that holds the agent. Zero if none does."""
    service: str
    """The service that the sandbox is. Empty without a Compose file or a devcontainer.json."""
    services: list[ServiceInfo]
    """The other services."""


@dataclass(frozen=True)
class Policy:
    """What a sandbox may reach, and with which credentials."""

    text: str = ""
    """YAML, or JSON. Empty allows nothing."""
    file: HostPath | None = None
    """Names it in errors. Its relative paths count from this file's folder."""


@dataclass(frozen=True)
class Decision:
    """A policy's answer to one request."""

    allowed: bool
    rule: str
    """The rule that allows it, or else what would."""
    reason: str
    """Why it is denied, or else what its body must be. May be empty."""


@dataclass(frozen=True)
class AuditEntry:
    """One line of the audit log of a sandbox under a policy. Its text comes from the sandbox."""

    time: str
    """UTC, as `datetime.fromisoformat` reads it."""
    event: Literal["start", "stop", "command", "allowed", "denied", "answered", "failed", "usage", "rule"]
    subject: str
    """The command, the request's method and URL, the model, or the change of a rule."""
    rule: str
    """The rule that allowed it, or else what would."""
    reason: str
    command: str = ""
    """For a denial that `sandboxctl allow` can lift, this is that command."""
    input_tokens: int = 0
    """This and the next are for `usage`."""
    output_tokens: int = 0


@dataclass(frozen=True)
class EarlierRun:
    """What the runs of one agent in one folder have left."""

    sandbox: str
    """The latest sandbox that is kept, or the one of the spec's `name`. Empty if there is none."""
    has_conversation: bool


@dataclass(frozen=True)
class Leftover:
    """What an owner that died, or a sandbox that is gone, has left."""

    container: str
    files: Path | None
    saved: str = ""
    """The name of the saved sandbox that this was. Only `gc(saved=True)` removes one."""


@dataclass(frozen=True)
class PoolInfo:
    """A pool, and how many of its sandboxes are ready."""

    id: str
    image: str
    size: int
    ready: int
    detached: bool
    problem: str
    """Why the last refill failed. Empty if it did not."""


@dataclass(frozen=True)
class CachedImage:
    """An image that sandboxctl made for itself, and can make again."""

    reference: str
    base: str
    """The image that it was prepared from. Empty for one that was built."""


@dataclass(frozen=True)
class StoredImage:
    """An image in the local engine's store."""

    reference: str
    """Empty for an image that has lost its name."""
    id: str
    architecture: str
    bytes: int
    """The size of its unpacked layers, which it may share with other images."""


@dataclass(frozen=True)
class Finding:
    """One line of `Manager.doctor`."""

    check: str
    verdict: Literal["ok", "warning", "failed"]
    detail: str
    remedy: str


@dataclass(frozen=True)
class BridgeLink:
    """Where a `Bridge` is, and the file with a caller's token."""

    url: str = "http://bridge.local"
    token_file: HostPath | None = None
    """For an evaluation, None is `$SANDBOXCTL_BRIDGE_TOKEN`."""


@dataclass(frozen=True)
class CatalogTask:
    """A task that a bridge offers."""

    name: str
    digest: str
    folder: Path


@dataclass(frozen=True)
class Quotas:
    """Ceilings for an evaluation. A task that asks for less gets that."""

    cpus: float | None = None
    """This and the next two are for each container."""
    memory: Size | None = None
    pids: int = 4096
    disk: Size | None = None
    """What the containers of a trial may write."""
    time: Duration | None = None
    """For a whole trial."""
    output: Size = "1GiB"
    """For each of the candidate's logs, the artifacts and the verifier's logs."""


@dataclass(frozen=True)
class TaskCheck:
    """What `Manager.check_tasks` says of one task."""

    name: str
    error: str
    """Why it is refused. It is empty if the task can run."""
    hint: str


@dataclass(frozen=True)
class StepResult:
    """One step of a trial. Its members are as in `TrialResult`."""

    name: str
    rewards: dict[str, float]
    error_type: str
    error: str
    verifier: str


@dataclass(frozen=True)
class TokenUsage:
    """What an agent has asked of the model."""

    requests: int
    input_tokens: int
    """It includes `cached_tokens`."""
    cached_tokens: int
    output_tokens: int
    cost: float | None
    """In US dollars. It is known only if every model that answered has a price."""


@dataclass(frozen=True)
class Price:
    """In US dollars for a million tokens. The last two are `input` unless they are given."""

    input: float
    output: float
    cached_input: float | None = None
    cache_write: float | None = None


@dataclass(frozen=True)
class TrialResult:
    """One attempt at one task. Its text comes from the sandbox: see `printable`."""

    task: str
    name: str
    """That of its folder, in the job's."""
    attempt: int
    rewards: dict[str, float]
    """Empty if it was not graded, which is not the same as zero."""
    reward_valid: bool
    error_type: str
    """Harbor's name for the first error. Empty if there was none."""
    error: str
    verifier: str
    """Where it was graded: `shared`, `separate` or `snapshot`."""
    retries: int
    duration: float
    steps: list[StepResult]
    agent: str
    """The agent's name, or `candidate`, `oracle` or `nop`."""
    model: str
    usage: TokenUsage


@dataclass(frozen=True)
class JobResult:
    """What `Manager.evaluate` gives."""

    folder: Path
    execution: Literal["local", "bridge"]
    trials: list[TrialResult]
    mean: dict[str, float]
    """A trial with no valid reward counts as 0, unless it failed through the infrastructure."""


@dataclass(frozen=True)
class Estimate:
    """A mean of `count` values, with its 95% confidence interval if the values give one."""

    mean: float
    count: int
    low: float | None
    high: float | None


@dataclass(frozen=True)
class AgentStatistics:
    """The results of one agent with one model in one job."""

    label: str
    job: str
    agent: str
    model: str
    trials: int
    left_out: int
    """These failed through the infrastructure, and are in no mean."""
    pending: int
    """These have no result yet."""
    reward: Estimate
    """Over the means of the tasks."""
    tasks: dict[str, Estimate]
    pass_at: list[float]
    """The first is pass@1."""
    errors: dict[str, int]
    usage: TokenUsage


@dataclass(frozen=True)
class Comparison:
    """Compares two entries on the tasks that both have."""

    baseline: str
    other: str
    difference: Estimate
    """The other's mean of each task, less the baseline's."""
    p_value: float | None
    wins: int
    losses: int
    ties: int
    changed_tasks: int
    """These are left out, since their files differ between the two jobs."""


@dataclass(frozen=True)
class Statistics:
    """What `job_statistics` gives. The first entry is the baseline of each comparison."""

    reward: str
    agents: list[AgentStatistics]
    comparisons: list[Comparison]
