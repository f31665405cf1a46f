var tile_atlas: texture_storage_2d<rgba8unorm, write>;

// Tiles are all of one size, so none is ever moved.
fn stored_word(address: u32, word: u32) -> u32 {
    return 0u;
}

fn store_word(address: u32, word: u32, value: u32) {
    let slot = address / (SLOT_SIDE * SLOT_SIDE);
    let columns = textureDimensions(tile_atlas).x / SLOT_SIDE;
    let texel = SLOT_SIDE * vec2u(slot % columns, slot / columns) + vec2u(word % SLOT_SIDE, word / SLOT_SIDE);
    textureStore(tile_atlas, texel, unpack4x8unorm(value));
}
