"""Convolutional networks whose names, depths, widths and blocks all follow from a seed."""

from math import prod
from random import Random
from typing import NamedTuple

Shape = tuple[int, ...]

_PARTS = ("backbone", "encoder", "decoder", "features", "trunk", "neck", "tower", "body", "stem", "head")
_STAGES = ("stage", "layer", "level", "down", "group", "scale", "res", "mixed")
_CONVS = ("conv", "proj", "expand", "reduce", "branch", "spatial", "mix", "fuse")
_STATISTICS = ("weight", "bias", "running_mean", "running_var")


class Step(NamedTuple):
    """A node, and the one value that it makes. Shapes are channels first."""

    number: int
    op: str  # input, weight, conv, norm, relu, sigmoid, add, mul or concat
    operands: tuple[int, ...]
    shape: Shape
    module: str  # of a weight: its whole name
    stride: int = 1
    padding: int = 0

    @property
    def bytes(self) -> int:
        return 4 * prod(self.shape)


class Network(NamedTuple):
    steps: list[Step]  # by number: the input first, and the output last
    holds_weights: bool = False  # whether a file has all their bytes, in the formats that can

    @property
    def weights(self) -> list[Step]:
        return [step for step in self.steps if step.op == "weight"]

    @property
    def ops(self) -> list[Step]:
        return [step for step in self.steps if step.operands]

    def operands(self, step: Step) -> list[Step]:
        return [self.steps[number] for number in step.operands]


def network(seed: int, nodes: int, *, has_norms: bool = False, width: int | None = None) -> Network:
    """A network of `nodes` steps or a few more. With a `width`, every stage has that many channels."""
    random = Random(seed)
    builder = _Builder(random, has_norms)
    side = 16 * random.randint(2, 20)
    x = builder.add("input", [], (random.choice((1, 2, 4, 8, 16, 32)), 3, side, side), "")
    stage_word, stage = random.choice(_STAGES), 0
    while len(builder.steps) < nodes:
        path = f"{random.choice(_PARTS)}.{stage_word}{stage}"
        can_halve = x.shape[-1] % 2 == 0 and x.shape[-1] > 8
        channels = width or 8 * random.randint(2, 64)
        x = builder.conv_relu(x, channels, f"{path}.entry", stride=2 if can_halve else 1)
        block = random.choice((builder.plain, builder.residual, builder.branching, builder.gated))
        for number in range(random.randint(1, 6)):
            if len(builder.steps) < nodes:
                x = block(x, f"{path}.{number}.{random.choice(_CONVS)}")
        stage += 1
    return Network(builder.steps)


class _Builder:
    def __init__(self, random: Random, has_norms: bool) -> None:
        self.steps: list[Step] = []
        self._random = random
        self._has_norms = has_norms

    def add(self, op: str, operands: list[Step], shape: Shape, module: str, *window: int) -> Step:
        numbers = tuple(operand.number for operand in operands)
        self.steps.append(Step(len(self.steps), op, numbers, shape, module, *window))
        return self.steps[-1]

    def conv(self, x: Step, channels: int, module: str, stride: int = 1) -> Step:
        batch, in_channels, side, _ = x.shape
        kernel = self._random.choice((1, 3, 3, 5))
        weight = self.add("weight", [], (channels, in_channels, kernel, kernel), f"{module}.weight")
        shape = (batch, channels, side // stride, side // stride)
        return self.add("conv", [x, weight], shape, module, stride, kernel // 2)

    def conv_relu(self, x: Step, channels: int, module: str, stride: int = 1) -> Step:
        x = self.conv(x, channels, module, stride)
        if self._has_norms:
            statistics = [self.add("weight", [], (channels,), f"{module}_bn.{name}") for name in _STATISTICS]
            x = self.add("norm", [x, *statistics], x.shape, f"{module}_bn")
        return self.add("relu", [x], x.shape, f"{module}_act")

    def plain(self, x: Step, module: str) -> Step:
        return self.conv_relu(x, x.shape[1], module)

    def residual(self, x: Step, module: str) -> Step:
        """Its shortcut is made first, so in a long block that tensor lives long."""
        shortcut = self.conv(x, x.shape[1], f"{module}_shortcut")
        for number in range(self._random.choice((1, 2, 2, 3, 12))):
            x = self.plain(x, f"{module}{number}")
        return self.add("add", [x, shortcut], x.shape, module)

    def branching(self, x: Step, module: str) -> Step:
        branches = [self.plain(x, f"{module}{number}") for number in range(self._random.randint(2, 4))]
        batch, channels, *sides = x.shape
        joined = self.add("concat", branches, (batch, channels * len(branches), *sides), module)
        return self.conv_relu(joined, channels, f"{module}_out")

    def gated(self, x: Step, module: str) -> Step:
        gate = self.add("sigmoid", [self.conv(x, x.shape[1], module)], x.shape, f"{module}_gate")
        return self.add("mul", [x, gate], x.shape, module)
