"""From pairs of items to the rows of a diff."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from graphdb.display import format_value
from graphdb.report.diff.items import ANY_SLOT, Item, Operand, Stored
from graphdb.report.graph import Node
from graphdb.report.labels import format_shape

_FARTHEST_TRACED = 64


class Difference(NamedTuple):
    what: str  # op, attributes, shape, dtype or inputs
    detail: str


class Change(NamedTuple):
    change: str
    kind: str
    before: str | None
    after: str | None
    what: list[str]
    detail: str
    old: Item | None = None
    new: Item | None = None
    host: Item | None = None  # what a removed op was fused into


class Changes(NamedTuple):
    sides: tuple[Sequence[Item], Sequence[Item]]
    partner: dict[Item, Item]  # of each item that has one, both ways
    rows: list[Change]  # in the order of the second side, with what was removed standing where it stood


def changes_of(
    before: Sequence[Item], after: Sequence[Item], pairs: Mapping[Item, Item], same_format: bool
) -> Changes:
    partner = dict(pairs)
    _pair_replacements(before, after, partner)
    comparison = _Comparison(partner, same_format, any(map(_is_dynamic_input, (*before, *after))))
    removed_behind: dict[Item | None, list[Change]] = defaultdict(list)
    compiled_from = {name: item for item in after for name in item.node.attrs.get("origins", ())}
    last = None
    for item in before:
        if item in partner:
            last = partner[item]
        elif item.listed:
            detail = _summary(item)
            if host := _fused_into(item, partner, compiled_from):
                detail += f"; fused into {_name(host)}"
            removed_behind[last].append(
                Change("removed", item.node.kind, item.node.name, None, [], detail, item, None, host)
            )
    rows = removed_behind[None]
    for item in after:
        node = item.node
        if item not in partner:
            if item.listed:
                rows.append(Change("added", node.kind, None, node.name, [], _summary(item), None, item))
        elif differences := list(comparison.between(partner[item], item)):
            what = list(dict.fromkeys(difference.what for difference in differences))
            detail = "; ".join(difference.detail for difference in differences)
            old = partner[item]
            rows.append(Change("changed", node.kind, old.node.name, node.name, what, detail, old, item))
        rows += removed_behind.get(item, ())
    return Changes((before, after), partner, rows)


def _fused_into(item: Item, partner: Mapping[Item, Item], compiled_from: Mapping[str, Item]) -> Item | None:
    """The op of the other side that does the work of a removed one, where that side says so."""
    if item.node.family == "Activation" and item.links:
        source = item.links[0].source
        if source not in partner and source.links:  # a bias or a norm, which went into the same op
            source = source.links[0].source
        host = partner.get(source)
        if host and host.node.attrs.get("activation") == item.node.kind != source.node.attrs.get(
            "activation"
        ):
            return host
    return compiled_from.get(item.node.name or "")


def _pair_replacements(before: Sequence[Item], after: Sequence[Item], partner: dict[Item, Item]) -> None:
    """Pair what stands between the same neighbours, whatever its kind: one op put in place of another."""
    places: dict[Hashable, tuple[list[Item], list[Item]]] = defaultdict(lambda: ([], []))
    for side, items in enumerate((before, after)):
        readers = defaultdict(list)
        for item in items:
            for link in item.links:
                if link.source not in partner:
                    readers[link.source].append(item)
        for item in items:
            if item in partner:
                continue
            neighbours = [link.source for link in item.links], readers[item]
            if any(neighbours) and all(other in partner for group in neighbours for other in group):
                place = [
                    frozenset(partner[other] if side else other for other in group) for group in neighbours
                ]
                places[item.node.family == "Boundary", *place][side].append(item)
    for these, those in places.values():
        for a, b in zip(these, those, strict=False):
            partner[a], partner[b] = b, a


def _summary(item: Item) -> str:
    tensor = next((tensor for tensor in item.node.results if tensor.port == 0), None)
    result = ""
    if tensor and tensor.role != "workspace":
        result = (tensor.dtype or "") + ("" if tensor.shape is None else format_shape(tensor.shape))
    return f"{item.node.op or ''} {result}".strip()


def _is_dynamic_input(item: Item) -> bool:
    return item.kind == "Input" and None in item.facts.get("shape", ())


class _Comparison:
    def __init__(self, partner: Mapping[Item, Item], same_format: bool, has_dynamic_input: bool) -> None:
        self._partner, self._same_format = partner, same_format
        # Behind fixed inputs, a missing size is one that the dump's writer could not work out.
        self._gaps_are_unknown = not (same_format and has_dynamic_input)
        self._weights: dict[Node, tuple[Node, Item]] = {}

    def between(self, a: Item, b: Item) -> Iterator[Difference]:
        if a.op != b.op:
            yield _difference("op", "op", a.op, b.op)
        elif a.kind != b.kind:
            yield _difference("op", "kind", a.node.kind, b.node.kind)
        differing = [
            key for key in a.facts if key in b.facts and self._differ(key, a.facts[key], b.facts[key])
        ]
        for key in differing:
            yield _difference(_aspect(key), key, a.facts[key], b.facts[key])
        if a.kind == b.kind:  # another op has other settings and operands as a matter of course
            listed = [(_numbers(a.facts[key]), _numbers(b.facts[key])) for key in differing]
            for key, old, new in self._settings(a, b):
                if (_numbers(old), _numbers(new)) not in listed:
                    yield _difference("attributes", key, old, new)
            yield from self._stored_operands(a, b)
            yield from self._wiring(a, b)

    def _differ(self, key: str, old: Any, new: Any) -> bool:
        if key in ("axis", "axes") and ("-" in str(old)) != ("-" in str(new)):
            return False  # one side has no rank by which to count from the front
        if key == "shape" and not self._same_format:  # one format may run a matmul as a conv on a 1x1 image
            old, new = _without_trailing_ones(old, len(new)), _without_trailing_ones(new, len(old))
        if self._gaps_are_unknown and isinstance(old, list) and len(old) == len(new):
            return any(None not in sizes and sizes[0] != sizes[1] for sizes in zip(old, new, strict=True))
        if isinstance(old, float) and not self._same_format:  # one format may keep it in 32 bits
            return bool(abs(old - new) > abs(old) * 1e-5)
        return bool(old != new)

    def _settings(self, a: Item, b: Item) -> Iterator[tuple[str, Any, Any]]:
        for key in a.settings | b.settings:
            if a.settings.get(key) != b.settings.get(key):
                yield key, a.settings.get(key), b.settings.get(key)
        for slot, old, new in _both_stored(a, b):
            values = old.value, new.value
            if values[0] != values[1] and (None not in values or not (old.tensor or new.tensor)):
                yield slot, *values

    def _stored_operands(self, a: Item, b: Item) -> Iterator[Difference]:
        for slot, old, new in _both_stored(a, b):
            if not (old.tensor and new.tensor) or {old.operand, new.operand} == {"weight", "bias"}:
                continue
            name = slot if new.operand == "data" else new.operand
            for key in ("shape", "dtype") if old.tensor.shape is not None else ("dtype", "bytes"):
                was, now = getattr(old.tensor, key), getattr(new.tensor, key)
                if was is not None and now is not None and was != now:
                    yield _difference(_aspect(key), f"{name} {key}", was, now)
            if old.node.kind == new.node.kind == "Parameter" and len(b.stored[slot]) == 1 and b.listed:
                yield from self._sharing(name, old.node, new.node, b)

    def _sharing(self, name: str, old: Node, new: Node, reader: Item) -> Iterator[Difference]:
        for weight, counterpart, words in ((old, new, "no longer"), (new, old, "now")):
            known, first_reader = self._weights.setdefault(weight, (counterpart, reader))
            if known is not counterpart:
                yield Difference("inputs", f"{name} is {words} shared with {_name(first_reader)}")

    def _wiring(self, a: Item, b: Item) -> Iterator[Difference]:
        """An operand has changed if it comes from elsewhere, with the added and removed ops seen through."""
        if not self._same_format or _has_ports(a) != _has_ports(b):
            lost, gained = (
                self._without_counterpart(a.links, b.links),
                self._without_counterpart(b.links, a.links),
            )
            if lost and gained:
                yield _rewired(ANY_SLOT, a, lost, b, gained)
            return
        old, new = _by_slot(a), _by_slot(b)
        for slot in old | new | a.stored | b.stored:
            these, those = old.get(slot, []), new.get(slot, [])
            was_stored, is_stored = len(a.stored.get(slot, ())), len(b.stored.get(slot, ()))
            if len(these) + was_stored != len(those) + is_stored and self._all_paired(these + those):
                yield _rewired(slot, a, these, b, those)
                continue
            lost, gained = self._without_counterpart(these, those), self._without_counterpart(those, these)
            if (lost and (gained or is_stored > was_stored)) or (gained and was_stored > is_stored):
                yield _rewired(slot, a, lost, b, gained)

    def _all_paired(self, links: list[Operand]) -> bool:
        """An operand from an added or removed op needs no row, since that op has one."""
        return all(link.source in self._partner for link in links)

    def _without_counterpart(self, links: list[Operand], others: list[Operand]) -> list[Operand]:
        theirs = [self._origins(link) for link in others]
        if None in theirs:
            return []
        reached = {(self._partner[item], port) for origins in theirs for item, port in origins or ()}
        return [link for link in links if (origins := self._origins(link)) and origins.isdisjoint(reached)]

    def _origins(self, link: Operand) -> set[tuple[Item, int]] | None:
        """The nearest results of paired items behind a link, or None if they are too far to find."""
        origins, seen, waiting = set(), set(), [link]
        while waiting:
            _, source, port = waiting.pop()
            if source in self._partner:
                origins.add((source, port if self._same_format else 0))
            elif source not in seen:
                seen.add(source)
                waiting += source.links
                if len(seen) > _FARTHEST_TRACED:
                    return None
        return origins


def _without_trailing_ones(shape: list[int | None], rank: int) -> list[int | None]:
    return shape[:rank] if set(shape[rank:]) == {1} else shape


def _has_ports(item: Item) -> bool:
    """A drawing of a graph tells which operand is which for some of its ops only."""
    return ANY_SLOT not in item.stored and all(link.slot != ANY_SLOT for link in item.links)


def _by_slot(item: Item) -> dict[str, list[Operand]]:
    slots = defaultdict(list)
    for link in item.links:
        slots[link.slot].append(link)
    return slots


def _both_stored(a: Item, b: Item) -> Iterator[tuple[str, Stored, Stored]]:
    for slot, uses in a.stored.items():
        if len(uses) == len(others := b.stored.get(slot, [])):
            if len(uses) > 1:
                uses, others = (
                    sorted(side, key=lambda stored: stored.description) for side in (uses, others)
                )
            yield from ((slot, old, new) for old, new in zip(uses, others, strict=True))


def _rewired(slot: str, a: Item, these: list[Operand], b: Item, those: list[Operand]) -> Difference:
    def sources(item: Item, links: list[Operand]) -> str:
        names = [_name(link.source) + (f":{link.port}" if link.port else "") for link in links]
        stored = [f"a {stored.node.kind.lower()}" for stored in item.stored.get(slot, ())]
        return ", ".join(names + stored) or "none"

    return Difference("inputs", f"{slot}: {sources(a, these)} -> {sources(b, those)}")


def _name(item: Item) -> str:
    return item.node.name or item.node.kind


def _aspect(key: str) -> str:
    last_word = key.rpartition(" ")[2]
    return {"shape": "shape", "bytes": "shape", "dtype": "dtype"}.get(last_word, "attributes")


def _numbers(value: Any) -> set[str]:
    """The numbers in a value. If a raw `strides` has those of the shared `stride`, one change is listed."""
    return set(map(str, value if isinstance(value, list) else [value]))


def _difference(what: str, key: str, old: Any, new: Any) -> Difference:
    def text(value: Any) -> str:
        if value is None:
            return "none"
        return (
            format_shape(value) if key.endswith("shape") and isinstance(value, list) else format_value(value)
        )

    return Difference(what, f"{key}: {text(old)} -> {text(new)}")
