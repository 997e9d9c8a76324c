"""The optional parts of Kith, which `kith setup` installs. Each is an extra in pyproject.toml."""

from importlib.util import find_spec

_MODULES = {"ocr": ("rapidocr",), "voice": ("av", "ctranslate2", "piper")}


def has_extra(name: str) -> bool:
    return all(map(find_spec, _MODULES[name]))


def missing_extras() -> list[str]:
    return [name for name in _MODULES if not has_extra(name)]
