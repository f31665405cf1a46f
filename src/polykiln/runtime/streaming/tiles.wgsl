// Samples a tiled image. Level 0 is the mip of one tile; finer ones count up from it, and coarser ones down.

var tile_atlas: texture_2d<f32>;
var tile_table: texture_2d<u32>;

const COARSEST_LEVEL = -log2(TILE_SIDE);

fn is_tiled(image: i32) -> bool {
    return image >= TILED;
}

fn holds_object_normals(image: i32) -> bool {
    return image >= (TILED | OBJECT_NORMALS);
}

fn finest_level(image: i32) -> i32 {
    return (image & (OBJECT_NORMALS - 1)) >> LEVEL_SHIFT;
}

fn tiled_side(image: i32) -> f32 {
    return TILE_SIDE * f32(1u << u32(finest_level(image)));
}

fn table_word(at: u32) -> u32 {
    return textureLoad(tile_table, vec2u(at % TABLE_WIDTH, at / TABLE_WIDTH), 0).x;
}

// The level whose texels suit the footprint, were there every one.
fn level_for(spot: Spot) -> f32 {
    let lengths = vec2f(length(spot.across), length(spot.down));
    let width = max(min(lengths.x, lengths.y), max(lengths.x, lengths.y) / bitcast<f32>(table_word(1u)));
    return -log2(clamp(width, 1e-9, 1.0) * TILE_SIDE);
}

// In tiles. Just below a whole number, `fract` may round to 1.
fn place_in_level(uv: vec2f, level: i32) -> vec2f {
    return min(fract(uv), vec2f(0.99999994)) * f32(1u << u32(max(level, 0)));
}

fn tile_page(image: i32, uv: vec2f, level: i32) -> u32 {
    let first = u32(image & ((1 << LEVEL_SHIFT) - 1));
    let tile = vec2u(place_in_level(uv, level));
    let shift = u32(max(level, 0));
    return first + select(1u + (1u << (2u * shift)) / 3u + (tile.y << shift) + tile.x, 0u, level < 0);
}

fn tile_entry(image: i32, uv: vec2f, level: i32) -> u32 {
    return table_word(TABLE_HEADER + tile_page(image, uv, level));
}

fn sample_level(slot: Slot, spot: Spot, level: i32) -> vec4f {
    let side = TILE_SIDE * exp2(f32(level));
    let uv = select(clamp(spot.uv, vec2f(0.5 / side), vec2f(1.0 - 0.5 / side)), spot.uv, slot.wrap == vec2u(WRAP_REPEAT));
    let place = (tile_entry(slot.image, uv, level) >> 8u) - 1u;
    let size = textureDimensions(tile_atlas);
    let columns = size.x / SLOT_SIDE;
    var texel = vec2f(SLOT_SIDE * vec2u(place % columns, place / columns)) + TILE_BORDER;
    texel += fract(place_in_level(uv, level)) * min(side, TILE_SIDE);
    if level < -1 {
        // In the row beneath the largest of the small mips.
        texel += vec2f(-2.0 * side, 0.0) + TILE_SIDE / 2.0 + 2.0 * TILE_BORDER * vec2f(f32(-2 - level), 1.0);
    }
    // The sampler's taps along the footprint must stay within the border.
    let reach = min(side, (2.0 * TILE_BORDER - 1.0) / max(max(length(spot.across), length(spot.down)), 1e-9));
    let scale = 1.0 / vec2f(size);
    return textureSampleGrad(
        tile_atlas, texture_sampler, texel * scale, spot.across * reach * scale, spot.down * reach * scale
    );
}

// A tile is used only once its parent has faded in, so two levels are always enough.
fn sample_tiles(slot: Slot, spot: Spot) -> vec4f {
    let ideal = clamp(level_for(spot) - bitcast<f32>(table_word(0u)), COARSEST_LEVEL, f32(finest_level(slot.image)));
    var level = i32(ceil(ideal));
    var entry = tile_entry(slot.image, spot.uv, level);
    while entry == 0u && level > 0 {
        level--;
        entry = tile_entry(slot.image, spot.uv, level);
    }
    let share = max(f32(level) - ideal, f32(entry & 0xffu) / 255.0);
    let own = sample_level(slot, spot, level);
    if share == 0.0 {
        return own;
    }
    return mix(own, sample_level(slot, spot, level - 1), share);
}
