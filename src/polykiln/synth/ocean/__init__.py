"""Ocean, simulated."""
