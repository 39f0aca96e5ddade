"""Keeping the model on a disk: SQLite, images, migrations, filing and backups."""
