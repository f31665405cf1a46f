"""The one tessellator: what becomes of a tile once a source, `models/` or terrain/meshing/, has chosen it."""
