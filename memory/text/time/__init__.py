"""The grammar of times in English and Chinese, shared by memory's periods and the bot's reminders.

`normalization` gives a text one spelling, `rules` scans it with the rules in `english` and `chinese`, and each match
yields `Parts`. `phrases` and `merge` combine neighbouring matches. The caller resolves `Parts` against the calendar.
"""
