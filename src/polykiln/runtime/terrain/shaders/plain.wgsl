struct Grounded {
    look: Look,
    surface: Surface,
}

fn grounded(surface: Surface, record: Record) -> Grounded {
    return Grounded(Look(vec3f(0.2, 0.22, 0.12) * surface.color.r, 1.0, surface.normal, 0.0, vec3f(), 0.9, 1.0), surface);
}
