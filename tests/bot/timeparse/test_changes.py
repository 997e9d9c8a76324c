from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from bot.timeparse import (
    AgendaQuery,
    Cancel,
    Done,
    Move,
    Rename,
    Schedule,
    Skip,
    Snooze,
    describe_moment,
    describe_repeat,
    find_zone,
    move_schedule,
    read_change,
    read_period,
    read_when,
)

NOW = datetime(2027, 3, 10, 14, 20, tzinfo=ZoneInfo("Europe/London"))


@pytest.mark.parametrize(
    ("text", "change"),
    [
        ("actually, make that 5", Move(words="5")),
        ("make it 5pm instead", Move(words="5pm")),
        ("move the dentist one to Friday", Move(which="dentist", words="Friday")),
        ("change my reminder to call mum to 6pm", Move(which="call mum", words="6pm", explicit=True)),
        ("push it back an hour", Move(words="an hour later")),
        ("move it 10 minutes earlier", Move(words="10 minutes earlier")),
        ("改到五点", Move(words="五点")),
        ("把开会的提醒改成明天下午", Move(which="开会", words="明天下午", explicit=True)),
        ("推迟半小时", Move(words="半小时 later")),
        ("rename X to 浇花", Rename(which="X", what="浇花")),
        ("rename 吃药 to “big pills”", Rename(which="吃药", what="big pills")),
        ("move 吃药 to today at 22:00", Move(which="吃药", words="today at 22:00")),
        ("push лекарство back an hour", Move(which="лекарство", words="an hour later")),
        ("skip 吃药 tomorrow", Skip(which="吃药", words="tomorrow")),
        ("snooze 吃药", Snooze(which="吃药", explicit=True)),
        ("mark 吃药 as done", Done(which="吃药")),
        ("please cancel 吃药 thanks", Cancel(which="吃药")),
        ("remove 牛奶 from the list", None),
        ("skip next week", Skip(words="next week")),
        ("skip the next one", Skip()),
        ("skip the gym reminder tomorrow", Skip(which="gym", words="tomorrow", explicit=True)),
        ("pause the gym one until Friday", Skip(which="gym", words="until Friday")),
        ("No standup on Friday", Skip(which="standup", words="on Friday")),
        ("there's no football next week.", Skip(which="football", words="next week")),
        ("No standup on Friday?", None),
        ("no thanks", None),
        ("snooze that till tomorrow evening", Snooze(until=read_when("tomorrow evening", NOW), explicit=True)),
        (
            "rename the bins reminder to 'Bins and recycling'",
            Rename(which="bins", what="Bins and recycling", explicit=True),
        ),
        ("把吃药的提醒改名为吃维生素", Rename(which="吃药", what="吃维生素", explicit=True)),
        ("下周跳过", Skip(words="下周")),
        ("cancel the dentist one", Cancel(which="dentist")),
        ("Cancel that.", Cancel()),
        ("please delete all my reminders", Cancel(everything=True, explicit=True)),
        ("stop reminding me about the bins", Cancel(which="bins", explicit=True)),
        ("取消吃药的提醒", Cancel(which="吃药", explicit=True)),
        ("snooze", Snooze(explicit=True)),
        ("snooze for 10 minutes", Snooze(until=read_when("in 10 minutes", NOW), explicit=True)),
        ("snooze it until tomorrow", Snooze(until=read_when("tomorrow", NOW), explicit=True)),
        ("remind me again in an hour", Snooze(until=read_when("in an hour", NOW), explicit=True)),
        ("十分钟后再提醒我", Snooze(until=read_when("in 10 minutes", NOW), explicit=True)),
        ("done!", Done()),
        ("mark the rent one as done", Done(which="rent")),
        ("做完了", Done()),
        ("what are my reminders?", AgendaQuery(explicit=True)),
        ("do I have any reminders for tomorrow?", AgendaQuery(words="for tomorrow", explicit=True)),
        ("我有哪些提醒？", AgendaQuery(explicit=True)),
        ("remind me again at 5 to call mum", None),
        ("remind me to cancel the gym", None),
        ("reminder to call mum at 5", None),
        ("make a reminder for 5", None),
        ("make me a sandwich", None),
        ("I moved to Porto", None),
        ("提醒我取消订单", None),
        ("明天提醒我把订单取消", None),
    ],
)
def test_change(text, change):
    assert read_change(text, NOW) == change


