"""MIGraphX's printed shapes, and the bytes that they take."""

import re
from dataclasses import dataclass

from minspill.ir.errors import InputError, Location

_TYPES_BY_SIZE = {
    1: "bool int8 uint8 fp8e4m3fn fp8e4m3fnuz fp8e5m2 fp8e5m2fnuz fp4x2",
    2: "half bf16 int16 uint16",
    4: "float int32 uint32",
    8: "double int64 uint64",
}
_TYPE_SIZES = {name: size for size, names in _TYPES_BY_SIZE.items() for name in names.split()}
_TENSOR = re.compile(r"(\w+)_type,\s*\{([^{}]*)\},\s*\{([^{}]*)\}")
_NUMBERS = re.compile(r"\s*(\d{1,20}\s*(,\s*\d{1,20}\s*)*)?", re.ASCII)


@dataclass(frozen=True)
class Tensor:
    type: str
    lens: tuple[int, ...]
    strides: tuple[int, ...]

    @property
    def type_size(self) -> int:
        return _TYPE_SIZES[self.type]

    @property
    def broadcast(self) -> bool:
        return 0 in self.strides

    @property
    def bytes(self) -> int:
        if not self.lens or 0 in self.lens:
            return 0
        reach = sum((n - 1) * stride for n, stride in zip(self.lens, self.strides, strict=True))
        return self.type_size * (1 + reach)


def tensors_of(shape: str, location: Location) -> list[Tensor]:
    """The one tensor of a shape, or all those of a tuple."""
    found = _TENSOR.findall(shape)
    if "dynamic" in shape or not all(_NUMBERS.fullmatch(part) for m in found for part in m[1:]):
        raise InputError(location, f"the shape {shape} is not static, so its size is unknown")
    tensors = [Tensor(name, _numbers(lens), _numbers(strides)) for name, lens, strides in found]
    if len(tensors) != shape.count("_type") or any(len(t.lens) != len(t.strides) for t in tensors):
        raise InputError(location, f"the shape {shape} needs one stride for each length")
    for tensor in tensors:
        if tensor.type not in _TYPE_SIZES:
            raise InputError(location, f"the size of {tensor.type}_type is unknown")
    return tensors


def _numbers(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.replace(",", " ").split()))


def wanted_alignment(tensors: list[Tensor]) -> int:
    """What `memory_coloring` asks for one allocation: room for vector loads, if they divide it."""
    size = max((tensor.type_size for tensor in tensors), default=1)
    elements = sum(tensor.bytes for tensor in tensors) // size
    return size * ({0: 4, 2: 2}.get(elements % 4, 1) if elements > 4 else 1)
