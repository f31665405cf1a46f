"""Skins, morph targets and clips, carried from one model to another."""
