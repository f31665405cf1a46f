"""Sky, simulated."""
