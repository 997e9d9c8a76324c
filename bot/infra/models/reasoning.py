"""Removes the reasoning that some servers leave in a reply's text. A tag that the reply only mentions stays."""

import re

_NAMES = "think|thinking|thought|reasoning|seed:think"
_OPENING = (
    rf"<(?:{_NAMES})>|\[THINK]|◁think▷|<\|begin_of_thought\|>|<\|channel>thought"
    r"|(?:<\|start\|>assistant)?<\|channel\|>analysis"
)
_FINAL_CHANNEL = r"<\|channel\|>final.{0,30}?<\|message\|>"
_CLOSING = rf"</(?:{_NAMES})>|\[/THINK]|◁/think▷|<\|end_of_thought\|>|<channel\|>|{_FINAL_CHANNEL}"
_CODE = r"```.*?(?:```|\Z)|`[^`\n]*`"
_FLAGS = re.IGNORECASE | re.DOTALL | re.MULTILINE

_LEADING_BLOCK = re.compile(rf"\A(?:\s*(?:{_OPENING}).*?(?:{_CLOSING}|\Z))+", _FLAGS)
# A tag that is mentioned in a sentence has a space or a quotation mark before it, and more words after it.
_LONE_CLOSING = re.compile(rf"""{_CODE}|((?<![ "'“(])(?:{_CLOSING})|(?:{_CLOSING})(?=\n))""", _FLAGS)
_LATER_BLOCK = re.compile(rf"({_CODE})|(?:^|(?<=[.!?。！？]))(?:{_OPENING}).*?(?:{_CLOSING})\s*", _FLAGS)
_LATER_OPENING = re.compile(rf"({_CODE})|(?:^|(?<=[.!?。！？]))(?:{_OPENING}).*", _FLAGS)
_END_TOKEN = re.compile(r"<\|(?:return|end|im_end)\|>\s*\Z")


def answer_alone(text: str) -> str:
    """Returns "" if the reasoning never ends."""
    text = _without_blocks(text)
    return _END_TOKEN.sub("", text[_end_of_unopened_reasoning(text) :]).strip()


def answer_so_far(text: str) -> str:
    """Returns what may be shown of a reply that is still being written."""
    text = _without_blocks(text)
    text = text[_end_of_unopened_reasoning(text) :].lstrip()
    return text if _is_json(text) else _LATER_OPENING.sub(lambda found: found[1] or "", text)


def starts_with_unopened_reasoning(text: str) -> bool:
    """Some models' templates put the opening tag in the prompt, so only the closing one shows what came before it."""
    return _end_of_unopened_reasoning(_without_blocks(text)) > 0


def _without_blocks(text: str) -> str:
    text = _LEADING_BLOCK.sub("", text)
    return text if _is_json(text) else _LATER_BLOCK.sub(lambda found: found[1] or "", text)


def _end_of_unopened_reasoning(text: str) -> int:
    return 0 if _is_json(text) else next((found.end() for found in _LONE_CLOSING.finditer(text) if found[1]), 0)


def _is_json(text: str) -> bool:
    """A structured answer may quote a message that holds these tags."""
    return text.lstrip().startswith("{")
