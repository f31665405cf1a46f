// Ptex layers of displacement, which share the buffer of the others.

fn ptex_word(at: u32) -> u32 {
    return texels[at];
}

fn ptex_texel(level: PtexLevel, number: u32) -> vec4f {
    let at = 2u * level.texels_at + level.channels * number;
    if level.channels == 1u {
        return vec4f(short_at(at));
    }
    return vec4f(short_at(at), short_at(at + 1u), short_at(at + 2u), 0.0);
}

fn ptex_value(layer: Displacement, coordinates: vec2f) -> vec3f {
    let start = layer.first_texel / 2u;
    return ptex_filtered(ptex_level(start, 0u, layer.channels), ptex_face(start, coordinates), ptex_place(coordinates)).xyz;
}
