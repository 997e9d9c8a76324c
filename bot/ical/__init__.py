"""Events as iCalendar has them: read, written, expanded and edited. Its functions are pure."""
