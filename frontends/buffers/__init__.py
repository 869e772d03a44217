"""Buffers of ML compilers: MIGraphX's printed programs, and MiniMalloc's CSV."""

from minspill.frontends.buffers.target import BuffersTarget

TARGET = BuffersTarget()
