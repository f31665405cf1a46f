"""`polykiln bake`: a high poly's maps on the artist's own low poly."""
