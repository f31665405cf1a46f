"""Particles, drawn."""
