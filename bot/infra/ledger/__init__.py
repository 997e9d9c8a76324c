"""The ledger tells a restore what happened after its backup. It is files in Kith's home and beside the backups."""
