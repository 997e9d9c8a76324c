"""What a restore must know of the time since its backup. It is kept in files, in Kith's home and beside the backups."""
