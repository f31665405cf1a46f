"""A grid of texels on each face of a cage: its neighbours, its reductions, its filter and its atlas."""
