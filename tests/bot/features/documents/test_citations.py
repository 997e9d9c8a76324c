"""Kith adds a citation only to a reply that rests on the passage."""

import pytest

LETTER = (
    "Dear parents, the school trip to the zoo is on Friday at 15:00. It costs 12 euros. Der Bus fährt am Rathaus ab."
)


@pytest.mark.parametrize(
    ("question", "reply", "is_cited"),
    [
        ("Is the dentist on the day of the school trip?", "The dentist is on Tuesday at 15:00.", False),
        ("School trip aside, when is the dentist?", "The dentist is on Friday at 15:00.", False),
        ("What does the school trip cost?", "It costs 12 euros.", True),
        ("Wo fährt der Bus zum Zoo ab?", "Der Bus fährt um 15:00 am Rathaus ab.", True),
    ],
)
async def test_a_shared_day_or_time_is_no_reason_to_cite(talk, model, tmp_path, question, reply, is_cited):
    (letter := tmp_path / "letter.txt").write_text(LETTER, encoding="utf-8")
    await talk(file=letter)
    model.chat = [reply]
    answer = await talk(question)
    assert "Rathaus" in model.asked()[-1].text
    assert ("Source: letter.txt" in answer.text) is is_cited
