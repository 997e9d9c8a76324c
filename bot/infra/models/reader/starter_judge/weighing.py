"""How the starter tier judges a pair of statements. Pure functions.

Only wording that leaves no doubt retires a fact. Everything else that looks like a change becomes a question.
"""

import json
import math
from importlib.resources import files
from typing import NamedTuple

from bot.infra.models.reader.starter_judge.cues import Cues
from memory import Relation
from memory.text.terms import has_chinese, terms

_PARAPHRASE = 0.84
_CLOSE = 0.45
_SURE = 0.8
# Fitted by `python -m benchmarks.fit_judge`.
_WEIGHTS: dict[str, dict[str, float]] = json.loads(files(__package__).joinpath("weights.json").read_text())
_EMPTY = frozenset(
    terms("like love go get take use new start make want play day week month year last time 喜欢 去 会 用")
)


class Inference(NamedTuple):
    """An entailment model's probabilities for a pair of English statements."""

    contradiction: float
    """The mean of both directions."""
    entailed: float
    """That the old follows from the new."""
    entails: float
    """That the new follows from the old."""


def certain(old: Cues, new: Cues, cosine: float) -> Relation | None:
    """The relation, where the wording leaves no doubt."""
    if old.about != new.about or new.passing or old.passing or old.occasion != new.occasion:
        return None
    flipped = old.negative != new.negative
    if old.liking and old.liking == new.liking:
        return "replaces" if flipped else "same"
    if flipped and old.terms and old.terms == new.terms and (new.says_changed or old.says_changed):
        return "replaces"
    if new.says_changed and not (new.adds or flipped):
        same_frame = old.frame == new.frame and (old.frame or old.opening.split()[:1] == new.opening.split()[:1])
        if same_frame and len(old.values) == len(new.values) > 0 and old.values != new.values:
            return "replaces"
        if old.slot == new.slot == "live" and not (old.terms <= new.terms or new.terms <= old.terms):
            return "replaces"
    alike = not flipped and old.ends == new.ends and old.changes == new.changes and old.values == new.values
    if alike and cosine >= _PARAPHRASE and (new.terms <= old.terms or not (old.terms < new.terms or _swaps(old, new))):
        return "same"
    return None


def paraphrases(old: Cues, new: Cues, inference: Inference) -> bool:
    alike = old.about == new.about and old.ends == new.ends and old.changes == new.changes
    return alike and min(inference.entailed, inference.entails) >= _SURE


def signals(old: Cues, new: Cues, cosine: float, inference: Inference | None) -> dict[str, float] | None:
    """The evidence that `new` ends `old`. None if it cannot: it is about someone else, or is only a passing thing."""
    shared = _in_common(old, new) - {old.about, *old.values} - _EMPTY
    same_area = bool(old.areas & new.areas)
    other_occasion = old.occasion and new.occasion and old.occasion != new.occasion
    other_person = old.about != new.about and (new.about or not (same_area or shared))
    if new.passing or old.passing or other_occasion or other_person or (new.adds and not new.ends):
        return None
    marked = new.ends or new.changes or new.says_changed
    if old.several and old.several == new.several and not (marked or new.negative or new.values):
        return None
    same_slot = bool(old.slot and old.slot == new.slot)
    found = {
        "always": 1,
        "cosine": cosine,
        "shared": bool(shared),
        "same_area": same_area,
        "same_slot": same_slot,
        "other_slot": bool(old.slot and new.slot and not same_slot),
        "old_repeated": len(old.terms & new.terms) / max(len(old.terms), 1),
        "side_by_side": min(len(set(old.frame) - new.terms), len(set(new.frame) - old.terms), 3) * bool(shared),
        "one_more": old.holds and new.acquires,
        "ends": new.ends,
        "says_changed": new.says_changed,
        "marked": marked,
        "marked_and_related": marked and bool(same_area or shared or cosine >= _CLOSE),
        "both_marked": marked and (old.ends or old.changes),
        "news": new.news and not old.news,
        "other_value": bool(new.values and old.values != new.values),
        "negated": old.negative != new.negative,
        "one_of_a_list": old.opening == new.opening and not (marked or same_slot or new.values),
    }
    if inference:
        found |= {
            "contradiction": inference.contradiction,
            "entails": inference.entails,
            "entailed": inference.entailed,
        }
    return found


def likelihood(found: dict[str, float] | None) -> float:
    """The log-odds that it is a change."""
    if found is None:
        return -math.inf
    weights = _WEIGHTS["with_inference" if "contradiction" in found else "without"]
    return sum(weights[name] * value for name, value in found.items())


def _in_common(old: Cues, new: Cues) -> frozenset[str]:
    """A Chinese word often comes back shortened: 抽烟 as 烟."""
    within = {term for term in new.terms if has_chinese(term) and any(term in longer for longer in old.terms)}
    return old.terms & new.terms | within


def _swaps(old: Cues, new: Cues) -> bool:
    """One word has taken another's place, as in "allergic to peanuts" and "allergic to walnuts"."""
    return len(old.terms - new.terms) == 1 and len(new.terms - old.terms) >= 1 and not _same_root(old, new)


def _same_root(old: Cues, new: Cues) -> bool:
    return any(a[:5] == b[:5] for a in old.terms - new.terms for b in new.terms - old.terms)
