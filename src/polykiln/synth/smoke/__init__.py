"""Smoke, simulated."""
