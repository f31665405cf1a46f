"""Plants that grow from a grammar: their stems, leaves and textures."""
