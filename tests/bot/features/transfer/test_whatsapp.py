"""WhatsApp exports as the phones of any locale write them."""

import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from babel import Locale
from babel.dates import format_date, format_time
from babel.localedata import locale_identifiers
from icu4py.messageformat import MessageFormat

from bot.features.transfer.readers.bundle import Bundle
from bot.features.transfer.readers.records import ImportFault, UnknownFormat
from tests.bot.features.transfer.test_histories import zipped

EITHER_ORDER = "03/02/2026, 09:14 - Ana: the boiler was serviced\n04/02/2026, 09:15 - Bo: good\n"
LATER = datetime(2052, 1, 1, tzinfo=UTC)


def bundle(text, name="_chat.txt", encoding="utf-8"):
    return Bundle.of_upload(name, text.encode(encoding), 10**8)


def said(text, regions=("GB",), **file):
    found = bundle(text, **file)
    items = found.with_dates_settled(found.date_doubts(regions, LATER)).read(ZoneInfo("UTC"))
    return [
        each.cause if isinstance(each, ImportFault) else f"{each.at:%F %R} {each.speaker.name}: {each.text}"
        for each in items
    ]


@pytest.mark.parametrize(
    "lines",
    [
        ("13/02/2027, 21:05 - ", "14/02/2027, 00:10 - "),
        ("2/13/27, 9:05\u202fPM - ", "2/14/27, 12:10\u202fAM - "),
        ("[2/13/27, 9:05:00\u2009PM] ~\u202f", "[2/14/27, 12:10:00\u2009AM] "),
        ("13.02.27, 9:05 abends - ", "14.02.27, 12:10 nachts - "),
        ("13.02.27, 9:05 nachm. - ", "14.02.27, 12:10 vorm. - "),
        ("13/2/27, 9:05 p.\xa0m. - ", "14/2/27, 12:10 a.\xa0m. - "),
        ("13/2/27 9:05 de la noche - ", "14/2/27 12:10 de la madrugada - "),
        ("[2027/2/13 晚上9:05:00] ", "[2027/2/14 凌晨12:10:00] "),
        ("2027年2月13日下午9:05 - ", "2027年2月14日上午12:10 - "),
        ("2027. 2. 13. 오후 9:05 - ", "2027. 2. 14. 오전 12:10 - "),
        ("[R9/02/13 午後9:05:00] ", "[R9/02/14 午前0:10:00] "),
        ("13.2.2027 klo 21.05 - ", "14.2.2027 klo 0.10 - "),
        ("13.02.27 г., 21:05 ч. - ", "14.02.27 г., 0:10 ч. - "),
        ("[2027-02-13 21 h 05 min 00 s] ", "[2027-02-14 00 h 10 min 00 s] "),
        ("21:05, 13/02/2027 - ", "00:10, 14/02/2027 - "),
        ("[13/2/70 BE 21:05:00] ", "[14/2/70 BE 00:10:00] "),
        ("13/2/2570 21:05 น. - ", "14/2/2570 00:10 น. - "),
        ("\u200f۱۴۰۵/۱۱/۲۴،\u200f ۲۱:۰۵ - \u200f", "\u200f۱۴۰۵/۱۱/۲۵،\u200f ۰:۱۰ - \u200f"),
        ("[٦\u200f/٩\u200f/١٤٤٨ هـ، ٩:٠٥:٠٠ م] ", "[٧\u200f/٩\u200f/١٤٤٨ هـ، ١٢:١٠:٠٠ ص] "),
    ],
)
def test_stamps_of_each_shape(lines):
    text = f"{lines[0]}Bo: one\r\n{lines[1]}Bo: two"
    for encoding in ("utf-8-sig", "utf-16"):
        assert said(text, encoding=encoding) == ["2027-02-13 21:05 Bo: one", "2027-02-14 00:10 Bo: two"]


def test_ordinary_exports(samples):
    found = {path.stem: said(path.read_text(encoding="utf-8")) for path in samples.glob("whatsapp-*.txt")}
    lines = ["-02-14 18:04 Ana: the spare key is with the neighbour", "-02-15 08:10 Tom: I will fetch it"]
    assert found == {
        "whatsapp-arabic": ["2027-02-14 21:05 ليلى: المفتاح عند الجار", "2027-02-15 08:10 عمر: سأمر عليه غدا"],
        "whatsapp-old-iphone": [f"2016{line}" for line in lines],
        "whatsapp-thin-space": [f"2027{line}" for line in lines],
    }


