"""What the records know, as plain values and pure rules: no database, no file and no Qt."""
