"""Colors and figure creation. Nothing uses pyplot's global state, so a service can plot safely."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, cast

from botsieve._support import checks
from botsieve._support.extras import import_extra
from botsieve._support.storage import StrPath, write_atomically

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BENIGN_COLOR, BOT_COLOR, MUTED_COLOR = "#33658a", "#d1362f", "#b4bcc4"
COLORS = (BENIGN_COLOR, "#e08a1e", "#3d9970", "#8e5ea2")


def create_figure(width: float, height: float) -> Figure:
    module = import_extra("matplotlib.figure", "plot", "plotting")
    figure: Figure = module.Figure(figsize=(width, height), layout="constrained")
    return figure


def ensure_axes(ax: Axes | None, width: float = 5, height: float = 5) -> tuple[Figure, Axes]:
    """Return `ax` and its figure. If `ax` is None, create both, with the size in inches."""
    ax = create_figure(width, height).add_subplot() if ax is None else ax
    return cast("Figure", ax.figure), ax


def save(figure: Figure, path: StrPath) -> None:
    """Write `figure` atomically, in the format given by the extension of `path`.

    Parameters
    ----------
    figure
        A figure, such as one that a function in `botsieve.plot` returned.
    path
        Such as ``"a.png"``, ``"a.svg"`` or ``"a.pdf"``.

    Examples
    --------
    >>> sample = bs.Model(50, 2, mean_degree=6).sample(2, rng=0)
    >>> bs.plot.save(bs.plot.torus(sample), "torus.svg")
    """
    with write_atomically(path) as temporary_path, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        extension = temporary_path.suffix[1:].lower() or "png"
        checks.check_choice(
            "the extension of path", extension, figure.canvas.get_supported_filetypes()
        )
        figure.savefig(temporary_path, dpi=130, format=extension)
