"""Distances and pictures that say how far two models differ."""
