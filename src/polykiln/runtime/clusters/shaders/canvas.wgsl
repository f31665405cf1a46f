// The depths that compute has rasterised: four for each pixel of the view, then one for each texel of each cascade.

fn canvas_index(pixel: vec2u, sample: u32) -> u32 {
    return SAMPLES * (pixel.y * frame.size.x + pixel.x) + sample;
}

fn shadow_index(cascade: u32, texel: vec2u) -> u32 {
    return SAMPLES * frame.size.x * frame.size.y + (cascade * SHADOW_SIDE + texel.y) * SHADOW_SIDE + texel.x;
}
