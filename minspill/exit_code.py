"""The exit codes of the command line."""

from enum import IntEnum


class ExitCode(IntEnum):
    SUCCESS = 0
    REFUTED = 1  # an input is infeasible, or a saved result is faulty
    BAD_INPUT = 2
    OUT_OF_TIME = 3
    INTERNAL_ERROR = 4
    INTERRUPTED = 130
