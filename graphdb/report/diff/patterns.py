"""Connected changes that repeat: 13 times, ReduceMean, Sub, Pow and others became LayerNorm."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from graphdb.report.diff.changes import Change
from graphdb.report.diff.items import Item
from graphdb.report.diff.vertices import in_order


class Pattern(NamedTuple):
    times: int
    before: list[str]  # the kinds that went, in order
    after: list[str]  # the kinds that came
    detail: str | None  # what changed, of an op that stayed
    example: str | None  # a node of the first occurrence


def repeated(
    sides: Sequence[Sequence[Item]], rows: Sequence[Change], partner: Mapping[Item, Item]
) -> list[Pattern]:
    """The patterns that occur more than once, those that explain the most rows first."""
    fused: dict[Item, list[Item]] = {}
    for row in rows:
        if row.old and row.host:
            fused.setdefault(row.host, [partner[row.host]] if row.host in partner else []).append(row.old)
    rewritten = {item for row in rows if _is_rewrite(row) for item in (row.old, row.new) if item}
    rewritten.difference_update(fused, *fused.values())
    found: defaultdict[tuple[object, ...], list[Pattern]] = defaultdict(list)
    for old, new in (*((old, [host]) for host, old in fused.items()), *_rewrites(sides, rewritten, partner)):
        before, after = ([item.node.kind for item in items] for items in (old, new))
        key = (tuple(sorted(before)), tuple(sorted(after)))
        found[key].append(Pattern(1, before, after, None, (new or old)[-1].node.name))
    for row in rows:
        if not _is_rewrite(row):
            found[row.kind, row.detail].append(Pattern(1, [row.kind], [row.kind], row.detail, row.after))
    patterns = [alike[0]._replace(times=len(alike)) for alike in found.values() if len(alike) > 1]
    return sorted(patterns, key=lambda pattern: -pattern.times * max(len(pattern.before), len(pattern.after)))


def _is_rewrite(row: Change) -> bool:
    return row.change != "changed" or "op" in row.what


def _rewrites(
    sides: Sequence[Sequence[Item]], rewritten: set[Item], partner: Mapping[Item, Item]
) -> Iterator[tuple[list[Item], list[Item]]]:
    """Each group of ops that went, with the group that feeds the same readers in its place, if any."""
    old, new = (_groups(items, rewritten) for items in sides)
    # Readers that correspond: first the ops that stayed, then the groups that are found to.
    readers = [([item], [partner[item]]) for item in sides[0] if item in partner and item not in rewritten]
    for these, those in readers:
        gained = defaultdict(list)
        for last in reversed(_sources(those, new)):
            gained[_rank(last)].append(last)
        for last in _sources(these, old):
            if gained[_rank(last)]:
                readers.append((old.pop(last), new.pop(gained[_rank(last)].pop())))
                yield readers[-1]
    for last in [last for last in old if partner.get(last) in new]:
        yield old.pop(last), new.pop(partner[last])
    yield from ((items, []) for items in old.values())
    yield from (([], items) for items in new.values())


def _sources(readers: Sequence[Item], groups: Mapping[Item, list[Item]]) -> list[Item]:
    """The last ops of the groups that `readers` read."""
    return list(
        dict.fromkeys(link.source for item in readers for link in item.links if link.source in groups)
    )


def _rank(item: Item) -> int | None:
    return len(item.facts["shape"]) if "shape" in item.facts else None


def _groups(items: Sequence[Item], rewritten: set[Item]) -> dict[Item, list[Item]]:
    """The rewritten ops in groups, by the last op of each. An op joins a group that has all its readers.

    So a result that the rest of the graph reads ends a group, and residual links do not join all into one.
    """
    readers = defaultdict(list)
    for item in items:
        for link in item.links:
            readers[link.source].append(item)
    order = [item for item in in_order(items) if item in rewritten]
    last_of: dict[Item, Item] = {}
    for item in reversed(order):
        lasts = {last_of.get(reader) for reader in readers[item]}
        last_of[item] = (lasts.pop() if len(lasts) == 1 else None) or item
    groups = defaultdict(list)
    for item in sorted(order, key=lambda item: item.node.id):
        groups[last_of[item]].append(item)
    return dict(groups)
