"""Carries out the erasures and account links that `DataChangeService` has queued."""
