"""Infrastructure: settings, the database, jobs, language models, wording and telemetry. It knows no feature."""
