"""One view model for each screen: what it shows, and what the user can do there."""
