"""Sky, as users ask for it."""
