"""Intel AMX: LLVM IR with virtual tiles in, IR with physical tiles out."""

from minspill.frontends.amx.target import AmxTarget

TARGET = AmxTarget()
