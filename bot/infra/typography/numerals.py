"""Writes a list item's number in the system that its list uses."""

from collections.abc import Callable
from functools import partial
from string import ascii_lowercase

_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10, "ix": 9}
_ROMAN |= {"v": 5, "iv": 4, "i": 1}
_LARGEST = 3999  # Roman numerals end here, and repeated letters would grow without bound.


def numeral(number: int, first: str, *, repeats_letters: bool = False) -> str:
    """`first` is how the system writes 1, such as "a", "I" or "一". An unknown system gives ordinary digits.

    After z comes aa, and then ab, or bb if the list `repeats_letters` as those of Office do.
    """
    if not 0 < number <= _LARGEST:
        return str(number)
    if alphabet := _ALPHABETS.get(first.lower()):
        text = _letters(number, alphabet, repeats_letters)
    else:
        text = _SYSTEMS.get(first.lower(), str)(number)
    return text.upper() if first.isupper() else text


def _letters(number: int, alphabet: str, repeats: bool) -> str:
    rounds, index = divmod(number - 1, len(alphabet))
    if repeats or not rounds:
        return alphabet[index] * (rounds + 1)
    return _letters(rounds, alphabet, repeats) + alphabet[index]


def _roman(number: int) -> str:
    text = ""
    for letters, value in _ROMAN.items():
        count, number = divmod(number, value)
        text += letters * count
    return text


def _chinese(number: int) -> str:
    digits = ["", *"一二三四五六七八九"]
    tens, ones = divmod(number, 10)
    return str(number) if tens > 9 else f"{digits[tens] * (tens > 1)}{'十' * bool(tens)}{digits[ones]}"


def _listed(signs: str, number: int) -> str:
    return signs[number - 1 : number] or str(number)


_ALPHABETS = {"a": ascii_lowercase, "а": "абвгдежзиклмнопрстуфхцчшщыэюя", "α": "αβγδεζηθικλμνξοπρστυφχψω"}
_SYSTEMS: dict[str, Callable[[int], str]] = {
    "i": _roman,
    "01": "{:02}".format,
    "一": _chinese,
    "①": partial(_listed, "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳"),
    "甲": partial(_listed, "甲乙丙丁戊己庚辛壬癸"),
    "ア": partial(_listed, "アイウエオカキクケコサシスセソタチツテトナニヌネノ"),
    "가": partial(_listed, "가나다라마바사아자차카타파하"),
}
