"""Every command, button and tool that may change something journals its change, or has a reason not to."""

from dataclasses import replace

from bot.core import ChatCommand, Permission, Plugin
from bot.core.identity.repository import RoomRepository
from bot.core.registry import PluginRegistry

JOURNALLED = """
    /remember /edit /retract /dispute /pin /share memory.answer memory.dispute memory.retract memory.edit
    memory.retract_fact memory.replace memory.pin memory.share remember pin_share_or_dispute_fact correct_fact
    /who entities.link merge_or_split following.revise
    /remind /reminders reminder.zone reminder.what reminder.when reminder.time reminder.people reminder.event
    reminder.done reminder.snooze reminder.cancel reminder.refuse reminder.change reminder.reschedule reminder.claim
    reminder.give reminder.new_time reminder.cancel_all set_reminder change_reminder cancel_all_reminders picture.remind
    /care reminder.carers change_carers
    /event event.add event.edit event.choose change_event
    /list list.change list.remove list.tick list.tick_several change_list
    /plan letter.add change_plan
    /block reach.block block_person /secrets secret.decide /digest set_daily_digest
    /calendar calendar.share calendar.stop share_or_stop_calendar calendar.link calendar.settle write_to_calendar
    /todo /decisions /weekly team.commitment team.change team.save_commitment team.save_decision team.withdraw
    change_commitment change_decision schedule_late_report team.report team.record_meeting team.accept_all
    /poll /vote /meet /standup poll.vote poll.close poll.record poll.written poll.submit poll.blocked poll.decline
    standup.leave start_poll propose_meeting_times close_poll set_standup vote_or_answer_standup
    /quiet nudge.accept nudge.later nudge.never set_quiet_hours_or_suggestions
    /timezone /language /name /invite set_time_zone set_name set_language invite /budget set_daily_budget
    /listen listening.set_overheard listen_in_room /admin /ban /newcomers members.set_role set_member_role share_history
    set_room_offers
    /answers answers.decide answer_unasked accept_or_remove_answer
    /moderate /lock /unlock /handover moderation.lock moderation.hand_over moderate_room lock_or_unlock hand_over
    /voice set_voice_replies /save /documents document.browse document.replace document.separate save_link move_document
    import.document
    /watch watch.stop watch.document watch.update watch_page watch_document stop_watching
    /skills skill.decide draft_skill change_skill install_skill /persona persona.accept change_persona reset_persona
    /wiki /dream page.add_to_note page.open write_note remove_note revert_wiki_page tidy_memory
"""
# These are recorded as irreversible, so /undo names them.
IRREVERSIBLE = {
    "an erasure": "/forget /unshare memory.unshare memory.erase memory.erase_person document.remove erase_document",
    "a message that has been sent": "/tell /ask message.send message.written pass_on shared.answer",
    "an account link, or its end": "/link link.answer link_account",
    "signing out": "/web web_page",
    "the next dream does it again": "dream.undo",
    "an import": "/import import.speaker import.learn",
}
NOT_JOURNALLED = {
    "it is the undoing": "/undo undo",
    "it only shows or asks": """
        memory.preview_erasure message.answer moderation.audit document.diff nudge.edit nudge.revise /export export_data
        poll.start_answer
    """,
    "it changes only a card, which has a button to change it back": "letter.drop letter.document",
    "it takes back a reply of Kith's, or allows that again, and changes no source": "answers.withdraw answers.uphold",
    "it leaves a thing as it is": "dismiss following.keep watch.leave",
    "what it runs journals for itself": "shared.pass_on shared.several offers.accept task.decide task.answer",
    "it ends a task, whose changes are then the next to undo": "/stop",
    "it lets the person in, who has nothing older to undo": "/start",
}


def declared():
    return set(" ".join([JOURNALLED, *IRREVERSIBLE.values(), *NOT_JOURNALLED.values()]).split())


async def changing(talk):
    await talk("/help", room="family")
    user, [room] = await talk.context(), await talk.kith.get(RoomRepository).all()
    owner = replace(user, person=user.person.model_copy(update={"paired": True}))
    registry = talk.kith.get(PluginRegistry)
    tools = [*registry.tools_for(owner), *registry.tools_for(replace(owner, room=room))]
    return {
        *(f"/{name}" for name, command in registry.commands.items() if command.reads_with != ".*"),
        *registry.actions,
        *(tool.name for tool in tools if tool.permission in (Permission.CHANGE, Permission.ACT)),
    }


async def test_whatever_changes_something_is_journalled_or_has_a_reason(talk):
    """`bot/core/services/shared/reverters.py` says how to journal a change."""
    assert await changing(talk) == declared()

    async def run(turn, words):
        pass

    talk.kith.get(PluginRegistry).add(Plugin(commands=[ChatCommand("wipe", run)]))
    assert await changing(talk) - declared() == {"/wipe"}
