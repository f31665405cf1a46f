"""Distance fields as models: `NAME.sdf.toml`, or the same tables from Python."""
