"""Compile high-poly sources into engine-ready assets."""
