"""A profile in one form for every profiler, and that form as the database keeps it."""

import json
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

Shapes = Sequence[Sequence[int]]


class Kernel(NamedTuple):
    name: str | None
    op: str | None
    time_us: float  # the median over the runs; in `Timings.sequence`, of this one call
    operands: Shapes | None = None
    results: Shapes | None = None
    inner: Sequence["Kernel"] = ()  # the kernels of its bodies, whose times are part of its own
    is_fused: bool = False  # it does the work of other nodes than the one that it is named after
    has_varied: bool = False  # its operands had other shapes in some of its calls


class Timings(NamedTuple):
    """What a profiler's file holds."""

    profiler: str
    runs: int | None
    kernels: Sequence[Kernel]  # that are known by name
    sequence: Sequence[Kernel] = ()  # that are known only by their order, through all the runs


class Profile(NamedTuple):
    name: str
    source: str
    digest: str
    timings: Timings
    inputs: Mapping[str, Sequence[int]] = {}  # the known shapes of the model's, when this was attached

    def to_bytes(self) -> bytes:
        return zlib.compress(json.dumps(self).encode())

    @classmethod
    def from_bytes(cls, data: bytes) -> "Profile":
        name, source, digest, (profiler, runs, kernels, sequence), *rest = json.loads(zlib.decompress(data))
        timings = Timings(profiler, runs, _kernels(kernels), _kernels(sequence))
        return cls(name, source, digest, timings, *rest)


def _kernels(rows: Sequence[Sequence[Any]]) -> list[Kernel]:
    kernels = [Kernel(*row) for row in rows]
    return [kernel._replace(inner=_kernels(kernel.inner)) for kernel in kernels]


def common_shapes(calls: Sequence[Shapes | None]) -> tuple[Shapes | None, bool]:
    """The shapes that all the calls had, and whether they differed."""
    has_varied = any(shapes != calls[0] for shapes in calls)
    return None if has_varied else calls[0], has_varied


def duration(value: object) -> float:
    """A time from a profile, which must be a number from 0 up."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 1e18:
        raise ValueError(f"{value!r} is no time")
    return float(value)


def sizes(shape: Any) -> list[int]:
    if not isinstance(shape, list) or not all(type(size) is int for size in shape):
        raise ValueError(f"{shape!r} is no shape")
    return shape
