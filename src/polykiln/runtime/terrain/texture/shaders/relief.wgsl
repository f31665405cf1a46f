// The part of the layers' heights that vertices take. Parallax takes the rest.

// In metres. Finer relief than this is left to the normals.
const FINEST_RELIEF = 0.02;
// Of a spacing, how far the relief usually strays from a straight line over it.
const RELIEF_RUGGEDNESS = 0.12;

fn tessellated_share(distance: f32) -> f32 {
    return 1.0 - smoothstep(0.5, 1.0, (distance + 1e-3) / max(paging.tessellated_reach, 1e-3));
}

fn relief_texel(distance: f32) -> f32 {
    return max(distance * paging.relief_slope, FINEST_RELIEF);
}

fn relief_depth(distance: f32) -> f32 {
    return depth_for(relief_texel(distance) / min(ground.step_size.x, ground.step_size.y));
}

fn ground_relief(point: vec2i, distance: f32) -> f32 {
    let share = tessellated_share(distance);
    if share == 0.0 {
        return 0.0;
    }
    return share * paged_relief(point, relief_depth(distance));
}

fn relief_error(distance: f32, spacing: f32) -> f32 {
    let lost = RELIEF_RUGGEDNESS * max(spacing - relief_texel(distance), 0.0);
    return tessellated_share(distance) * min(lost, paging.relief_range);
}
