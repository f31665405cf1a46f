// Stands in for the shaders of terrain/texture/ in a world that has no terrain.

struct Grounded {
    look: Look,
    surface: Surface,
}

fn grounded(surface: Surface, record: Record) -> Grounded {
    return Grounded(Look(), surface);
}
