"""`python -m bot.infra.ocr`: prints the text of the picture on standard input, line by line."""

import sys
from functools import cache
from typing import Any

from rapidocr import RapidOCR


@cache
def _engine() -> RapidOCR:
    # Each thread takes memory, which counts against a parser's limit.
    return RapidOCR(params={"Global.log_level": "error", "EngineConfig.onnxruntime.intra_op_num_threads": 2})


def text_in(picture: Any) -> str:
    """Returns the text in a picture, which is the bytes of an image file or a Pillow image."""
    found: Any = _engine()(picture)
    lines: list[list[tuple[float, str]]] = []
    bottom = 0.0
    for box, text in zip(found.boxes, found.txts, strict=True) if found.txts else ():
        if not lines or box[:, 1].mean() > bottom:
            lines.append([])
            bottom = box[:, 1].max()
        lines[-1].append((box[:, 0].min(), text))
    return "\n".join(" ".join(text for _, text in sorted(line)) for line in lines)


if __name__ == "__main__":
    sys.stdout.buffer.write(text_in(sys.stdin.buffer.read()).encode())
