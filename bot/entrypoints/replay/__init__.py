"""`kith replay`: a scripted conversation, played through the real inbox, turns, jobs and outbox."""
