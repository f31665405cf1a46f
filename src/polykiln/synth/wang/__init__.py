"""Wang tiles with coloured corners: how a set is cut, and how a plane is laid with it."""
