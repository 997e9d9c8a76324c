"""What Prometheus can read. Labels name kinds of thing, never a person or a room."""

from prometheus_client import Counter, Gauge, Histogram

JOB_SECONDS = Histogram("kith_job_seconds", "Time spent on a job.", ["kind"])
JOB_LATENESS = Histogram("kith_job_lateness_seconds", "From when a job fell due to when it started.", ["pool"])
BACKLOG = Gauge("kith_backlog_jobs", "Jobs that are due and not yet started.", ["pool"])
EVENTS = Counter("kith_events", "Events received from a platform.", ["platform", "kind"])
SENDS = Counter("kith_sends", "Attempts to send a message, by outcome.", ["platform", "outcome"])
MODEL_TOKENS = Counter("kith_model_tokens", "Tokens sent to and written by models.", ["purpose"])
