"""The change in measured time, op by op."""

from collections.abc import Mapping, Sequence

from graphdb.report.diff.items import Item
from graphdb.report.subject import Subject
from graphdb.store.result import Result

COLUMNS = ("kind", "before", "after", "before_us", "after_us", "change_us")
_NOTABLE_SHARE = 0.05  # of a profile's time


def node_times(subject: Subject) -> dict[int, float]:
    return dict(
        subject.rows("SELECT node_id, time_us FROM node WHERE model_id = $model AND time_us IS NOT NULL")
    )


def time_changes(
    sides: Sequence[Sequence[Item]], times: Sequence[Mapping[int, float]], partner: Mapping[Item, Item]
) -> Result:
    """The largest change first. An op that one side lacks takes no time there, unlike an unmeasured one."""
    pairs: list[tuple[Item | None, Item | None]] = [(item, partner.get(item)) for item in sides[0]]
    pairs += ((None, item) for item in sides[1] if item not in partner)
    rows = []
    for old, new in pairs if all(times) else ():
        before = times[0].get(old.node.id) if old else None
        after = times[1].get(new.node.id) if new else None
        if before is None and after is None:
            continue
        is_known = (old is None or before is not None) and (new is None or after is not None)
        change = (after or 0.0) - (before or 0.0) if is_known else None
        kind = next(item.node.kind for item in (new, old) if item)
        rows.append(
            (kind, old.node.name if old else None, new.node.name if new else None, before, after, change)
        )
    return Result(COLUMNS, sorted(rows, key=lambda row: (row[-1] is None, -abs(row[-1] or 0))))


def about_times(subjects: Sequence[Subject]) -> list[str]:
    caveats, profilers = [], []
    for subject in subjects:
        for profiler, total, unmatched in subject.rows(
            "SELECT profiler, time_us, unmatched_time_us FROM profile WHERE model_id = $model AND latest"
        ):
            profilers.append(profiler)
            if unmatched > _NOTABLE_SHARE * total:
                share = f"{unmatched / total:.0%}"
                caveats.append(f"In {subject.model['name']}, {share} of the measured time belongs to no op.")
    if len(set(profilers)) > 1:
        caveats.append(f"The times come from different profilers ({', '.join(profilers)}).")
    return caveats
