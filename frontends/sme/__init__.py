"""Arm SME: ZA tiles in MLIR's arm_sme dialect."""

from minspill.frontends.sme.target import Sme

TARGET = Sme()
