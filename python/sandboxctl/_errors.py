"""Failures of sandboxctl itself. A command that fails, is killed or times out is a `Result` instead."""


class Error(Exception):
    """Any failure of sandboxctl."""

    code: str
    """Such as `image_not_found`, as in the command line's JSON."""
    message: str
    hint: str
    """What the user can do about it. May be empty."""

    def __init__(self, code: str, message: str, hint: str = "") -> None:
        super().__init__(f"{message}\nhint: {hint}" if hint else message)
        self.code, self.message, self.hint = code, message, hint

    def __reduce__(self) -> tuple[type["Error"], tuple[str, str, str]]:
        return type(self), (self.code, self.message, self.hint)


class UsageError(Error):
    """The request is wrong, and will fail again unless it is changed."""


class EngineError(Error):
    """The container engine cannot be reached, or refused."""


class StartError(Error):
    """The image could not be built or made into a sandbox, or something could not be installed in it."""


class SandboxError(Error):
    """The sandbox is gone, or cannot serve the call."""


class NotReady(SandboxError, TimeoutError):
    """What was waited for never came. The message has the logs."""


class FileError(Error, OSError):
    """A file operation failed. Where Python has a class such as `FileNotFoundError`, it is one of those too."""


class Cancelled(Error):
    """A `CancelScope` ended a call that has no `Result` to say so."""


class NotFound(FileError, FileNotFoundError):
    pass


class PermissionDenied(FileError, PermissionError):
    pass


class IsADirectory(FileError, IsADirectoryError):
    pass


class NotADirectory(FileError, NotADirectoryError):
    pass


_BY_CODE: dict[str, type[Error]] = {
    "not_ready": NotReady,
    "not_found": NotFound,
    "permission_denied": PermissionDenied,
    "is_a_directory": IsADirectory,
    "not_a_directory": NotADirectory,
}
_BY_NAME = {kind.__name__: kind for kind in Error.__subclasses__()}


def make_error(kind: str, code: str, message: str, hint: str) -> Error:
    """For the extension, which gives the name of the C++ class."""
    return _BY_CODE.get(code, _BY_NAME.get(kind, Error))(code, message, hint)
