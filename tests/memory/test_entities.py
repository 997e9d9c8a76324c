from datetime import UTC, datetime

import pytest

from memory import Entity, Fact, KnownEntities
from memory.facts.repository import fact_listing


def person(name, role="", *aliases):
    return Entity(name=name, kind="person", role=role, aliases=aliases)


def known(*said, **fields):
    """Each is a speaker and what they mention, and becomes one fact."""
    now = datetime(2027, 1, 1, tzinfo=UTC)
    common = {"text": "…", "subject": "", "valid_from": now, "learned_at": now, **fields}
    return KnownEntities(
        fact_listing(Fact(id=str(n), version=str(n), person=who, entities=entities, **common), None)
        for n, (who, *entities) in enumerate(said)
    )


@pytest.mark.parametrize(
    ("one", "other", "count"),
    [
        ("Jürgen", "Juergen", 1),
        ("Jürgen", "jurgen", 1),
        ("Олег", "Oleg", 1),
        ("Katherine Diaz", "Katherine", 1),
        ("张伟", "章伟", 2),
        ("Anna", "Hanna", 2),
        ("Katherine Diaz", "Katherine Moss", 2),
    ],
)
def test_spelling_joins_two_names_only_where_it_leaves_no_choice(one, other, count):
    assert len(known(("ana", person(one)), ("bo", person(other))).all) == count


def test_a_first_name_that_two_people_have_is_neither_of_them():
    assert len(known(*(("ana", person(name)) for name in ("Kim Lee", "Kim Park", "Kim"))).all) == 3


def test_a_relation_is_each_speakers_own():
    family = known(("ana", person("Helga", "mother")), ("bo", person("Ingrid", "mother")), ("bo", person("", "mum")))

    assert [[each.name for each in family.named("my mum", who)] for who in ("ana", "bo", "cy")] == [
        ["Helga"],
        ["Ingrid"],
        [],
    ]
    assert [each.facts for each in family.all] == [("0",), ("1", "2")]


def test_a_nickname_that_two_share_means_either_and_does_not_join_them():
    family = known(("ana", person("Helga", "", "Oma")), ("bo", person("Ingrid", "", "Oma")))

    assert [each.name for each in family.named("oma")] == ["Helga", "Ingrid"]


def test_a_place_is_not_the_person_of_its_name():
    assert len(known(("ana", person("Florence")), ("ana", Entity(name="Florence", kind="place"))).all) == 2


@pytest.mark.parametrize("fields", [{"untrusted": True}, {"claimed_in": ("club",)}, {"status": "retracted"}])
def test_outside_text_a_claim_and_an_undone_fact_give_nobody_a_name(fields):
    assert known(("mal", person("Mal", "", "Treasurer")), **fields).named("Treasurer") == []


def test_who_is_asked_about():
    def asked(*said):
        return [(new.name, old.name) for new, old in known(*said).lookalikes("1")]

    assert asked(("ana", person("Helga")), ("bo", person("Хельга"))) == [("Хельга", "Helga")]
    assert asked(("ana", person("Leo", "son")), ("bo", person("Leo", "brother"))) == [("Leo", "Leo")]
    assert asked(("ana", person("Sam", "brother")), ("ana", person("Sam", "colleague"))) == []
    assert asked(("ana", person("Tom")), ("bo", person("Tim"))) == []


@pytest.mark.parametrize(("name", "typed"), [("Олег", "Oleg"), ("Jürgen", "Juergen"), ("Oleg", "Олег")])
def test_a_name_is_found_by_a_spelling_that_no_fact_has(name, typed):
    assert [each.name for each in known(("ana", person(name))).named(typed)] == [name]


def test_a_nickname_is_not_the_first_name_of_someone_else():
    assert len(known(("ana", person("Robert Miller", "", "Bob")), ("bo", person("Bob Jones"))).all) == 2


def test_a_role_without_a_meaningful_word_is_not_every_name_without_one():
    assert known(("ana", person("Helga", "me"))).named("An", "ana") == []


def test_a_speaker_who_takes_the_name_of_another_does_not_become_them():
    now = datetime(2027, 1, 1, tzinfo=UTC)
    common = {"text": "…", "valid_from": now, "learned_at": now}
    facts = [
        Fact(id=name, version=name, person=name, speaker=name, entities=entities, **common)
        for name, entities in (("Mo", ()), ("Mal", (person("Mal", "", "Mo"),)))
    ]

    assert [each.speakers for each in KnownEntities(fact_listing(fact, None) for fact in facts).all] == [
        {"Mal"},
        {"Mo"},
    ]
