"""Particles, simulated."""
