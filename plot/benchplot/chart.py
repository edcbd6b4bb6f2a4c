"""A figure that is yet to be drawn, the look that all figures share, and how one is saved."""
import io
import warnings
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Callable, Dict, Iterable, List, Sequence, Tuple, TypeVar

import matplotlib
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.textpath import TextToPath

from . import words

Item = TypeVar("Item")
# Matplotlib has annotations only from 3.8 on, and they change between releases.
Axes = Any
Legend = List[Tuple[Any, str]]

# Okabe and Ito's palette for colour-blind readers. Markers repeat what colours say.
BLUE, ORANGE, GREEN, PINK, SKY, RED = (
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00")
INK, GREY, PALE = "#1F2933", "#66707A", "#E4E7EB"
COLOURS = (BLUE, ORANGE, GREEN, PINK, SKY, INK)
MARKERS = "osD^vp<>h*d"
FORMATS = ("png", "svg")
BANDWIDTH = "Bandwidth (MiB/s)"

# Each figure is laid out for two widths, in inches. No text is under 9 points, which then shows at
# 9 pixels or more: the wide one across a printed page, and the narrow one on a phone of 390 pixels.
WIDE, NARROW = 9.6, 5.0
LETTERS_AN_INCH = 14
_MARGIN = 0.15
_STYLE: Dict[Any, Any] = {
    "text.parse_math": False,  # a $ in a label is a dollar sign
    "svg.fonttype": "none", "svg.hashsalt": "bench",
    "font.size": 10, "text.color": INK, "axes.labelcolor": INK,
    "axes.titlesize": 10, "axes.titlelocation": "left", "axes.titleweight": "bold",
    "axes.spines.top": False, "axes.spines.right": False, "axes.edgecolor": GREY,
    "axes.axisbelow": True, "axes.formatter.useoffset": False, "grid.color": PALE,
    "xtick.color": GREY, "ytick.color": GREY, "xtick.labelcolor": INK, "ytick.labelcolor": INK,
    "xtick.labelsize": 9, "ytick.labelsize": 9, "lines.linewidth": 1.8, "lines.markersize": 5.5,
    "legend.frameon": False, "legend.fontsize": 9.5,
}


@dataclass
class Drawing:
    """A figure's contents, before it gets its headings."""

    figure: Figure
    legend: Legend


@dataclass
class Chart:
    name: str  # of its files, without their endings
    title: str
    subtitle: str
    caption: str
    draw: Callable[[], Drawing]
    notes: Sequence[str] = ()  # listed under the caption


@dataclass
class Pictures:
    png: bytes
    svg: bytes
    narrow_svg: bytes


def room() -> float:
    """The width for which the present figure is drawn."""
    return float(matplotlib.rcParams["figure.figsize"][0])


def is_narrow() -> bool:
    return room() == NARROW


def new_figure(width: float, height: float) -> Figure:
    figure = Figure(figsize=(min(width, room()), height))
    FigureCanvasAgg(figure)
    return figure


@lru_cache(maxsize=None)
def _width(line: str, size: float) -> float:
    measure = TextToPath().get_text_width_height_descent
    return float(measure(line, FontProperties(size=size), False)[0]) / 72


def inches(texts: Iterable[str], size: float = 9) -> float:
    """The width of the widest line."""
    return max((_width(line, size) for text in texts for line in text.splitlines()), default=0.0)


class Texts(Artist):
    """Single lines at points of a panel. Hundreds of matplotlib's own would take seconds."""

    def __init__(self, entries: Sequence[Tuple[float, float, str, str]], anchor: float) -> None:
        """An entry is x, y, the text and its colour. `anchor` is 0.5 to centre, 1 to end at x."""
        super().__init__()
        self.entries, self.anchor = entries, anchor
        self.set(zorder=3, in_layout=False)

    def draw(self, renderer: Any) -> None:
        font, style = FontProperties(size=9), renderer.new_gc()
        inch, height = renderer.points_to_pixels(72), renderer.get_canvas_width_height()[1]
        places = self.get_transform().transform([entry[:2] for entry in self.entries])
        for (x, y), (_, _, text, colour) in zip(places, self.entries):
            style.set_foreground(colour)
            renderer.draw_text(style, x - self.anchor * _width(text, 9) * inch,
                               height - y + 0.045 * inch, text, font, 0)
        style.restore()


def look(index: int) -> Tuple[str, str]:
    """The colour and marker of a line or a set of marks."""
    return COLOURS[index % len(COLOURS)], MARKERS[index % len(MARKERS)]


def symbol(colour: str, marker: str, line: Any = "none", hollow: bool = False) -> Line2D:
    return Line2D([], [], color=colour, marker=marker, linestyle=line, markersize=7,
                  markerfacecolor="white" if hollow else colour)


def pages(items: Sequence[Item], most: int) -> List[Sequence[Item]]:
    """As few pages as can hold the items, about equally full."""
    count = -(-len(items) // most)
    size = -(-len(items) // max(count, 1))
    return [items[page * size:(page + 1) * size] for page in range(count)]


def numbered(charts: List[Chart]) -> List[Chart]:
    """Tells the pages of one figure apart."""
    for page, chart in enumerate(charts if len(charts) > 1 else [], 1):
        chart.title += f" ({page} of {len(charts)})"
        chart.name += f"-{page}" if page > 1 else ""
    return charts


def left_out(shown: int, total: int, which: str) -> str:
    if shown >= total:
        return ""
    return f" Only {shown} of {total} {which}; choose others with --where."


def _legend_columns(labels: Sequence[str], room: float) -> int:
    widths = [0.55 + inches([label], 9.5) for label in labels]
    return next((columns for columns in range(len(labels), 1, -1)
                 if sum(max(widths[at::columns]) for at in range(columns)) <= room), 1)


def _add_legend(figure: Any, entries: Legend, columns: int, top: float) -> None:
    rows_first = [entry for column in range(columns) for entry in entries[column::columns]]
    width, height = figure.get_size_inches()
    legend = figure.legend([handle for handle, _ in rows_first], ["-"] * len(entries),
                           ncol=columns, loc="upper left", borderaxespad=0, borderpad=0.1,
                           columnspacing=1.6, handletextpad=0.5, handlelength=1.8,
                           bbox_to_anchor=(_MARGIN / width, 1 - top / height))
    # Set afterwards, because matplotlib hides an entry that starts with an underscore.
    for text, (_, label) in zip(legend.get_texts(), rows_first):
        text.set_text(label)


def _add_headings(chart: Chart, drawing: Drawing) -> None:
    """Makes the figure taller by its title, subtitle and legend, and lays it out once."""
    figure = drawing.figure
    width, body = figure.get_size_inches()
    title = words.wrap(chart.title, int(width * 7.6))
    subtitle = words.wrap(chart.subtitle, int(width * 12.5), 4)
    legend = [(handle, words.shorten(label, int(width * 11))) for handle, label in drawing.legend]
    columns = _legend_columns([label for _, label in legend], width - 2 * _MARGIN)
    subtitle_top = _MARGIN + 0.28 * len(title.splitlines())
    legend_top = subtitle_top + 0.19 * len(subtitle.splitlines()) + 0.06
    height = body + legend_top + 0.21 * -(-len(legend) // columns)
    figure.set_size_inches(width, height)
    figure.text(_MARGIN / width, 1 - _MARGIN / height, title, size=14, weight="bold", va="top")
    figure.text(_MARGIN / width, 1 - subtitle_top / height, subtitle, color=GREY, va="top")
    if legend:
        _add_legend(figure, legend, columns, legend_top)
    ConstrainedLayoutEngine(w_pad=_MARGIN, h_pad=0.08,
                            rect=(0, 0, 1, body / height)).execute(figure)


def _laid_out(chart: Chart, width: float) -> Figure:
    matplotlib.rcParams["figure.figsize"] = (width, width)
    drawing = chart.draw()
    _add_headings(chart, drawing)
    return drawing.figure


def _encoded(figure: Any, **options: Any) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, dpi=160, **options)
    return picture.getvalue()


def set_style() -> None:
    """Comes before any text is measured."""
    matplotlib.rcdefaults()
    matplotlib.rcParams.update(_STYLE)
    # Scripts that the PNG's font lacks still show in the SVG.
    warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")


def paint(chart: Chart) -> Pictures:
    wide, narrow = (_laid_out(chart, width) for width in (WIDE, NARROW))
    return Pictures(_encoded(wide, format="png", pil_kwargs={"compress_level": 1}),
                    _encoded(wide, format="svg", metadata={"Date": None}),
                    _encoded(narrow, format="svg", metadata={"Date": None}))
