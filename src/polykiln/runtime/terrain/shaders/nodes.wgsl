// The bounds of a square of the ground, and the error of drawing it as 16 cells a side.

struct GroundNode {
    low: f32,
    high: f32,
    error: f32,
}

// Wider than a block of the root tile.
const UNKNOWN_ERROR = 1e9;

fn ground_node(depth: u32, node: vec2u) -> GroundNode {
    let bits = GROUND_ROOT_BITS - depth;
    let corner = vec2i(node << vec2u(bits));
    let level = i32(bits) - 4 - i32(ground.cell_bits);
    if level > i32(ground.top_level) {
        return marked_node(GroundNode(ground_float(ground.first_bound), ground_float(ground.first_bound + 1u), UNKNOWN_ERROR), corner, bits);
    }
    let cell = ground_cell(corner, u32(max(level, 0)));
    let block = cell.place / GROUND_BLOCK_CELLS;
    let address = cell.page + 3u * (block.y * GROUND_TILE_BLOCKS + block.x);
    var found = GroundNode(ground_float(address), ground_float(address + 1u), ground_float(address + 2u));
    let halvings = u32(i32(cell.level) - level);
    if halvings > 0u {
        // Between samples the surface is a cubic, whose error falls with the square of the spacing.
        let bounds = bounds_within(cell, corner, bits, halvings, found.error);
        found = GroundNode(bounds.x, bounds.y, found.error / exp2(2.0 * f32(halvings)));
    }
    return marked_node(found, corner, bits);
}

// Of a square that is smaller than a block, whose bounds would put the camera within it long before it is.
fn bounds_within(cell: GroundCell, corner: vec2i, bits: u32, halvings: u32, error: f32) -> vec2f {
    if halvings > 4u {
        let side = exp2(4.0 - f32(halvings));
        let middle = cell_height(ground_cell(corner + (1 << (bits - 1u)), cell.level));
        let reach = (abs(middle.y) + abs(middle.z)) * side / 2.0 + 8.0 * error * side * side;
        return middle.x + vec2f(-reach, reach);
    }
    let count = (u32(GROUND_BLOCK_CELLS) >> halvings) + 1u;
    var bounds = vec2f(3e38, -3e38);
    for (var row = 1u; row <= count; row++) {
        for (var column = 1u; column <= count; column++) {
            let height = ground_float(cell.first + row * GROUND_TILE_SAMPLES + column);
            bounds = vec2f(min(bounds.x, height), max(bounds.y, height));
        }
    }
    return bounds + vec2f(-error, error);
}

// How deep marks go in a square, how sharply they bend, and the heights of its roads.
struct Disturbance {
    depth: f32,
    curvature: f32,
    low: f32,
    high: f32,
}

fn disturbance_in(table: StrokeTable, are_roads: bool, corner: vec2i, bits: u32) -> Disturbance {
    var found = Disturbance(0.0, 0.0, 1e30, -1e30);
    if table.count == 0u {
        return found;
    }
    if bits > table.bits {
        let key = square_key(corner, bits);
        let listed = bucket_in(table.squares, key);
        for (var at = listed.x; at < listed.y; at++) {
            let square = indices[at];
            if indices[square] == key {
                let row = bitcast<vec4f>(ground_row(square + 1u));
                found = Disturbance(max(found.depth, row.x), max(found.curvature, row.y), min(found.low, row.z), max(found.high, row.w));
            }
        }
        return found;
    }
    let half = (1 << bits) / 2;
    let listed = strokes_near(table, corner);
    for (var at = listed.x; at < listed.y; at++) {
        let near = nearest_on(indices[at], corner + half);
        if near.beyond < near.bank + length(f32(half) * ground.step_size) {
            let depth = select(abs(near.value), BANK_RISE * near.bank, are_roads);
            found.depth = max(found.depth, depth);
            found.curvature = max(found.curvature, STEP_ERROR * depth / (near.bank * near.bank));
            if are_roads {
                let ends = vec2f(ground_float(indices[at] + 4u), ground_float(indices[at] + 5u));
                found.low = min(found.low, min(ends.x, ends.y) - abs(ends.y - ends.x));
                found.high = max(found.high, max(ends.x, ends.y) + abs(ends.y - ends.x));
            }
        }
    }
    return found;
}

// Craters add up, and a square knows only the deepest.
const CRATERS_OVERLAPPING = 3.0;

fn marked_node(bare: GroundNode, corner: vec2i, bits: u32) -> GroundNode {
    let spacing = exp2(f32(bits) - 4.0) * max(ground.step_size.x, ground.step_size.y);
    let roads = disturbance_in(ground.roads, true, corner, bits);
    let craters = disturbance_in(ground.craters, false, corner, bits);
    let errors = min(vec2f(roads.depth, craters.depth), vec2f(roads.curvature, craters.curvature) * spacing * spacing);
    let dug = CRATERS_OVERLAPPING * craters.depth;
    return GroundNode(
        min(bare.low, roads.low) - dug,
        max(bare.high, roads.high) + CRATER_RIM_HEIGHT * dug,
        bare.error + errors.x + errors.y,
    );
}
