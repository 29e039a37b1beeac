"""A report's figures as PNG text, drawn on every core.

matplotlib holds the GIL, so forked copies of this process draw from the start of the list while this one draws from
the end. It never waits for a copy: whatever has not arrived, it draws itself. Where forking is not safe it draws them
all, since a new interpreter takes longer to start than they take to draw.
"""

import base64
import io
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from residlens.dispatch import cores
from residlens.glue.processes import Forked, Process, ways_to_start
from residlens.progress import progress
from residlens.report.style import draw

if TYPE_CHECKING:
    from residlens.report.page import Figure

_DOTS_PER_INCH = 140
_FEWEST_EACH = 2  # figures that make a process worth starting


@contextmanager
def drawing(figures: Sequence["Figure"]) -> Iterator[Iterator[str]]:
    """Start on the figures, and yield their pictures in order. Other work can be done before the first is asked for."""
    import matplotlib.backends.backend_agg
    import matplotlib.figure  # noqa: F401  Once, for every copy.

    def quietly(place: int) -> tuple[int, str | None]:
        """A figure that warns is left to the user's own process, where the warning can be seen."""
        with warnings.catch_warnings(record=True) as warned:
            drawn = picture(figures[place])
        return place, None if warned else drawn

    wanted = min(cores(), len(figures) // _FEWEST_EACH) - 1 if ways_to_start(True)[0] is Forked else 0
    with ExitStack() as stack:
        copies: list[Process] = []
        with suppress(OSError):
            for first in range(wanted):
                copies.append(Forked(quietly, stack.enter_context(tempfile.TemporaryDirectory())))
                stack.callback(copies[-1].end)
                copies[-1].connection.send(range(first, len(figures), wanted))
        yield _gathered(figures, copies)


def _gathered(figures: Sequence["Figure"], copies: Sequence[Process]) -> Iterator[str]:
    arrived: dict[int, str | None] = {}
    pictures = []
    with progress("Drawing the report", len(figures)) as advance:
        for place in reversed(range(len(figures))):
            for copy in copies:
                with suppress(EOFError, OSError):
                    while copy.connection.poll():
                        arrived.update([copy.connection.recv()[0]])
            pictures.append(arrived.get(place) or picture(figures[place]))
            advance(1)
    yield from reversed(pictures)


def picture(figure: "Figure") -> str:
    """One figure, in base64."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from PIL import Image

    drawn = draw(figure.plot, figure.result, window=False, **figure.options).get_figure(root=True)
    assert drawn is not None
    drawn.set_dpi(_DOTS_PER_INCH)
    for spine in (spine for ax in drawn.axes for spine in ax.spines.values()):
        spine.set_in_layout(False)  # The labels lie beyond it, and measuring it would work out the ticks again.
    pixels, size = FigureCanvasAgg(drawn).print_to_buffer()  # savefig would draw it twice.
    file = io.BytesIO()
    Image.frombuffer("RGBA", size, pixels).convert("RGB").save(file, format="png", compress_level=3)
    return base64.b64encode(file.getvalue()).decode()
