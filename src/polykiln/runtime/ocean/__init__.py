"""Ocean, drawn."""
