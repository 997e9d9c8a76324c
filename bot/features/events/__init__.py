"""Adding, moving and cancelling events: by command, by tool, and from talk."""
