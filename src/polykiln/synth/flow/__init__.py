"""Endless loops from a clip of something that flows, after Bhat, Seitz, Hodgins and Khosla 2004.

Points and vectors are complex numbers, x + iy, in pixels: x runs right, y down, and pixels' centres are whole.
"""
