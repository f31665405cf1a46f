"""Catmull-Clark subdivision, by OpenSubdiv's rules. docs/subdivision.md describes them.

`topology` analyses a cage, `step` refines it once, `limit` finds its limit surface, and `stencils` gives both as
matrices. `uvs` makes a cage of a UV set, and `uniform` refines a whole mesh.
"""
