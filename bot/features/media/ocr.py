"""`python -m bot.features.media.ocr`: prints the text of the picture on standard input, line by line."""

import sys
from typing import Any

from rapidocr import RapidOCR


def read(picture: bytes) -> str:
    found: Any = RapidOCR(params={"Global.log_level": "error"})(picture)
    lines: list[list[tuple[float, str]]] = []
    bottom = 0.0
    for box, text in zip(found.boxes, found.txts, strict=True) if found.txts else ():
        if not lines or box[:, 1].mean() > bottom:
            lines.append([])
            bottom = box[:, 1].max()
        lines[-1].append((box[:, 0].min(), text))
    return "\n".join(" ".join(text for _, text in sorted(line)) for line in lines)


if __name__ == "__main__":
    sys.stdout.buffer.write(read(sys.stdin.buffer.read()).encode())
