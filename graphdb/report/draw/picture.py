"""A picture, before it is written in any one language."""

from threading import Event
from typing import NamedTuple

from graphdb.report.draw.elements import FAMILIES_OF_FILL, Arrow, Frame
from graphdb.report.draw.rendering import TIME_LIMIT, render


class Picture(NamedTuple):
    """The answer of `Database.picture`. All its texts are printable and short, but not yet escaped."""

    whole: Frame
    arrows: list[Arrow]
    boxes: int  # how many the frames hold
    omissions: list[str]  # what is folded or left out, in words

    def svg(self, timeout: float = TIME_LIMIT, stop: Event | None = None) -> str:
        """Lay it out, unless that takes over `timeout` seconds or another thread sets `stop`.

        Elements have ids such as box3, frame1 and arrow0, by their numbers or their places in `arrows`.
        """
        return render(self, "svg", timeout, stop).decode()

    def legend(self) -> dict[str, list[str]]:
        """For each colour that some box has, the families that it stands for."""
        frames = [self.whole]
        for frame in frames:
            frames += frame.frames
        fills = {box.fill for frame in frames for box in frame.boxes}
        return {fill: families.split() for fill, families in FAMILIES_OF_FILL.items() if fill in fills}

    def _repr_svg_(self) -> str:
        return render(self, "svg", with_omissions=True).decode()

    def __repr__(self) -> str:
        return f"<graphdb.Picture of {self.whole.title}>"
