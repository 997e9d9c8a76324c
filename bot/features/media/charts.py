"""Draws a series of numbers as a bar chart."""

import io

from bot.features.media.forms import Series
from bot.infra.i18n import shortened

_WIDTH, _ROW, _MARGIN, _GAP = 1100, 56, 40, 16
_PAPER, _INK, _BAR, _BELOW_ZERO = "#fffefb", "#24221e", "#2f8f7a", "#c65f4c"


def chart(series: Series) -> bytes:
    """Returns a PNG. Pillow's own font has only ASCII, so other labels are numbered in the text's order."""
    from PIL import Image, ImageDraw, ImageFont

    legible = all(label.isascii() for label, _ in series.points)
    labels = [shortened(label, 30) if legible else f"{n}." for n, (label, _) in enumerate(series.points, 1)]
    values = [value for _, value in series.points]
    unit = series.unit if series.unit.isascii() else ""
    figures = [f"${value:,.12g}" if unit == "$" else f"{value:,.12g} {unit}" for value in values]
    font = ImageFont.load_default(26)
    left = _MARGIN + max(map(font.getlength, labels)) + _GAP
    room = max(_GAP, _WIDTH - _MARGIN - max(map(font.getlength, figures)) - _GAP - left)
    low, high = min(0, *values), max(0, *values)
    scale = room / ((high - low) or 1)
    picture = Image.new("RGB", (_WIDTH, 2 * _MARGIN + _ROW * len(values)), _PAPER)
    pen = ImageDraw.Draw(picture)
    for row, (label, value, figure) in enumerate(zip(labels, values, figures, strict=True)):
        middle = _MARGIN + _ROW * row + _ROW // 2
        start, end = sorted(left + (each - low) * scale for each in (0, value))
        pen.text((left - _GAP, middle), label, _INK, font, "rm")
        pen.rounded_rectangle((start, middle - 18, end + 2, middle + 18), 5, _BAR if value >= 0 else _BELOW_ZERO)
        pen.text((end + _GAP, middle), figure, _INK, font, "lm")
    picture.save(written := io.BytesIO(), "PNG")
    return written.getvalue()
