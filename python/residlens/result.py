"""What every workflow's result can do: print, plot, report and save."""

import textwrap
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

from residlens.errors import one_of
from residlens.storage.atomic import PathLike, replacing
from residlens.storage.stored import Stored

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Result(Stored):
    """The base of results. Subclasses are ``@dataclass(frozen=True, eq=False, repr=False)`` and hold plain tables.

    ``view`` names the module of ``residlens.report`` that presents the result. It defines:

    - ``findings(result) -> list[str]``: plain sentences, the most important first;
    - ``PLOTS: dict[str, Plot]``: the figures by kind, the default first;
    - ``page(result) -> Page``: the report.
    """

    view: ClassVar[str]

    def _view(self) -> ModuleType:
        return import_module(f"residlens.report.{self.view}")

    def findings(self) -> list[str]:
        """What was found, in plain sentences."""
        return self._view().findings(self)

    def summary(self) -> dict[str, Any]:
        """The headline numbers, as ``summary.json`` holds them."""
        return {"findings": self.findings()}

    def plot_kinds(self) -> list[str]:
        """The kinds of figure that suit this result."""
        return [kind for kind, plot in self._view().PLOTS.items() if plot.suits is None or plot.suits(self)]

    def plot(self, kind: str | None = None, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Draw one of ``plot_kinds()``, on ``ax`` or a new figure. Save it with ``.figure.savefig(path)``."""
        from residlens.report.style import draw

        plots = self._view().PLOTS
        return draw(plots[next(iter(plots)) if kind is None else one_of("kind", kind, plots)], self, ax, **options)

    def report(self, path: PathLike, sites: Any = None) -> Path:
        """Write one self-contained HTML file. Its timeline opens on ``sites``, and holds them where not all fit."""
        from residlens.report.page import render

        html = render(self._view().page(self), sites)
        with replacing(path) as scratch:
            scratch.write_text(html, encoding="utf-8")
        return Path(path)

    def __repr__(self) -> str:
        lines = [textwrap.fill(line, 100, initial_indent="- ", subsequent_indent="  ") for line in self.findings()]
        return "\n".join([f"residlens {type(self).__name__}", *lines])
