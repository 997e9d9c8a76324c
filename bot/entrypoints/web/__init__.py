"""The web page, the webhooks and the probes. Only `keys` and `signing_in` are imported before a server starts."""
