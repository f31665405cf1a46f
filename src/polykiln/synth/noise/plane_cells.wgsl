// The twin of plane_cells.py. It follows plane.wgsl.

struct PlaneCells {
    nearest: f32,
    edge: f32,
    own: f32,
    other: f32,
}

// `first` is the square before the point's own on both axes, within the period.
fn plane_cells(key: u32, first: vec2i, within: vec2f, period: vec2i, jitter: f32, needs_edge: bool) -> PlaneCells {
    var found = PlaneCells(9.0, 9.0, 0.0, 0.0);
    var near = vec2f(0.0);
    // The sites are hashed again for the edge, since keeping them would take 27 registers.
    for (var sweep = 0; sweep <= i32(needs_edge); sweep++) {
        var cell = first;
        for (var row = -0.5; row < 2.0; row += 1.0) {
            cell.x = first.x;
            for (var column = -0.5; column < 2.0; column += 1.0) {
                let shares = vec3f((vec3u(lattice_bits(key, cell)) >> vec3u(0u, 10u, 20u)) & vec3u(1023u)) / 1024.0;
                let away = vec2f(column, row) + jitter * (shares.xy - 0.5) - within;
                let value = shares.z + 0.5 / 1024.0;
                if sweep == 0 {
                    if dot(away, away) < found.nearest {
                        found.nearest = dot(away, away);
                        found.own = value;
                        near = away;
                    }
                } else {
                    let apart = away - near;
                    let edge = dot(near + 0.5 * apart, apart) * inverseSqrt(max(dot(apart, apart), NOISE_SAME_SITE));
                    if dot(apart, apart) > NOISE_SAME_SITE && edge < found.edge {
                        found.edge = edge;
                        found.other = value;
                    }
                }
                cell.x = select(cell.x + 1, 0, cell.x + 1 == period.x);
            }
            cell.y = select(cell.y + 1, 0, cell.y + 1 == period.y);
        }
    }
    found.nearest = sqrt(min(found.nearest, 1.0));
    return found;
}
