// Keeps what lies before an ocean's surface apart from what lies behind it, so that the ocean can go between them.

// Only where a pixel shows water: its dry samples, and the layers over its wet ones. Alpha is premultiplied.
var before_water: texture_storage_2d<rgba16float, write>;

// The surface's nearness, with a bit for each wet sample in place of its last digits.
fn water_at(pixel: vec2u) -> u32 {
    return select(0u, layer_heads[1u + (frame.size.y + pixel.y) * frame.size.x + pixel.x], frame.mode == MODE_SHADED);
}

fn is_over_water(water: u32, sample: u32, nearness: f32) -> bool {
    return (water & (1u << sample)) != 0u && nearness > bitcast<f32>(water);
}

// Returns what lies behind the water, or the pixel's `mean` if it has none.
fn parted_by_water(pixel: vec2u, water: u32, mean: vec4f, colors: ptr<function, array<vec4f, SAMPLES>>, afloat: ptr<function, array<vec4f, SAMPLES>>) -> vec4f {
    if (water & ALL_SAMPLES) == 0u {
        return mean;
    }
    var before = vec4f();
    var behind = vec4f();
    for (var sample = 0u; sample < SAMPLES; sample++) {
        let color = tone_mapped((*colors)[sample].rgb);
        let layers = (*afloat)[sample];
        if (water & (1u << sample)) != 0u {
            before += vec4f(tone_mapped(layers.rgb / max(layers.a, 1e-6)), 1.0) * layers.a;
            behind += vec4f(color, 1.0);
        } else {
            before += vec4f(color, 1.0);
        }
    }
    textureStore(before_water, pixel, before / SAMPLES);
    return vec4f(behind.rgb / behind.a, mean.a);
}
