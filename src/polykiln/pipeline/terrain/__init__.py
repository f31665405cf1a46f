"""`polykiln terrain`."""
