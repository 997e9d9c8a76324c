"""Following and linking calendars of the services that people have."""

import aiohttp
import pytest
from yarl import URL

from bot.features.calendars.dav import CalDavAccount
from bot.features.calendars.models import CalendarLogin
from bot.features.calendars.providers import may_get_password
from bot.infra.http import FetchFailed
from bot.infra.settings import Settings
from tests.bot.household.test_calendars import calendar
from tests.bot.household.test_linked_calendars import polled, reads_in_this_process  # noqa: F401
from tests.stand_ins.calendar_services import (
    FASTMAIL,
    GOOGLE,
    HOSTS,
    ICLOUD,
    OUTLOOK,
    PARTITION,
    PASSWORD,
    STRANGER,
    USER,
    CalendarServices,
)


@pytest.fixture
async def services(radicale, monkeypatch):
    """Every name resolves to loopback, so nothing reaches a real service."""
    resolve = aiohttp.ThreadedResolver.resolve
    monkeypatch.setattr(aiohttp.ThreadedResolver, "resolve", lambda self, _, *rest: resolve(self, "127.0.0.1", *rest))
    async with CalendarServices(radicale) as services:
        yield services


@pytest.fixture
async def talk(start, services):
    return await start(model="none", allowed_hosts=HOSTS)


async def test_an_account_is_found_from_each_address_that_its_service_gives(services):
    async def names(host, path="/", password=PASSWORD):
        login = CalendarLogin(url=services.url(host, path), user=USER, password=password)
        return sorted(each.name for each in await CalDavAccount(login, Settings(allowed_hosts=HOSTS)).calendars())

    icloud = [(ICLOUD, "/"), (PARTITION, "/"), (ICLOUD, "/1234/principal/"), (ICLOUD, "/1234/calendars/")]
    fastmail = [(FASTMAIL, path) for path in ("/", "/dav/", f"/dav/principals/user/{USER}/")]
    for address in icloud + fastmail:
        assert await names(*address) == ["family", "work"], address
    assert await names(FASTMAIL, f"/dav/calendars/user/{USER}/work/") == ["work"]
    for host in (ICLOUD, FASTMAIL):
        with pytest.raises(FetchFailed, match="401"):
            await names(host, password="usual")
    services.moves_to = STRANGER
    for path in ("/", "/1234/calendars/"):
        with pytest.raises(FetchFailed, match="another host"):
            await names(ICLOUD, path)
    assert STRANGER not in services.reached


@pytest.mark.parametrize(
    ("given", "other", "may"),
    [
        ("https://caldav.icloud.com", "https://p207-caldav.icloud.com.cn:443/1/", True),
        ("https://fastmail.com", "https://caldav.fastmail.com/dav/", True),
        ("https://caldav.icloud.com", "http://p42-caldav.icloud.com/", False),
        ("https://caldav.icloud.com", "https://p42-caldav.icloud.com.example.org/", False),
        ("https://caldav.example.org", "https://neighbour.example.org/", False),
    ],
)
def test_where_a_password_may_go(given, other, may):
    assert may_get_password(URL(given), URL(other)) == may


@pytest.mark.parametrize("host", [ICLOUD, FASTMAIL])
async def test_a_link_writes_and_reads_and_a_poll_fetches_only_what_changed(talk, services, radicale, host):
    services.has_version_tags = host == FASTMAIL
    await radicale.put("work/a.ics", calendar(("Review", "12T1000", "12T1100")))
    await radicale.put("family/b.ics", calendar(("Zahnärztin", "12T1200", "12T1300")))
    assert "Events to come: 2" in (await talk(f"/calendar {services.url(host)} {USER} {PASSWORD}", "Sarah")).text
    await talk("/calendar write", "Sarah")
    await talk.press("family", "Sarah")
    await talk("/event Saturday 9:00 Schwimmen", "Sarah")
    await talk("/event move Zahnärztin to 15:00", "Sarah")
    await polled(talk)
    assert radicale.events() == ["Schwimmen 13 09:00", "Zahnärztin 12 15:00"]

    services.sent_events.clear()
    await polled(talk)
    assert services.sent_events == []
    await radicale.put("work/a.ics", calendar(("Review", "12T1600", "12T1700")))
    assert "Review has moved" in (await polled(talk)).text
    assert services.sent_events == ["Review"]


async def test_one_forbidden_calendar_is_named_and_costs_no_other(talk, services, radicale):
    await radicale.put("work/a.ics", calendar(("Review", "12T1000", "12T1100")))
    await radicale.put("family/b.ics", calendar(("Piano", "12T1200", "12T1300")))
    services.forbidden = {"work"}
    following = (await talk(f"/calendar {services.url(ICLOUD)} {USER} {PASSWORD}", "Sarah")).text
    assert (
        "Events to come: 1" in following and "calendar work of caldav.icloud.com: the server answered 403" in following
    )
    assert (await polled(talk)).text == ""
    services.forbidden = set()
    await polled(talk)
    assert "cannot read" not in (await talk("/calendar", "Sarah")).text

    services.withheld = {"family"}
    await radicale.put("work/a.ics", calendar(("Review", "12T1600", "12T1700")))
    said = [(await polled(talk)).text for _ in range(5)]
    assert "Review has moved" in said[0] and "Piano" not in "".join(said)
    assert ["cannot read the calendar family" in text for text in said] == [False, False, False, True, False]
    agenda = (await talk("/agenda friday", "Sarah")).text
    assert "12:00–13:00: Piano" in agenda and "16:00–17:00: Review" in agenda


async def test_outlook_is_followed_without_needless_downloads_and_advice_fits_the_service(talk, services):
    services.published = calendar(("Budget", "12T1000", "12T1100"))
    services.validators = {"ETag": '"1"'}
    address = services.url(OUTLOOK, "/owa/calendar/a@example.org/b/reachcalendar.ics")
    assert "Events to come: 1" in (await talk(f"/calendar {address}", "Sarah")).text
    assert (await polled(talk)).text == "" and services.sent_events == ["Budget"]
    services.published = calendar(("Budget", "12T1500", "12T1600"))
    services.validators = {"Last-Modified": "Wed, 10 Mar 2027 10:00:00 GMT"}
    assert "Budget has moved" in (await polled(talk)).text
    await polled(talk)
    assert (
        services.sent_events == ["Budget"] * 2 and "15:00–16:00: Budget" in (await talk("/agenda friday", "Sarah")).text
    )
    await talk.wait("Sarah", days=1)  # The period has moved on.
    assert services.sent_events == ["Budget"] * 3

    for host, advice in [
        (GOOGLE, "Secret address in iCal format"),
        (OUTLOOK, "ICS link"),
        (FASTMAIL, "an app password"),
    ]:
        assert advice in (await talk(f"/calendar {services.url(host)} {USER} usual", "Sarah")).text
