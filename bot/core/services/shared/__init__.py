"""Who may change what a room shares, and the journal of those changes.

A feature describes its thing as a `SharedThing`. Its service asks before each change, and records the change in the
same transaction. A private thing is recorded too, for /undo: `reverters.py` shows how.

    thing = SharedThing(kind="reminder", id=old.id, room=old.room, maker=old.person, title=old.text)
    proposal = ProposedChange("reword", RenameButton(id=old.id, text=text), words=text)
    if denial := await self.shared.check(turn, thing, proposal):
        return denial  # The caller says `formatting.denied(turn, denial)`, and commits as usual.
    await self.reminders.save(new)
    await self.shared.record(turn, ThingChange(thing, "reword", before=old, after=new, now=text))

The proposal's payload is that of any registered action. If a request is approved, or the person passes a change on to
a wider room, Kith runs that action in a job for the person who asked. The action checks again, and then passes.
A proposal that `is_partial` is joined with the turn's earlier ones for that thing, into one offer or one request.

For a change that nobody can ask for, `require` raises `NotAllowed`. So does `require_admin`, for an act that has no
thing. The chat, the model's tools, the web page and MCP each show that error's text, so a service need not catch it.

`Plugin.shared_things` offers a feature's things to /lock and /handover. Each `kind` is named under [things] in a
`wording.toml`.
"""
