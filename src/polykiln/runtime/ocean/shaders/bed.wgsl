// A terrain as the sea's bed.

const HAS_BED = true;

// In metres.
const RIM_WIDTH = 60.0;

// The bed fades out under water towards the map's edge, which would otherwise show as a line.
fn bed_share(solid: vec3f, depth: f32) -> f32 {
    let margins = min(solid.xz - ground_position(vec2i(), 0.0).xz, ground_position(ground.end, 0.0).xz - solid.xz);
    let margin = min(margins.x, margins.y);
    return select(smoothstep(0.0, 1.0, margin / clamp(6.0 * depth, 0.1, RIM_WIDTH)), 1.0, margin < -1.0);
}

// The depth of still water, which is negative on land, and its rise along X and Z.
fn bed_at(place: vec2f) -> vec3f {
    let point = ground_point(vec3f(place.x, 0.0, place.y));
    let cell = ground_cell(point, 0u);
    let found = cell_height(cell);
    let edge = ground_position(clamp(point, vec2i(), ground.end), found.x);
    let rise = found.yz / (ground.step_size * f32(1u << (ground.cell_bits + cell.level)));
    return vec3f(sea.level - edge.y + SHELF_SLOPE * distance(place, edge.xz), -rise);
}
