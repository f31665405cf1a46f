"""Generated heights, ground materials, and the rules that place them."""
