"""The steps of `generate`. Heights are in cells of the grid that holds them, so a slope is a plain difference."""
