"""Finding the tensors that own no memory: views, in-place results and repeats of a stored tensor."""

from functools import cached_property

from graphdb.analysis.objects import Analysis, Op, Tensor
from graphdb.analysis.settings import is_passed, setting
from graphdb.analysis.striding import Striding, wants_channels_last
from graphdb.analysis.vocabulary import Trait


def find_aliases(analysis: Analysis) -> None:
    """Fill `Tensor.alias_of`, always with the owner itself, and give each alias its owner's role."""
    finder = AliasFinder(analysis)
    finder.run()
    if finder.doubtful:
        first = finder.doubtful[0].node
        message = (
            f"The dump does not show whether {len(finder.doubtful):,} of its ops copy their operand or return"
            " its memory. They count as copies, so the memory needed may be less. This is the first."
        )
        analysis.model.inform(first.line, "assumed-copy", message)


class AliasFinder:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.striding = Striding(analysis)
        self.doubtful: list[Op] = []  # may return their operand, and count as copies
        self._stored: dict[str, Tensor] = {}
        self._asserted_devices: dict[Tensor, str] = {}

    def run(self) -> None:
        follows_ops = not self.analysis.model.states_aliases
        for op in self.analysis.ops:
            if not (op.results or op.operands):
                continue
            shared = self._shared_operands(op) if follows_ops and op.operands else {}
            sources: dict[Tensor, Tensor] = {}  # for each result that has one, whose memory it uses
            for tensor in op.results:
                if source := self._stated_source(tensor) or shared.get(tensor.port):
                    sources[tensor] = source
                    owner = source.owner
                    if owner is not tensor and (source.op.id <= op.id or op.family == "Stored"):
                        tensor.alias_of, tensor.role = owner, owner.role
            if follows_ops:
                self.striding.follow(op, sources)

    def _stated_source(self, tensor: Tensor) -> Tensor | None:
        value = tensor.value
        if value.alias_of:
            return self.analysis.tensor_of.get(value.alias_of)
        if value.stored_as and tensor.op.family == "Stored":
            first = self._stored.setdefault(value.stored_as, tensor)
            return None if first is tensor else first
        return None

    def _shared_operands(self, op: Op) -> dict[int, Tensor]:
        """By the port of a result, the operand whose memory it uses."""
        traits, first = op.entry.traits, op.operands[0]
        outputs = _outputs(op)
        in_place = (traits and Trait.IN_PLACE in traits) or self._is_told_in_place(op)
        if op.computes and (outputs or in_place):
            op.attributes = (op.attributes or {}) | {"in_place": True}
        if outputs:
            return dict(enumerate(outputs))
        if op.kind == "Guard" and isinstance(device := setting(self.analysis, op, "device"), str):
            self._asserted_devices[first.tensor] = device
        if not op.results or not (traits or in_place):
            return {}
        if first.position is not None and (in_place or Trait.VIEW_OF_EACH in traits):
            # An op on a list of tensors: each result is the item at its place.
            return {flow.position or 0: flow.tensor for flow in op.operands if flow.port == first.port}
        if Trait.VIEW_OF_EACH in traits:
            return {flow.port or 0: flow.tensor for flow in op.operands}
        if first.port is None and len(op.operands) > 1:
            first = next((flow for flow in op.operands if flow.tensor.role == "activation"), first)
        if in_place or Trait.VIEW in traits:
            return {tensor.port: first.tensor for tensor in op.results}
        returns_operand = self._returns_operand(op, first.tensor, op.results[0])
        if returns_operand is None and op.computes:
            self.doubtful.append(op)
        return {op.results[0].port: first.tensor} if returns_operand else {}

    def _is_told_in_place(self, op: Op) -> bool:
        has_settings = op.node.literals or op.node.calls_module
        return bool(has_settings) and setting(self.analysis, op, "inplace") is True

    def _returns_operand(self, op: Op, source: Tensor, result: Tensor) -> bool | None:
        """For the ops that only sometimes do. None if the dump does not tell."""
        traits = op.entry.traits
        if Trait.SELF_UNLESS_TRAINING in traits:
            training, rate = (setting(self.analysis, op, name) for name in ("training", "rate"))
            if training in (False, 0) or rate == 0:
                return True
            return None if training is None else False
        if Trait.SELF_IF_SAME_TYPE in traits:
            return self._casts_to_itself(op, source, result)
        if Trait.SELF_IF_CONTIGUOUS in traits:
            return self.striding.is_contiguous(source, bool(wants_channels_last(self.analysis, op)))
        if Trait.VIEW_IF_STRIDES_ALLOW in traits:
            return self.striding.allows_view(source, result)
        if Trait.MAY_BE_VIEW in traits and len(op.operands) == 1:
            return None
        return False

    def _casts_to_itself(self, op: Op, source: Tensor, result: Tensor) -> bool | None:
        old, new = source.type.dtype, result.type.dtype
        conditions = [old == new if old and new else None, self._stays_on_device(op, source, result)]
        if is_passed(self.analysis, op, "copy"):
            copy = setting(self.analysis, op, "copy")
            conditions.append(None if copy is None else not copy)
        if (wanted := wants_channels_last(self.analysis, op)) is not None:
            present = self.striding.has_channels_last(source)
            conditions.append(None if present is None else present == wanted)
        if False in conditions:
            return False
        return None if None in conditions else True

    def _stays_on_device(self, op: Op, source: Tensor, result: Tensor) -> bool | None:
        old = source.type.device or self._asserted_devices.get(source)
        named = setting(self.analysis, op, "device")
        new = result.type.device or named
        if old and isinstance(new, str):
            return old.removesuffix(":0") == new.removesuffix(":0")
        return None if _names_accelerator(op) or (named and self._uses_accelerator) else True

    @cached_property
    def _uses_accelerator(self) -> bool:
        return any(_names_accelerator(op) for op in self.analysis.ops)


def _outputs(op: Op) -> list[Tensor]:
    """The tensors that `op` is given to write its results into, in order."""
    last = op.operands[-1]
    if last.port is not None and last.name != "out" and "out" not in op.entry.operands:
        return []
    if Trait.NAMED_OUTPUTS in op.entry.traits:
        return [flow.tensor for flow in op.operands if flow.port is None]
    spellings = op.entry.conventions.spellings.get("out", ())
    return [flow.tensor for flow in op.operands if flow.name == "out" or flow.name in spellings]


def _names_accelerator(op: Op) -> bool:
    printed = f"{op.node.op} {op.node.literals}"
    return any(device in printed for device in op.entry.conventions.devices)
