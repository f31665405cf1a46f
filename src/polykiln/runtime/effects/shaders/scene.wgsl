// What an effect's passes know of the frame, beside its light.

var<uniform> frame: Frame;
var nearness: texture_2d<u32>;

// For each of the pixel's samples, `frame.near` over the depth of what is solid there. The background has 0.
fn nearness_of(pixel: vec2u) -> vec4f {
    return bitcast<vec4f>(textureLoad(nearness, pixel, 0));
}

// The sun's irradiance at a point in the air, under every shadow.
fn sunlight_in_air(position: vec3f) -> vec3f {
    let depth = (vec4f(position, 1.0) * frame.clip_from_world).w;
    return open_sunlight(position) * sunlight_over_hills(position) * unshadowed(position, vec3f(), depth, 1u);
}
