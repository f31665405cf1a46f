// Stands in for water.wgsl in a world that has no ocean.

fn water_at(pixel: vec2u) -> u32 {
    return 0u;
}

fn is_over_water(water: u32, sample: u32, nearness: f32) -> bool {
    return false;
}

fn parted_by_water(pixel: vec2u, water: u32, mean: vec4f, colors: ptr<function, array<vec4f, SAMPLES>>, afloat: ptr<function, array<vec4f, SAMPLES>>) -> vec4f {
    return mean;
}
