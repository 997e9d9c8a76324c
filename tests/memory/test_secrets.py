from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory import redact
from memory.text.secrets import find_secrets, holds_secret, masked
from memory.text.secrets.naming import labels_of

CERTAIN = [
    ("my pw is Zebra991x", "Zebra991x"),
    ("WLAN-Kennwort: Sonnenblume2019!", "Sonnenblume2019!"),
    ("la contraseña del wifi es Girasol2019!", "Girasol2019!"),
    ("le mot de passe du wifi est soleil42, merci", "soleil42"),
    ("Das Routerpasswort lautet katze77.", "katze77"),
    ("пароль от вайфая: Солнце2019", "Солнце2019"),
    ("Wi-Fiのパスワードはsakura2020です", "sakura2020"),
    ("我的密码是abc123，别告诉别人", "abc123"),
    ("와이파이 비밀번호는 hanul0505입니다", "hanul0505"),
    ("my password is hunter2 and I am off to Rome", "hunter2"),
    ("the password for my iPhone15 is 492817", "492817"),
    ('wifi password: "correct horse"', "correct horse"),
    ('{"db_password": "swordfish"}', "swordfish"),
    ("I changed my password to Tr0ub4dor&3", "Tr0ub4dor&3"),
    ("my PIN is 4821", "4821"),
    ("cvv: 737", "737"),
    ("card 4111 1111 1111 1111 03/29", "4111 1111 1111 1111"),
    ("卡号是378282246310005", "378282246310005"),
    ("use sk-" + "a1" * 12, "sk-" + "a1" * 12),
    ("API_KEY=9f8e7d6c5b4a3210", "9f8e7d6c5b4a3210"),
    ("mongodb://kith:s3cret@db/kith", "s3cret"),
    ("my seed phrase is witch collapse practice feed", "witch collapse practice feed"),
    (key := "-----BEGIN RSA PRIVATE KEY-----\nMIIEow\n-----END RSA PRIVATE KEY-----", key),
]
DOUBTFUL = [
    ("wifi password is correct horse battery", "correct horse battery"),
    ("wifi password is correct horse battery and Mia is allergic to nuts", "correct horse battery"),
    ("The password for my bank account is sunshine.", "sunshine"),
    ("wifi password: salt and pepper", "salt and pepper"),
    ("the wifi password is the quick brown fox", "the quick brown fox"),
    ("Passwort: grüne Äpfel fliegen", "grüne Äpfel fliegen"),
    ("пароль: синяя лошадь", "синяя лошадь"),
    ("वाईफाई का पासवर्ड kamal2020 है", "kamal2020"),
    ("the password is still hunter22", "hunter22"),
    ("try Zebra991x.", "Zebra991x"),
    ("Mae'r cyfrinair yn Blodyn2019!", "Blodyn2019!"),
    ("ログインは「x7Kp9mQ2vL」で", "x7Kp9mQ2vL"),
    ("pin 4821", "4821"),
    ("the password to the shed is autumn leaves fall, ok?", "autumn leaves fall"),
    ("hunter22 is the printer password", "hunter22"),
    ("Wifi parool on Rukkilill91", "Rukkilill91"),
]
ORDINARY = [
    "The rolling pin is under the sink",
    "the safety pin is inside the blue tin",
    "my password is too short",
    "my password is wrong again",
    "the password is written on the fridge",
    "the password is case sensitive",
    "what password is best?",
    "my password manager is 1Password",
    "I forgot my password for the bank",
    "I last changed my password in 2019",
    "the password reset link is https://example.org/r/Ab3dE9fGh1",
    "Mein Passwort ist zu kurz",
    "mi contraseña es muy larga",
    "пароль слишком короткий",
    "パスワードは忘れました",
    "我的密码是什么？",
    "la clave es practicar",
    "connect pin 13 to ground",
    "the parcel number is 4417 2093 5561 0028",
    "order number: 4111 1111 1111 1111",
    "IBAN DE89 3704 0044 0532 0130 00",
    "pay to PL61 4111 1111 1111 1111 2874 1234 or AT61 4111 1111 1111 1111",
    "my phone is 490154203237518 or 356938035643809",
    "the barcode says 4006381333931",
    "SN C02XK1ABJG5H, order 112-4455667-8899001, booking Xk29Lm4pQ",
    "call +44 7700 900123",
    "I got an iPhone15! It beats my Pixel8Pro, Pixel10a, PlayStation5, Windows11 and Office365",
    "mail Ana.Lopez1985@example.org the file Report2024final.pdf from /home/Ana2019x",
    "sk-learn-is-a-great-library and hf_hub_download_with_retries",
    "the spare key is under the pot",
]


@pytest.mark.parametrize(("text", "value"), CERTAIN)
def test_a_plain_credential_is_replaced_even_where_nobody_can_be_asked(text, value):
    assert [each.value for each in find_secrets(text)] == [value]
    assert redact(text) == text.replace(value, "[secret]")
    assert redact(text, cleared=[value]) == text
    assert find_secrets(redact(text)) == []


@pytest.mark.parametrize(("text", "value"), DOUBTFUL)
def test_a_doubtful_value_is_only_asked_about(text, value):
    found = find_secrets(text)
    assert [each.value for each in found] == [value]
    assert redact(text) == text
    assert find_secrets(masked(text, found)) == []


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_words_and_numbers_are_left_alone(text):
    assert find_secrets(text) == []


@given(st.lists(st.sampled_from([text for text, _ in CERTAIN + DOUBTFUL] + ORDINARY) | st.text(), max_size=4))
def test_finds_are_in_order_and_are_parts_of_the_text(parts):
    text = " ".join(parts)
    found = find_secrets(text)
    assert [text[each.start : each.end] for each in found] == [each.value for each in found]
    assert all(each.value for each in found)
    assert all(first.end <= second.start for first, second in pairwise(found))


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        (
            "Hi all, the wifi password is Zebra991x and the Netflix password is: hunter22",
            ["wifi password", "Netflix password"],
        ),
        ("WLAN-Kennwort: Sonnenblume2019!", ["WLAN-Kennwort"]),
        ("家里的wifi密码是abc123", ["家里的wifi密码"]),
        ("Zebra991x is the garage login", ["garage login"]),
        ("Zebra991x", [""]),
    ],
)
def test_a_secret_is_named_by_the_words_beside_it(text, labels):
    assert labels_of(text, find_secrets(text)) == labels


def test_a_mark_keeps_only_a_bare_statement_from_being_a_fact():
    assert holds_secret("Das WLAN-Kennwort ist [secret]")
    assert not holds_secret("Is [secret] a good password?")
    assert not holds_secret("The wifi password is [secret] and Mia is allergic to nuts")
