"""Ocean, as users ask for it."""
