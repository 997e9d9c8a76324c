"""Words a step for the person who is to approve it. Every argument is shown, exactly."""

import json
from string import Formatter

from bot.core import UserContext
from bot.core.tools import MORE
from bot.infra.i18n import Markup, bullets, paragraphs, wording
from bot.runtime.agent.models import Step


def describe_step(user: UserContext, step: Step) -> Markup:
    """Words a step with the sentence under [approval] for its tool, or for its tool and `action`, if there is one."""
    given = {name: value for name, value in (step.arguments or {}).items() if name != MORE and value not in ("", None)}
    name, sentences = step.tool or "", wording()["approval"]
    if (specific := f"{name}_{given.get('action')}") in sentences:
        name, _ = specific, given.pop("action")
    template = sentences.get(name, {}).get(user.t.language, "{tool}")
    blanks = {blank for _, blank, _, _ in Formatter().parse(template) if blank}
    if blanks <= given.keys():
        sentence = user.t(f"approval.{name}", **{blank: _visible(given.pop(blank)) for blank in blanks})
    else:
        given = {key: value for key, value in (step.arguments or {}).items() if key != MORE and value is not None}
        sentence = user.t("approval.any_tool", tool=_visible(step.tool).replace("_", " "))
    details = [
        user.t(f"approval.{name}_with_{key}", value=_visible(value))
        if f"{name}_with_{key}" in sentences
        else user.t("approval.argument", name=_visible(key), value=_visible(value))
        for key, value in given.items()
        if value is not False or f"{name}_with_{key}" not in sentences
    ]
    return paragraphs(sentence, bullets(details))


def _visible(value: object) -> str:
    """Invisible characters and line breaks are spelled out, so that they cannot hide anything."""
    if isinstance(value, list) and all(isinstance(each, str) and "," not in each for each in value):
        value = ", ".join(value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return "".join(each if each.isprintable() else "↵" if each == "\n" else f"\\u{ord(each):04x}" for each in text)
