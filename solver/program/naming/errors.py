"""The failure of an attempt to name registers."""

from minspill.ir.program.allocation import Gap


class Unrealisable(Exception):
    """This way of assigning registers has failed, which proves nothing."""

    def __init__(self, gap: Gap | None = None) -> None:
        super().__init__(gap)
        self.gap = gap
