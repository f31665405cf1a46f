"""The project's one noise. docs/distance-fields.md defines it closely enough to write it again in WGSL."""
