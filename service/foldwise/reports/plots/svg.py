"""From a drawing to SVG that can stand alone or in a page. The same drawing gives the same bytes."""

import io
import re
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

from foldwise.reports.plots.chart import FAINT, FONT, INK, MUTED, Drawing
from foldwise.reports.text import legible

_STYLE: dict[Any, Any] = {
    # Text stays text, so the reader's fonts set it, in any script, and `$x$` is no formula.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": FONT,
    "text.color": INK,
    "lines.linewidth": 2,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.labelcolor": INK,
    "axes.edgecolor": MUTED,
    "axes.titley": 1,
    **{f"axes.spines.{side}": False for side in ("top", "right", "left")},
    "grid.color": FAINT,
    "xtick.bottom": False,
    "ytick.left": False,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "legend.frameon": False,
    "legend.borderaxespad": 0,
    "legend.handlelength": 1.6,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.1,
}
_FONTS = "system-ui, -apple-system, 'Segoe UI', Roboto, Arial, sans-serif"
_NAMESPACE = "http://www.w3.org/2000/svg"
# matplotlib's settings and font objects belong to the whole process.
_drawing = threading.Lock()


@dataclass(frozen=True)
class Svg:
    markup: str
    width: float


def to_svg(name: str, title: str, draw: Callable[[], Drawing]) -> Svg:
    """`name` salts the ids, so that the plots of one page share none."""
    import matplotlib

    file = io.BytesIO()
    with _drawing, matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE | {"svg.hashsalt": name})
        # Its own font only measures the text.
        warnings.filterwarnings("ignore", message="Glyph .* missing from")
        draw().finish().savefig(file, format="svg")
    root = ElementTree.fromstring(file.getvalue())
    _strip(root)
    wide, high = (round(float(size)) for size in root.attrib["viewBox"].split()[2:])
    root.attrib |= {"xmlns": _NAMESPACE, "width": str(wide), "height": str(high), "role": "img"}
    root.attrib |= {"font-family": _FONTS, "stroke-linejoin": "round"}
    root.insert(0, ElementTree.Element("title"))
    root[0].text = legible(title)
    return Svg(ElementTree.tostring(root, encoding="unicode"), wide)


def _strip(element: ElementTree.Element) -> None:
    """Takes out the time of drawing, and the style sheet and group ids that would leak into a page."""
    element.tag, element.tail = element.tag.rpartition("}")[2], None
    element.attrib = {name.rpartition("}")[2]: " ".join(value.split()) for name, value in element.attrib.items()}
    if element.tag == "text":
        element.attrib["style"] = re.sub("font-family: [^;]*;? ?", "", element.attrib["style"])
        return
    element.text = None
    if element.tag == "g":
        element.attrib.pop("id", None)
    element[:] = [child for child in element if not child.tag.endswith(("}metadata", "}style"))]
    for child in element:
        _strip(child)
