"""The one way to ask a person something: a stored question, answered once, by button or in words."""
