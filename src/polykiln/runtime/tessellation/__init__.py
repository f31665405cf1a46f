"""The compute tessellator. docs/tessellation.md explains its design."""
