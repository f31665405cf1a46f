"""Makes subdivision cages, and what is baked against their limit surfaces.

A cage here is a `PolyMesh` in the working frame, whose `group_ids` are the source's part ids.
"""
