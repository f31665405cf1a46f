"""Clouds, drawn."""
