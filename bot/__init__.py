"""The Kith application: joins the platforms to memory, models and reminders."""

__version__ = "0.3.0"
