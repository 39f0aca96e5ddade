"""Measuring and comparing pictures of lesions, and drawing made-up ones. No Qt, no records."""
