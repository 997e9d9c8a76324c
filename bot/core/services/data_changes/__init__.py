"""Erasures and account links. Each runs as a job that can be resumed, while all that could read its data waits."""