def stamps_of(name, chance):
    """Returns ways to write a moment in a locale: with ICU's own forms and digits, and with Babel's 12-hour clock."""
    style, locale = chance.choice(["short", "medium"]), Locale.parse(name)
    by_icu = MessageFormat(f"{{at,date,short}}, {{at,time,{style}}}", name)
    twelve_hours = locale.datetime_skeletons[chance.choice(["hm", "hms", "Bhm"])].pattern
    if not locale.day_period_rules or not {"a", "B"} & set(twelve_hours):  # Babel lacks the data.
        twelve_hours = "h:mm a"
    return [
        lambda at: by_icu.format({"at": at}),
        lambda at: f"{format_date(at, 'short', locale)} {format_time(at, twelve_hours, locale=locale)}",
    ]


def misread(name, chance):
    """Returns the first line of each export of a locale that is read wrongly."""
    start = datetime(chance.randint(2014, 2026), chance.randint(1, 12), 13)
    moments = sorted(start + timedelta(minutes=chance.randrange(60 * 24 * 400)) for _ in range(12))
    wrong = []
    for stamp in stamps_of(name, chance):
        layout = chance.choice(["{} - ", "[{}] ", "\u200f[{}] "])
        lines = [f"{layout.format(stamp(at))}Zoë: {number}" for number, at in enumerate(moments)]
        try:
            found = [getattr(each, "at", None) for each in bundle("\n".join(lines)).read(ZoneInfo("UTC"))]
        except UnknownFormat:
            found = []
        wrong += [] if found == [at.replace(tzinfo=UTC) for at in moments] else [(name, lines[0])]
    return wrong


def test_stamps_of_locales_chosen_at_random():
    chance = random.Random(2009)
    names = [*chance.sample(sorted(locale_identifiers()), 40), "th", "fa", "ar_EG", "my", "bn", "ne", "zh_Hant_TW"]
    assert [each for name in names for each in misread(name, chance)] == []


def test_whatsapps_own_lines_are_left_out_by_their_shape():
    android = """13.02.27, 09:00 - Nachrichten und Anrufe sind Ende-zu-Ende-verschlüsselt.
13.02.27, 09:01 - Bo hat den Betreff von „A“ zu „Re: Urlaub“ geändert
13.02.27, 09:02 - Bo "Bobby" O’Neil: <Medien ausgeschlossen>
\x1b[32m13.02.27, 09:03 - Bo "Bobby" O’Neil: IMG-20270213-WA0001.jpg (Datei angehängt)
der Schlüssel
13.02.27, 09:04 - Ana: Termine:

15.02.27 18:00 - Zahnarzt
16.02.27, 18:00 - Chor
[12.02.27, 10:00:00] Cy: pasted
13.02.27, 09:05 - Ana: 2 mg <abends> <Diese Nachricht wurde bearbeitet.>
13.02.27, 09:05 - Cy hat die Gruppe verlassen
31.02.27, 09:06 - Ana: never"""
    assert said(android) == [
        '2027-02-13 09:03 Bo "Bobby" O’Neil: der Schlüssel',
        "2027-02-13 09:04 Ana: Termine:\n\n15.02.27 18:00 - Zahnarzt\n16.02.27, 18:00 - Chor\n"
        "[12.02.27, 10:00:00] Cy: pasted",
        "2027-02-13 09:05 Ana: 2 mg <abends>",
        "31.02.27 is no date",
    ]
    iphone = """[13/02/2027 09:00:00] Famille: \u200eLes messages et les appels sont chiffrés de bout en bout.
\u200e[13/02/2027 09:01:00] Bo: \u200eimage absente
\u200e[13/02/2027 09:02:00] Bo: la clé \u200eimage absente
[13/02/2027 09:03:00] \u202a+33 6 12\u202c: \u200fשלום \u200e<Ce message a été modifié>"""
    assert said(iphone) == ["2027-02-13 09:02 Bo: la clé", "2027-02-13 09:03 +33 6 12: \u200fשלום"]
    assert said("13/2/27, 9:05 PM - Bo: one\n14/2/27, 9:05 xq - Bo: two")[1] == "I don't know what time of day “xq” is"


