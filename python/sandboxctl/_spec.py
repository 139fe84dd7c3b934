"""What to start."""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict, Unpack

from . import _core
from ._values import BridgeLink, Decision, Duration, HostPath, Mount, Policy, Port, Route, Size, Tool


class Spec(TypedDict, total=False):
    """The keywords of `Sandbox`. They are the keys of sandbox.yaml, and mean what the flags do."""

    file: HostPath | None
    """A sandbox.yaml to start from. Other keywords replace its values, and mappings such as `env` add to them."""
    image: str
    """A reference or an alias. The default is the Python dev container."""
    build: HostPath | None
    """In place of `image`: a Dockerfile, or a folder with one."""
    build_args: Mapping[str, str]
    build_target: str
    build_secrets: Sequence[str]
    """Each is `id=ID,src=FILE` or `id=ID,env=NAME`."""
    registry: str
    """On Kubernetes, built images are pushed below this `HOST[/PATH]`."""
    compose: HostPath | Sequence[HostPath]
    """Compose files, of which later ones override earlier ones. A folder stands for its usual files."""
    service: str
    """The service that is the sandbox. With `image` or `build`, it need not be in the files."""
    profiles: Sequence[str]
    devcontainer: HostPath | None
    """A devcontainer.json, or a folder that has one in a usual place."""
    variables: Mapping[str, str]
    """A Compose file or a devcontainer.json can read these, and none of this process's."""
    skipped_keys: Sequence[str]
    """Keys and mounts of those files that are left out, rather than refused."""
    trusted_keys: Sequence[Literal["build.network", "external", "features", "initializeCommand"]]
    """What those files may do on the host after all."""
    name: str
    mounts: Sequence[Mount | str]
    """Text is `HOST[:GUEST][:MODE]`."""
    workdir: str
    env: Mapping[str, str]
    env_files: Sequence[HostPath]
    labels: Mapping[str, str]
    init: Sequence[str]
    """Lines that each new or replaced shell runs first."""
    network: str
    """`public`, `open`, `none`, or one of the engine's networks. The default, `public`, reaches no private address."""
    show_secrets: Sequence[str]
    """Patterns, as in .gitignore, for the secret files of a mount that the agent may read after all."""
    allow_hosts: Sequence[str]
    """What `public` lets through all the same: names, addresses or ranges, each with an optional `:PORT`."""
    policy: Policy | HostPath | None
    """With this or `providers`, the sandbox has no network but its gateway. Text is a file's path."""
    model_policy: Policy | HostPath | None
    """A second policy, of which only `inference` counts, and only if `policy` has none."""
    providers: Sequence[str]
    """Each is `PROFILE` or `PROFILE:REPO,...`, and adds to the policy."""
    bridge: BridgeLink | None
    """Gives the sandbox `bridge.local`, and no other network but that of its policy. See `Bridge.admit`."""
    publish: Sequence[Port | str]
    """Text is `[LOCAL:]PORT`."""
    route: Route
    pull: Literal["missing", "always", "never"]
    platform: str
    run_entrypoint: bool
    packages: Sequence[str]
    tools: Sequence[Tool | str]
    """Text is as for `load_tool`."""
    sudo: bool
    root: bool
    cap_add: Sequence[str]
    runtime: str
    cpus: float | None
    memory: Size | None
    pids: int
    shm_size: Size | None
    ttl: Duration | None
    idle_timeout: Duration | None
    durable: bool
    """For a sandbox that is to be detached: its whole container is kept when it ends."""
    start_timeout: Duration
    source_files: Sequence[HostPath]
    """The files that this was read from, which the agent must not be able to change."""
    stray_paths: Sequence[HostPath]
    """Those that `file` named outside its own folder. With any, a start under a policy is refused."""
    pull_secrets: Sequence[str]
    """Other engines than Kubernetes refuse this and the next two."""
    node_selector: Mapping[str, str]
    tolerations: Sequence[str]
    """Each is `KEY[=VALUE][:EFFECT]`."""
    discard_work: bool
    """Unapplied work goes with the sandbox, however that ends. Otherwise it stays as a `saved` sandbox."""
    plain_env: bool
    """Commands get the image's variables, HOME and `env`, as from `docker exec`, and none of ours."""


def load_spec(**spec: Unpack[Spec]) -> Spec:
    """Reads `file` and `env_files`, and gives the settings with what they hold in their place."""
    file, env_files = spec.pop("file", None), spec.pop("env_files", ())
    if isinstance(compose := spec.get("compose"), str | os.PathLike):
        spec["compose"] = [compose]
    if file is None and not env_files:
        return spec
    base = _core.load_env_files({} if file is None else _core.load_spec(file), env_files)
    if "image" in spec or "build" in spec:
        del base["image"], base["build"]
    spec["env"] = {**base["env"], **spec.get("env", {})}
    spec["labels"] = {**base["labels"], **spec.get("labels", {})}
    spec["variables"] = {**base["variables"], **spec.get("variables", {})}
    spec["build_args"] = {**base["build_args"], **spec.get("build_args", {})}
    spec["node_selector"] = {**base["node_selector"], **spec.get("node_selector", {})}
    spec["source_files"] = [*base["source_files"], *spec.get("source_files", ())]
    return base | spec


def load_policy(file: HostPath) -> Policy:
    """Reads the file. Its content is checked by what uses it."""
    return _core.load_policy(file)


def describe_policy(**spec: Unpack[Spec]) -> list[str]:
    """Checks `policy` and `providers`, and gives a line for each thing that they allow."""
    return _core.describe_policy(load_spec(**spec))


def check_request(method: str, url: str, **spec: Unpack[Spec]) -> Decision:
    """Tells whether `policy` and `providers` would let a request pass. It resolves no name and reads no secret."""
    return _core.check_request(load_spec(**spec), method, url)


def load_tool(name_or_file: HostPath) -> Tool:
    """Gives a built-in tool, or reads a YAML file in Microbots' format."""
    return _core.load_tool(name_or_file)


def builtin_tools() -> list[Tool]:
    """Gives the built-in tools, sorted by name."""
    return _core.builtin_tools()
