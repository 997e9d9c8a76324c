"""Words skills, and changes to them."""

from collections.abc import Mapping, Sequence

from bot.core import Choice, Question, Reply, UserContext
from bot.core.formatting import why_revised
from bot.features.skills.format import instructions_of, is_trial
from bot.features.skills.models import MOST_SKILLS, KeptSkill, SkillDecision
from bot.features.skills.unpacking import Package
from bot.infra.i18n import Markup, bullets, paragraphs, shortened
from memory.pages import Page, Revision

_SHOWN_CHARACTERS = 2500
_NAMED_FILES = 10


def overview(user: UserContext, skills: Sequence[Page]) -> Markup:
    return paragraphs(bullets([_line(user, page) for page in skills]) or user.t("skills.none"), user.t("skills.how"))


def in_full(
    user: UserContext, skill: Page, history: Sequence[Revision], authors: Mapping[str, str], trial: Page | None
) -> Question:
    versions = [
        _line(user, old.model_copy(update={"tally": skill.tally, "about": why_revised(user, old, authors)}))
        for old in history
    ]
    instructions = instructions_of(skill)
    is_cut = len(instructions) > _SHOWN_CHARACTERS or skill.version > len(versions)
    rest = user.t("skills.shown_in_part") if is_cut else None
    text = paragraphs(skill.about, instructions[:_SHOWN_CHARACTERS], bullets(versions), rest)
    return Question(text, choices=decisions(user, skill.title, trial.version) if trial else [])


def decisions(user: UserContext, name: str, version: int) -> list[Choice]:
    return [
        Choice(user.t(f"skills.keep_{which}"), SkillDecision(name=name, version=version, keep=which))
        for which in ("new", "old")
    ]


def kept(user: UserContext, skill: KeptSkill | None) -> Markup:
    if skill is None:
        return user.t("skills.full", limit=MOST_SKILLS)
    old = skill.replaced
    replaced = user.t("skills.replaced", name=old.title, version=old.version) if old else None
    return paragraphs(user.t("skills.added", name=skill.name), replaced)


def installed(user: UserContext, package: Package, skill: KeptSkill | None) -> Markup:
    named_files, more_files = package.left_out[:_NAMED_FILES], package.left_out[_NAMED_FILES:]
    return paragraphs(
        kept(user, skill),
        package.skill.description,
        user.t("skills.references", count=len(package.references)) if package.references else None,
        user.t("skills.left_out", files=", ".join(named_files)) if named_files else None,
        user.t("turn.more", count=len(more_files)) if more_files else None,
    )


def removed(user: UserContext, name: str) -> Reply:
    return Reply(user.t("skills.removed", name=name), undoable=True)


def rolled_back(user: UserContext, name: str, version: int | None) -> Markup:
    return user.t("skills.rolled_back", name=name, version=version) if version else user.t("wiki.no_version")


def trial_ended(user: UserContext, name: str, had_trial: bool, *, keep: bool) -> Markup:
    return user.t("skills.no_trial" if not had_trial else "skills.added" if keep else "skills.dropped", name=name)


def _line(user: UserContext, page: Page) -> Markup:
    about = shortened(page.about, 120)
    if is_trial(page):
        return user.t("skills.trial_line", name=page.title, about=about)
    counts = {what: page.tally.get(f"{page.version}/{what}", 0) for what in ("uses", "failed", "liked", "corrected")}
    return user.t("skills.line", name=page.title, version=page.version, about=about, **counts)
