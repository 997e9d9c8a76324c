"""Events. Each is a `CalendarEvent` on a versioned fact, so it is seen, recalled, followed and erased as facts are."""
