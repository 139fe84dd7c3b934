"""What the adapters that run Compose tasks need."""

from pathlib import Path
from typing import Any

import yaml

from .. import Spec

# A task's own framework builds it on an open network, and hides none of its files.
COMPOSE_TASK_SPEC = Spec(show_secrets=["*"], trusted_keys=["build.network"])


class _Loader(yaml.SafeLoader):  # type: ignore[misc]  # PyYAML ships no types
    """It reads the value of a key that has a tag, such as `!override`, as null."""


_Loader.add_multi_constructor("!", lambda *_: None)


def services_in(file: str | Path) -> dict[str, dict[str, Any]]:
    """Gives nothing for a file that is wrong, since the start then names each fault with its line."""
    try:
        services = yaml.load(Path(file).read_bytes(), _Loader)["services"]
        return {name: dict(service or {}) for name, service in services.items()}
    except (yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError):
        return {}
