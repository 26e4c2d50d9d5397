"""An exception for each of the library's statuses."""


class Error(Exception):
    """Any failure of constjit.

    `log` is the compiler's whole log, if there is one. `cuda_error` is the driver's code, or 0.
    """

    log: str = ""
    cuda_error: int = 0


class InvalidError(Error, ValueError):
    """A malformed name, or an option out of range."""


class NotFoundError(Error, LookupError):
    """The source has no such kernel or constant."""


class UnboundError(Error):
    """The kernel uses an unsized constant that has no value."""


class MismatchError(Error, TypeError):
    """A value does not suit its argument or constant."""


class NumberOverflowError(MismatchError, OverflowError):
    """A number does not fit the type that the kernel declares."""


class CompileError(Error):
    """The source has an error."""


class LimitError(Error):
    """Something is too large for its home, the GPU or the library."""


class UnsupportedError(Error):
    """The request is valid but cannot be met, such as a forced home that a table cannot have."""


class UnavailableError(Error):
    """There is no driver, GPU or compiler, or a file or folder cannot be used now."""


class CudaError(Error):
    """A call of the driver failed."""


class OutOfMemoryError(Error, MemoryError):
    """The host or the GPU is out of memory."""


class NotReadyError(Error):
    """The engine is frozen, and the launch needs a compile or a load."""


class GpuLostError(CudaError):
    """A kernel has faulted. To use the GPU again, restart the process."""


class StoppedError(Error):
    """The compiler met a limit, crashed or was killed."""


class RangeError(Error, IndexError):
    """A checked kernel has read outside a constant."""


_CLASSES: dict[str, type[Error]] = {
    "CJ_ERROR_INVALID": InvalidError,
    "CJ_ERROR_NOT_FOUND": NotFoundError,
    "CJ_ERROR_UNBOUND": UnboundError,
    "CJ_ERROR_MISMATCH": MismatchError,
    "CJ_ERROR_COMPILE": CompileError,
    "CJ_ERROR_LIMIT": LimitError,
    "CJ_ERROR_UNSUPPORTED": UnsupportedError,
    "CJ_ERROR_UNAVAILABLE": UnavailableError,
    "CJ_ERROR_CUDA": CudaError,
    "CJ_ERROR_MEMORY": OutOfMemoryError,
    "CJ_ERROR_NOT_READY": NotReadyError,
    "CJ_ERROR_GPU_LOST": GpuLostError,
    "CJ_ERROR_STOPPED": StoppedError,
    "CJ_ERROR_RANGE": RangeError,
}


def from_status(status: str, message: str, log: str, cuda_error: int) -> Error:
    error = _CLASSES.get(status, Error)(message)
    error.log, error.cuda_error = log, cuda_error
    return error


def blame(culprit: str, cause: Exception) -> Error:
    """Gives an error whose message starts with the culprit."""
    if isinstance(cause, Error):
        cause.args = (f"{culprit}: {cause}",)
        return cause
    # PyTorch follows its message with a C++ backtrace.
    first_line = str(cause).partition("\n")[0]
    error = MismatchError(f"{culprit}: {first_line}")
    error.__cause__ = cause
    return error


def fail_to_pickle(what: str) -> Error:
    return UnsupportedError(
        f"{what} has pointers, which mean nothing in another process, so it cannot be pickled; "
        "pass them with each launch, or set them after unpickling"
    )


def choose(what: str, given: str, choices: tuple[str, ...]) -> int:
    """Gives the library's number for a word."""
    if given not in choices:
        raise InvalidError(f"{what} is {given!r}; give one of {', '.join(choices)}")
    return choices.index(given)
