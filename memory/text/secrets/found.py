"""A value that looks like a credential, and its place in a text."""

from dataclasses import dataclass

MARK = "[secret]"


@dataclass(frozen=True)
class FoundSecret:
    start: int
    value: str
    is_certain: bool
    """This is False if the value may as well be ordinary words. Such a value is only ever a reason to ask."""

    @property
    def end(self) -> int:
        return self.start + len(self.value)
