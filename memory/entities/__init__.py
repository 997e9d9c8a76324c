"""People and things, each with one identity and several names.

Entities are worked out from the facts that a place may see. So a name that was given in private is not known in a
room, and erasing or undoing a fact takes back the names that it gave.
"""
