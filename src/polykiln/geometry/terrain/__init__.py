"""The surface of a terrain: its heights, roads, craters and caves."""
