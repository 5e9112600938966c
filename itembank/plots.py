"""Plots as inline SVG, for pages and reports alike. Colours come from the style sheet, by tone."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from html import escape
from typing import Literal, Self

import numpy as np
from django.utils.safestring import SafeString
from numpy.typing import ArrayLike, NDArray

# A number picks from the palette of eight.
Tone = int | Literal["muted", "alert", "good"]
Floats = NDArray[np.float64]

CHARACTER_WIDTH = 6.4
LINE_HEIGHT = 16
SLANT = 60  # degrees
SLANTED_ROOM = 14
Y_AXIS_ROOM = 90  # and the right margin, at most
SQUARE = "m3-5h10v10h-10z"
SWATCHES = {"line": "h14", "rule": "h14", "points": "m4 0a4 4 0 0 0 8 0a4 4 0 0 0-8 0"}


@dataclass(frozen=True)
class _Axis:
    low: float
    high: float
    start: float
    end: float

    def __call__(self, values: ArrayLike) -> Floats:
        share = (np.asarray(values, dtype=float) - self.low) / (self.high - self.low)
        return np.asarray(self.start + share * (self.end - self.start)).round(1)

    def ticks(self, chosen: Mapping[float, str] | None, room: float) -> list[tuple[float, str]]:
        count = max(2.0, abs(self.end - self.start) / room)
        if chosen is not None:
            inside = [(at, text) for at, text in chosen.items() if self.low <= at <= self.high]
            return inside[:: math.ceil(len(inside) / count) or 1]
        least = (self.high - self.low) / count
        power = 10.0 ** math.floor(math.log10(least))
        rows = [(step, self._multiples(step)) for step in (power * factor for factor in (1, 2, 5, 10))]
        # One tick gives no scale, so a short axis is crowded instead.
        usable = [(step, row) for step, row in rows if len(row) > 1]
        row = next((row for step, row in usable if step >= least), usable[-1][1])
        return [(at, f"{at:,.10g}".replace("-", "−")) for at in row]

    def _multiples(self, step: float) -> list[float]:
        return [n * step for n in range(math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9) + 1)]


@dataclass(frozen=True)
class _Layer:
    shape: str
    x: Floats
    y: Floats
    tone: Tone
    label: str = ""
    dashed: bool = False
    notes: list[str] = field(default_factory=list)

    @property
    def classes(self) -> str:
        tone = self.tone % 8 if isinstance(self.tone, int) else self.tone
        return f"{self.shape} tone-{tone}{' dashed' if self.dashed else ''}"


@dataclass
class Plot:
    """Add layers, then print it: `{{ plot }}` in a template. `title` is what a screen reader says."""

    title: str
    x_label: str = ""
    y_label: str = ""
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None
    x_ticks: Mapping[float, str] | None = None
    y_ticks: Mapping[float, str] | None = None
    width: int = 560
    height: int = 320
    x_names: bool = False  # The ticks are names, so crowded ones are slanted before any is left out.
    _layers: list[_Layer] = field(default_factory=list, init=False)

    def line(self, x: ArrayLike, y: ArrayLike, *, tone: Tone = 0, label: str = "", dashed: bool = False) -> Self:
        """NaN leaves a gap."""
        return self._add("line", x, y, tone, label, dashed)

    def band(self, x: ArrayLike, lower: ArrayLike, upper: ArrayLike, *, tone: Tone = 0, label: str = "") -> Self:
        x, lower, upper = _floats(x, lower, upper)
        return self._add("band", np.r_[x, x[::-1]], np.r_[lower, upper[::-1]], tone, label)

    def points(
        self, x: ArrayLike, y: ArrayLike, *, tone: Tone = 0, label: str = "", notes: list[str] | None = None
    ) -> Self:
        """`notes` show when the pointer rests on a point."""
        return self._add("points", x, y, tone, label, notes=notes)

    def segments(self, x0: ArrayLike, y0: ArrayLike, x1: ArrayLike, y1: ArrayLike, *, tone: Tone = 0) -> Self:
        """Separate strokes, such as error bars."""
        x0, y0, x1, y1, gap = _floats(x0, y0, x1, y1, np.nan)
        return self._add("line", np.c_[x0, x1, gap].ravel(), np.c_[y0, y1, gap].ravel(), tone)

    def boxes(
        self, x0: ArrayLike, y0: ArrayLike, x1: ArrayLike, y1: ArrayLike, *, tone: Tone = 0, label: str = ""
    ) -> Self:
        x0, y0, x1, y1, gap = _floats(x0, y0, x1, y1, np.nan)
        return self._add("boxes", np.c_[x0, x1, x1, x0, gap].ravel(), np.c_[y0, y0, y1, y1, gap].ravel(), tone, label)

    def bars(self, x: ArrayLike, height: ArrayLike, *, width: float = 0.8, tone: Tone = 0, label: str = "") -> Self:
        x, height = _floats(x, height)
        return self.boxes(x - width / 2, 0, x + width / 2, height, tone=tone, label=label)

    def texts(self, x: ArrayLike, y: ArrayLike, texts: list[str], *, tone: Tone = "muted") -> Self:
        return self._add("texts", x, y, tone, notes=texts)

    def rule(self, *, x: float = math.nan, y: float = math.nan, tone: Tone = "muted", label: str = "") -> Self:
        """A dashed line right across the plot, at `x` or at `y`."""
        return self._add("rule", x, y, tone, label, dashed=True)

    def _add(
        self,
        shape: str,
        x: ArrayLike,
        y: ArrayLike,
        tone: Tone,
        label: str = "",
        dashed: bool = False,
        notes: list[str] | None = None,
    ) -> Self:
        x, y = _floats(x, y)
        self._layers.append(_Layer(shape, x, y, tone, label, dashed, notes or []))
        return self

    def __str__(self) -> str:
        return SafeString(self.svg())

    def svg(self) -> str:
        legend, legend_height = self._legend()
        names = self.x_ticks.values() if self.x_ticks else ()
        x_room = max(map(len, names)) * CHARACTER_WIDTH + 14 if names else 56
        slanted = self.x_names and len(names) * x_room > self.width - Y_AXIS_ROOM
        drop = round((x_room - 20) * math.sin(math.radians(SLANT))) if slanted else 0
        top, bottom = 8 + legend_height, self.height - (40 if self.x_label else 24) - drop
        y = _Axis(*(self.y_range or _extent([layer.y for layer in self._layers])), bottom, top)
        y_ticks = y.ticks(self.y_ticks, 14 if self.y_ticks else 36)
        longest = max((len(text) for _, text in y_ticks), default=0)
        left = min(longest * CHARACTER_WIDTH + (28 if self.y_label else 10), self.width / 2)
        x = _Axis(*(self.x_range or _extent([layer.x for layer in self._layers])), left, self.width - 18)

        parts = [legend]
        for at, text in y_ticks:
            parts.append(f'<path class="gridline" d="M{left:g} {y(at)}H{x.end}"/>')
            parts.append(_text(left - 6, float(y(at)) + 4, text, "end"))
        for at, text in x.ticks(self.x_ticks, SLANTED_ROOM if slanted else x_room):
            parts.append(f'<path class="axis" d="M{x(at)} {bottom}v4"/>')
            if slanted:
                place = f"translate({x(at) + 3:g} {bottom + 10}) rotate(-{SLANT})"
                parts.append(f'<g transform="{place}">{_text(0, 0, text, "end")}</g>')
            else:
                parts.append(_text(float(x(at)), bottom + 17, text, "middle"))
        parts.append(f'<path class="axis" d="M{left:g} {bottom}H{x.end}"/>')
        parts.append(_text((left + x.end) / 2, self.height - 5, self.x_label, "middle"))
        parts.append(f'<g transform="rotate(-90)">{_text(-(top + bottom) / 2, 12, self.y_label, "middle")}</g>')
        # A nested viewport clips the layers to the frame, without an id that two plots could share.
        frame = (left - 4, top - 4, x.end - left + 8, bottom - top + 8)
        parts.append('<svg x="{0:g}" y="{1}" width="{2:g}" height="{3}" viewBox="{0:g} {1} {2:g} {3}">'.format(*frame))
        parts += [f'<g class="{layer.classes}">{"".join(_draw(layer, x, y))}</g>' for layer in self._layers]
        return (
            f'<svg class="plot" role="img" aria-label="{escape(self.title)}" width="{self.width}" '
            f'height="{self.height}" viewBox="0 0 {self.width} {self.height}">{"".join(parts)}</svg></svg>'
        )

    def _legend(self) -> tuple[str, int]:
        parts, across, down = [], 8.0, 12
        for label, layer in {layer.label: layer for layer in self._layers if layer.label}.items():
            room = len(label) * CHARACTER_WIDTH + 34
            if across + room > self.width and across > 8:
                across, down = 8, down + LINE_HEIGHT
            swatch = f"M{across:g} {down - 4}{SWATCHES.get(layer.shape, SQUARE)}"
            parts.append(f'<path class="{layer.classes}" d="{swatch}"/>{_text(across + 18, down, label, "start")}')
            across += room
        return "".join(parts), down + 6 if parts else 0


def _floats(*values: ArrayLike) -> list[Floats]:
    return [np.atleast_1d(array) for array in np.broadcast_arrays(*(np.asarray(v, dtype=float) for v in values))]


def _extent(arrays: list[Floats]) -> tuple[float, float]:
    values = np.concatenate([*arrays, []])
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
    margin = 0.04 * (high - low) if high - low > 1e-9 * max(abs(high), 1) else 0.5
    return low if low == 0 < high else low - margin, high + margin


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{escape(text)}</text>' if text else ""


def _draw(layer: _Layer, x: _Axis, y: _Axis) -> Iterator[str]:
    places = zip(x(layer.x).tolist(), y(layer.y).tolist(), strict=True)
    if layer.shape == "rule":
        across, down = next(places)
        path = f"M{x.start:g} {down}H{x.end}" if math.isnan(across) else f"M{across} {y.start}V{y.end}"
        yield f'<path d="{path}"/>'
    elif layer.shape in ("points", "texts"):
        for (across, down), note in zip(places, layer.notes or [""] * len(layer.x), strict=True):
            if not math.isfinite(across + down):
                continue
            if layer.shape == "texts":
                yield _text(across, down + 4, note, "start")
            else:
                yield f'<circle cx="{across}" cy="{down}" r="3">{note and f"<title>{escape(note)}</title>"}</circle>'
    else:
        path, lifted = "", True
        for across, down in places:
            if math.isfinite(across + down):
                path += f"{'M' if lifted else 'L'}{across} {down}"
            lifted = not math.isfinite(across + down)
        yield f'<path d="{path}"/>'
