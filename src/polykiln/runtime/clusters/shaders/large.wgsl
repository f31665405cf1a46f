// Draws the opaque triangles that compute has placed and found too large to scan.

var<storage, read> larges: array<Large>;

struct Varyings {
    @builtin(position) position: vec4f,
    @location(0) @interpolate(flat) identity: vec2u,
}

// Draws start far apart, so that what overflowed is not taken for the next draw's.
@vertex
fn place(@builtin(vertex_index) number: u32) -> Varyings {
    let own = number % DRAW_SPACING;
    if own >= 3u * LARGE_ROOM {
        return Varyings();
    }
    let large = &larges[LARGE_ROOM * (number / DRAW_SPACING) + own / 3u];
    return Varyings((*large).clip[own % 3u], vec2u((*large).record, (*large).triangle));
}

@fragment
fn visibility(varyings: Varyings) -> @location(0) vec4u {
    return halves_of(varyings.identity);
}
