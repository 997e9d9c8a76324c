"""Holds back what looks like a credential, asks its sender, and keeps sealed values for their audience."""
