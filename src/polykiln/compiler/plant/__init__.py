"""The far levels of a plant, and how like the first each is."""
