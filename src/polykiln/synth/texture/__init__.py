"""Textures made of stacked noises. One program of words describes each, and the CPU and the GPU both run it."""
