"""The project's one noise. docs/distance-fields.md defines it, and each `.wgsl` here is the twin of a module."""
