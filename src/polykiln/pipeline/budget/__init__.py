"""Byte budgets: how many triangles and texels, and at what quality, give the least measured error."""
