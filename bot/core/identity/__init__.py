"""The stored people, with their accounts and rooms."""
