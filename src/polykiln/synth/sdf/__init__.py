"""Distance fields: from a list of edits to a closed mesh. docs/distance-fields.md has the method."""
