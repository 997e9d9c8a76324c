"""The web page, the webhooks and the probes. Only `serving` is imported before a server starts."""
