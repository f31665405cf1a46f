// What the passes over the picture share. Each of their textures has two layers: a pixel's colour, and its distances.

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

// Of a square of four pixels. The one whose turn is 0 is marched in every frame.
fn pixel_of(square: vec2u, turn: u32) -> vec2u {
    return min(2u * square + (sight.corner ^ vec2u(turn & 1u, turn >> 1u)), frame.size - 1u);
}

fn turn_of(pixel: vec2u) -> u32 {
    let corner = (pixel & vec2u(1u)) ^ sight.corner;
    return corner.x + 2u * corner.y;
}

// Where the last frame showed a point, in pixels. What was behind its camera is far outside.
fn in_last_frame(point: vec3f) -> vec2f {
    let clip = vec4f(point, 1.0) * sight.last_clip_from_world;
    return select(vec2f(-1e6), (clip.xy / clip.w * vec2f(0.5, -0.5) + 0.5) * vec2f(frame.size), clip.w > 0.0);
}

// Whether a pixel has no history, after a cut or at the edge that a turn brings into view. Then it is marched too.
fn is_new(pixel: vec2u, margin: f32) -> bool {
    let point = in_last_frame(direction_through(pixel));
    return sight.past == PAST_NONE || any(point < vec2f(margin)) || any(point > vec2f(frame.size) - margin);
}
