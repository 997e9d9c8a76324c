"""Turns a letter into a card of its dates, payments and things to return, which one press adds to the calendar."""
