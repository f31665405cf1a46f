"""Smoke, drawn."""
