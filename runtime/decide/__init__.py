"""From the passes' scores to a status and its reasons."""
