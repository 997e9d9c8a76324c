"""Takes a person's vote, from a button or from the words of an option."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from adapters.events import Press
from bot.core import Turn, say
from bot.core.services.people.directory import names_in
from bot.features.polls import formatting
from bot.features.polls.models import CastVote, PollRefused, Tally
from bot.features.polls.service import PollService
from memory.text.lookup import look_up


@dataclass(frozen=True)
class Vote:
    poll: str
    chosen: Collection[int]
    withdrawn: Collection[int] = ()


def typed_vote(turn: Turn, polls: Sequence[Tally], chosen: Sequence[str], withdrawn: Sequence[str] = ()) -> Vote | None:
    """Returns None unless exactly one poll has all these options."""
    found = []
    for tally in polls:
        labels = formatting.labels(turn, tally.poll)
        meant = [look_up(words, labels, lambda label: [label]).only for words in (*chosen, *withdrawn)]
        options = [labels.index(label) for label in meant if label]
        if meant and all(meant) and (tally.poll.slots or len(chosen) <= 1):
            found.append(Vote(tally.poll.id, options[: len(chosen)], options[len(chosen) :]))
    return found[0] if len(found) == 1 else None


@dataclass
class PollVoting:
    service: PollService

    async def press(self, turn: Turn, button: CastVote) -> None:
        """A second press on a time takes it back."""
        tally = await self.service.tally(button.poll)
        answer = tally.answer_of(turn.person) if tally and tally.poll.slots else None
        is_ticked, options = answer is not None and button.option in answer.choices, [button.option]
        await self.cast(turn, Vote(button.poll, [], options) if is_ticked else Vote(button.poll, options))

    async def command(self, turn: Turn, words: str) -> None:
        polls = await self.open_polls(turn)
        if words and (vote := typed_vote(turn, polls, [words]) or typed_vote(turn, polls, names_in(words))):
            return await turn.work.commit_and_finish(lambda: self.cast(turn, vote))
        say(turn, turn.t("polls.which_option" if polls else "polls.none_open"))
        for tally in polls:
            say(turn, formatting.ballot(turn, tally))
        return None

    async def open_polls(self, turn: Turn) -> list[Tally]:
        """Returns those in which the person can vote from here. Call it outside a transaction."""
        private = [] if turn.room else await self.service.asking(turn.person)
        by_id = {each.poll.id: each for each in (*await self.service.open_here(turn), *private)}
        return [tally for tally in by_id.values() if not tally.poll.takes_words]

    async def cast(self, turn: Turn, vote: Vote) -> None:
        """Call it in a transaction."""
        try:
            tally = await self.service.to_answer(turn, vote.poll)
        except PollRefused as refused:
            return say(turn, formatting.refusal(turn, refused))
        answer = await self.service.vote(turn, tally, vote.chosen, vote.withdrawn)
        if turn.room and not tally.poll.is_secret and isinstance(turn.event, Press):
            return None  # The tally shows it.
        # If the platform refuses a private message, the room is not told, since that would name a voter.
        told = replace(turn.in_private_chat(), redirected_from=None) if tally.poll.is_secret else turn
        return say(told, formatting.vote_noted(told, tally.poll, answer))
