"""VideoCore IV QPU kernels, from VC4C's log to vc4asm's assembly."""

from minspill.frontends.qpu.target import Qpu

TARGET = Qpu()
