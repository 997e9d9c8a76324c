"""Tells the lines of a web page that change at every visit: its marked adverts, its timestamps and its counters."""

import re

from memory.text.time.normalization import DAY_NAMES, MONTH_NAMES

# Only a label counts, since "Sponsored walk on 3 May" is news.
_ADVERT = re.compile(
    r"\W*(?:ad|advert|advertisement|sponsored|promoted|广告|推广|赞助)(?:\s*[:：|\]】]|\s+[-–—]\s|\W*$)", re.IGNORECASE
)
# Only a line that is nothing but a stamp: "Updated: delivery is on 3 May" is news.
_STAMP = re.compile(
    r"\b(?:last |page |this page was |was )*(?:updated|generated|modified|refreshed|rendered|retrieved|checked|as of"
    r"|current time|server time|time now|today is|visitors?|views?|viewing|online|copyright|ago|just now)\b"
    r"|©|更新|生成于|当前时间|访问量?|浏览量?|阅读量?|分钟前|小时前|\d\d:\d\d:\d\d",
    re.IGNORECASE,
)
_FILLER = re.compile(
    rf"\b(?:{'|'.join(f'{name}|{name[:3]}' for name in (*MONTH_NAMES, *DAY_NAMES))}|(?:second|minute|hour|day)s?)\b"
    r"|\b(?:on|at|in|by|of|am|pm|ms|utc|gmt|t|z|st|nd|rd|th|now|today|people|users|you|are|number|page|this)\b"
    r"|[\s.,:;/|()#!+·–—，。：（）-]|[年月日时间分秒于最后次]",
    re.IGNORECASE,
)


def is_noise(sentence: str) -> bool:
    if _ADVERT.match(sentence):
        return True
    rest = re.sub(r"\d", " ", _STAMP.sub(" ", sentence))
    return bool(_STAMP.search(sentence) and re.search(r"\d|just now", sentence)) and not _FILLER.sub("", rest)
