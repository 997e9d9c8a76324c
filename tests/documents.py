"""Making files, and reading them as the documents feature does."""

import io
import zipfile
from pathlib import Path

from bot.features.documents.formats import read

SAMPLES = Path(__file__).parent / "fixtures" / "documents"


def saved(document, *arguments, **options):
    document.save(file := io.BytesIO(), *arguments, **options)
    return file.getvalue()


def zipped(**parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def text_of(name, content, **limits):
    pieces = read(name, content, 1000, 10**8, **limits)[2]
    return "\n".join(text.strip("\n") for unit, _, text in pieces if unit != "left_out")


def omitted(name, content, **limits):
    return [piece[1:] for piece in read(name, content, 1000, 10**8, **limits)[2] if piece[0] == "left_out"]


def sample(name):
    return name, (SAMPLES / name).read_bytes()
