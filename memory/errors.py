from datetime import timedelta


class ModelUnavailable(Exception):
    """The model cannot answer now. Nothing was lost: make the same call later."""


class LearningStuck(ModelUnavailable):
    """The model answers, but with nothing that can be used. The messages stay unread: call again after `wait`."""

    def __init__(self, wait: timedelta = timedelta(), *, failing_for: timedelta = timedelta()) -> None:
        super().__init__("the model's answers cannot be used, or it declines to read a message")
        self.wait = wait
        self.failing_for = failing_for  # This is the time since the first failure of the message that has just failed.


class NotFound(LookupError):
    """No such thing can be seen, or changed, from this scope."""


class NotPermitted(Exception):
    """The person can see the fact, but may not change it in `room`."""

    def __init__(self, room: str) -> None:
        super().__init__("The person may not change that fact.")
        self.room = room


class SecretRefused(ValueError):
    """The text holds a password, a key or a card number, which never become facts."""


class Contended(Exception):
    """Others kept changing the same person's facts. Nothing was lost: make the same call later."""