@pytest.mark.parametrize(
    ("before", "words", "after"),
    [
        ("tomorrow at 4pm", "5", "Thu 11 17:00"),
        ("tomorrow at 7pm", "8", "Thu 11 20:00"),
        ("tomorrow at 4pm", "Friday", "Fri 12 16:00"),
        ("tomorrow at 4pm", "next week", "Thu 18 16:00"),
        ("tomorrow at 4pm", "an hour later", "Thu 11 17:00"),
        ("tomorrow at 4pm", "in 10 minutes", "Wed 10 14:30"),
        ("tomorrow at 4pm", "every Monday", "Mon 15 16:00, Mon 22 16:00"),
        ("every other Friday at 4pm", "5", "Fri 12 17:00, Fri 26 17:00"),
        ("every Friday at 4pm", "Monday", "Mon 15 16:00, Mon 22 16:00"),
        ("every day at 9 until Thursday", "10", "Thu 11 10:00"),
        ("every day at 9", "tomorrow", None),
        ("today at 4pm", "1pm", None),
        ("at 3 and 5", "8pm", None),
        ("every day at 4pm until today", "1pm", None),
    ],
)
def test_moving_keeps_what_was_not_named(before, words, after):
    when = move_schedule(read_when(before, NOW), words, NOW)
    assert (
        ", ".join(f"{m:%a %d %H:%M}" for m in when.upcoming(NOW, 2)) if isinstance(when, Schedule) else None
    ) == after


@pytest.mark.parametrize(
    ("words", "days"),
    [
        ("next week", (15, 22)),
        ("tomorrow", (11, 12)),
        ("this weekend", (13, 15)),
        ("until Friday", (10, 13)),
        ("下周", (15, 22)),
    ],
)
def test_period(words, days):
    assert tuple(edge.day for edge in read_period(words, NOW)) == days


@pytest.mark.parametrize(
    ("words", "zone"),
    [
        ("europe/lisbon", "Europe/Lisbon"),
        ("America/Los_Angeles", "America/Los_Angeles"),
        ("I'm in Lisbon", "Europe/Lisbon"),
        ("São Paulo, Brazil", "America/Sao_Paulo"),
        ("Paris, Texas", "America/Chicago"),
        ("new york time", "America/New_York"),
        ("Japan", "Asia/Tokyo"),
        ("India", "Asia/Kolkata"),
        ("PST", "America/Los_Angeles"),
        ("UTC", "UTC"),
        ("UTC+8", "Etc/GMT-8"),
        ("GMT+5:30", "Asia/Kolkata"),
        ("Amsterdma", "Europe/Amsterdam"),
        ("我在成都", "Asia/Shanghai"),
        ("USA", None),
        ("my sister loves Paris", None),
        ("我妹妹喜欢巴黎", None),
        ("../../etc/passwd", None),
    ],
)
def test_zone(words, zone):
    assert find_zone(words) == zone


def test_moment_is_spelled_out():
    assert describe_moment(NOW, "en") == "Wednesday 10 March 2027, 14:20 (London time)"
    assert describe_moment(NOW, "zh") == "2027年3月10日 星期三 14:20（伦敦时间）"


@pytest.mark.parametrize(
    ("words", "english", "chinese"),
    [
        ("every day at 8am and 8pm", "every day at 08:00 and 20:00", "每天 08:00和20:00"),
        ("every weekday", "every weekday at 09:00", "每周一至周五 09:00"),
        (
            "every other Friday until June 1",
            "every 2 weeks on Friday at 09:00, until 1 June 2027",
            "每2周的周五 09:00，直到2027年6月1日",
        ),
        ("last Friday of every month", "every month on the last Friday at 09:00", "每个月的最后一个周五 09:00"),
        ("the 30th of every month", "every month on the 30th at 09:00", "每个月的30日 09:00"),
        ("every 2 hours", "every 2 hours", "每2小时"),
        ("tomorrow", "", ""),
    ],
)
def test_repeat_is_said_back(words, english, chinese):
    schedule = read_when(words, NOW)
    assert (describe_repeat(schedule, "en"), describe_repeat(schedule, "zh")) == (english, chinese)


@pytest.mark.parametrize(
    ("minutes", "english", "chinese"),
    [
        (60, "1 hour before", "之前1小时"),
        (150, "150 minutes before", "之前150分钟"),
        (-2880, "2 days after", "之后2天"),
    ],
)
def test_a_repeat_that_hangs_on_an_event_says_whose_time_it_names(minutes, english, chinese):
    schedule = read_when("every Monday at 16:30", NOW).model_copy(update={"lead_seconds": 60 * minutes})
    assert describe_repeat(schedule, "en") == f"{english} the event, which is every Monday at 16:30"
    assert describe_repeat(schedule, "zh") == f"在日程{chinese}，日程是每周一 16:30"
