"""Sky, drawn."""
