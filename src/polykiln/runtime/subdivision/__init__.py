"""Cages, drawn as their limit surfaces."""
