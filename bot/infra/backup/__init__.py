"""Backups: their file format, the folder of daily ones, and making those."""

from bot.infra.backup.archive import back_up, restore

__all__ = ["back_up", "restore"]
