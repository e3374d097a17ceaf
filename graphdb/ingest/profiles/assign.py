"""Telling which of a file's models a profile belongs to, and taking a dynamic model's sizes from it."""

from collections.abc import Callable, Sequence
from pathlib import PurePath

from graphdb.analysis.objects import Analysis
from graphdb.errors import DumpError
from graphdb.ingest.options import KeptProfile
from graphdb.ingest.profiles.attach import ENGINE_LAYERS
from graphdb.ingest.profiles.matching import OtherModel, input_shapes, match
from graphdb.ingest.profiles.profile import Profile
from graphdb.ir import Binding

# Analyses a dynamic model again, at other sizes.
Rebind = Callable[[Analysis, Binding], Analysis]


def kept_profiles(analyses: Sequence[Analysis], kept: Sequence[KeptProfile]) -> list[list[Profile]]:
    """The stored profiles of each model. One goes with its dump if that has moved within the file."""
    profiles: list[list[Profile]] = [[] for _ in analyses]
    for position, form in kept:
        profile, place = Profile.from_bytes(form), min(position, len(analyses) - 1)
        if len(analyses) > 1:
            nearest = sorted(range(len(analyses)), key=lambda other: abs(other - position))
            place = next((other for other in nearest if _fits(analyses[other], profile)), place)
        profiles[place].append(profile)
    return profiles


def _fits(analysis: Analysis, profile: Profile) -> bool:
    try:
        match(analysis, profile.timings)
    except OtherModel:
        return False
    return True


def owner_of(
    profile: Profile, analyses: Sequence[Analysis], given: Binding, rebind: Rebind
) -> tuple[int, Analysis]:
    """The place of the one model that the profile fits, and that model at the profile's sizes."""
    fitting, reasons = [], []
    for place, analysis in enumerate(analyses):
        try:
            fitting.append((place, _at_measured_sizes(analysis, profile, given, rebind)))
        except (OtherModel, DumpError) as reason:
            reasons.append(reason)
    if not fitting:
        refusal = f"{profile.name} is a profile of another model, or of other sizes: {reasons[0]}"
        if profile.timings.profiler == "tensorrt" and analyses[0].model.format != "tensorrt":
            refusal += f". {ENGINE_LAYERS}"
        raise OtherModel(refusal)
    if len(fitting) > 1:
        raise OtherModel(f"{profile.name} fits {len(fitting)} of the file's dumps: save one of them alone")
    return fitting[0]


def _at_measured_sizes(analysis: Analysis, profile: Profile, given: Binding, rebind: Rebind) -> Analysis:
    """The profile gives shapes to the inputs that `given` leaves open."""
    sizes = analysis.model.sizes
    if sizes is not None and sizes.weightless is not None:
        asked = rebind(analysis, given) if sizes.bound and not given else analysis
        measured = input_shapes(match(asked, profile.timings))
        open_inputs = {t.value.name for t in asked.tensors if t.role == "input" and t.type.elements is None}
        if shapes := {name: shape for name, shape in measured.items() if name in open_inputs}:
            analysis = rebind(analysis, Binding(given.dims, {**given.shapes, **shapes}))
    match(analysis, profile.timings)
    return analysis


def with_latest(profiles: Sequence[Profile], latest: Profile) -> list[Profile]:
    """It replaces an earlier state of its file. Another file of the same name is told apart by its path."""
    others = [kept for kept in profiles if latest.source != kept.source and latest.digest != kept.digest]
    path = PurePath(latest.source)
    names = (latest.name, f"{path.parent.name}/{path.name}", latest.source)
    return [*others, latest._replace(name=next(n for n in names if all(n != kept.name for kept in others)))]
