// What the passes over the picture share. Each of their textures has two layers: a pixel's colour, and its distances.

// Not a uniform, since lavapipe crashes on a fourth.
var<storage, read> sight: CloudSight;
var nearness: texture_2d<u32>;

fn direction_through(pixel: vec2u) -> vec3f {
    return normalize(ray_through(vec2f(pixel) + 0.5));
}

// The distance to what is solid inside the shell, where the march must stop. Past what stands before the shell it goes on,
// so that clouds have a history when they come out from behind it.
fn reach_of(pixel: vec2u, span: vec2f) -> f32 {
    let samples = bitcast<vec4f>(textureLoad(nearness, pixel, 0));
    let farthest = min(min(samples.x, samples.y), min(samples.z, samples.w));
    let distance = length(ray_through(vec2f(pixel) + 0.5)) * frame.near / max(farthest, 1e-25);
    return select(FARTHEST_CLOUD, distance, distance > span.x && distance < span.y);
}

// The one of a square of four pixels that is marched in this frame.
fn marched_pixel(square: vec2u) -> vec2u {
    return min(2u * square + sight.corner, frame.size - 1u);
}