@pytest.mark.parametrize(
    ("dates", "regions", "assumed"),
    [
        (["03/02/2027", "04/02/2027"], ["GB"], "dMy"),
        (["3/2/27", "4/2/27"], ["US"], "Mdy"),
        (["03/02/2027"], ["US", "GB"], None),
        (["03/02/2027"], ["CN"], None),
        (["03/02/2027"], [], None),
        (["03.02.2027"], ["US"], None),
        (["14/02/27", "15/02/27"], ["US"], "dMy"),
        (["14/02/26", "14/02/27"], ["GB"], None),
        (["27. 2. 14.", "27. 2. 15."], ["KR"], "yMd"),
        (["05/01/2027", "03/02/2027"], ["US"], "certain"),
        (["14/02/27", "20/01/27", "21/02/27"], ["GB"], "dMy"),
        (["02/02/2027"], [], "certain"),
    ],
)
def test_dates_that_fit_several_orders_follow_the_region_or_are_asked_about(dates, regions, assumed):
    doubts = bundle("\n".join(f"{date} 09:00 - Bo: hi" for date in dates)).date_doubts(regions, LATER)
    assert (doubts[0].assumed if doubts else "certain") == assumed


@pytest.mark.parametrize(
    ("dates", "now", "assumed"),
    [
        (["03/02/27", "04/02/27"], "2027-03-01T20:00", "dMy"),
        (["03/02/27"], "2027-03-01T03:00", "dMy"),
        (["03/02/27"], "2027-03-01T20:00", None),
        (["03/02/27"], "2027-03-02T08:00", "Mdy"),
    ],
)
def test_an_order_that_puts_messages_in_the_future_does_not_fit(dates, now, assumed):
    now = datetime.fromisoformat(now).replace(tzinfo=ZoneInfo("America/New_York"))
    [doubt] = bundle("\n".join(f"{date}, 9:15 pm - Amma: key" for date in dates)).date_doubts(["US"], now)
    assert doubt.assumed == assumed


async def test_a_chat_of_last_month_is_not_read_into_the_next(offline, tmp_path):
    await offline("/timezone New York")
    (file := tmp_path / "WhatsApp Chat with Bo.txt").write_text(EITHER_ORDER.replace("2026", "2027"))
    assert "I read 03/02/2027 as Wed, 3 Feb 2027" in (await offline(file=file)).text
    assert "3 Feb 2027" in (await offline("/recall boiler")).text


async def test_the_order_of_dates_is_stated_or_asked(offline, tmp_path):
    (file := tmp_path / "Discussion WhatsApp avec Bo.zip").write_bytes(zipped({"_chat.txt": EITHER_ORDER}))
    assert "I read 03/02/2026 as Tue, 3 Feb 2026" in (await offline(file=file)).text
    await offline("/timezone Tokyo", "bo")
    (file := tmp_path / "AnaとのWhatsAppチャット.zip").write_bytes(zipped({"Anaとのチャット.txt": EITHER_ORDER}))
    assert (await offline(file=file, user="bo")).buttons == ["Bo", "Ana", "None of these"]
    assert (await offline.press("Bo", "bo")).buttons == ["Tue, 3 Feb 2026", "Mon, 2 Mar 2026"]
    await offline.press("Mon, 2 Mar 2026", "bo")
    assert "Ana, 2 Mar 2026" in (await offline("/recall boiler", "bo")).text


async def test_a_log_or_a_diary_stays_a_document(offline, tmp_path):
    (log := tmp_path / "pump.txt").write_text("[2027-02-14 18:04:11] INFO: started\n[2027-02-14 18:04:12] WARN: dry")
    assert "Which speaker" not in (await offline(file=log)).text
    (diary := tmp_path / "diary.txt").write_text("14/02/2027 08:00 - Blutdruck: 130/85\n14/02/2027 20:00 - Puls: 71")
    await offline(file=diary)
    await offline.press("Not a chat: keep it as a document")
    documents = (await offline("/documents")).text
    assert "pump" in documents and "diary" in documents
    assert "Which speaker" in (await offline("/import", file=log)).text
