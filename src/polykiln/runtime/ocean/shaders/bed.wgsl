// A terrain as the sea's bed.

const HAS_BED = true;

// The depth of still water, which is negative on land, and its rise along X and Z.
fn bed_at(place: vec2f) -> vec3f {
    let point = ground_point(vec3f(place.x, 0.0, place.y));
    let cell = ground_cell(point, 0u);
    let found = cell_height(cell);
    let edge = ground_position(clamp(point, vec2i(), ground.end), found.x);
    let rise = found.yz / (ground.step_size * f32(1u << (ground.cell_bits + cell.level)));
    return vec3f(sea.level - edge.y + SHELF_SLOPE * distance(place, edge.xz), -rise);
}
