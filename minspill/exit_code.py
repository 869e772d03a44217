"""How a run ends."""

from enum import IntEnum

from minspill.ir.errors import InternalError


class ExitCode(IntEnum):
    SUCCESS = 0
    REFUTED = 1  # an input is infeasible, or a saved result is faulty
    BAD_INPUT = 2
    OUT_OF_TIME = 3
    INTERNAL_ERROR = 4
    INTERRUPTED = 130


def one_line(error: BaseException) -> str:
    """An unexpected exception, for a message."""
    text = str(error) if isinstance(error, InternalError) else f"{type(error).__name__}: {error}"
    return " ".join(text.split())
