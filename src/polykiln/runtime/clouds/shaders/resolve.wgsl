// Fills in the pixels that were not marched, from where their clouds were in the last frame.
// Nothing is blended: a pixel is replaced every fourth frame, so four frames of one moment leave no trace of any other.

var fresh: texture_2d_array<f32>;
var history: texture_2d_array<f32>;
var resolved: texture_storage_2d_array<rgba16float, write>;

// Of two reaches that differ by more than this share, neither says anything of the other's clouds.
const LIKE_REACH = 0.1;
// How far history may lie outside the range of the fresh pixels round it, as a share of that range.
const SLACK = 0.75;

struct Neighbours {
    color: vec4f,
    distances: vec3f,
    least: vec4f,
    most: vec4f,
}

fn reach_gap(one: f32, other: f32) -> f32 {
    return abs(one - other) / max(min(one, other), 1e-6);
}

// The fresh pixels that end where this one does.
fn neighbours_of(pixel: vec2u, reach: f32) -> Neighbours {
    var found = Neighbours(vec4f(), vec3f(), vec4f(6e4), vec4f(-6e4));
    var weights = vec2f();
    for (var number = 0; number < 9; number++) {
        let square = vec2u(clamp(vec2i(pixel / 2u) + vec2i(number % 3, number / 3) - 1, vec2i(), vec2i(textureDimensions(fresh)) - 1));
        let color = textureLoad(fresh, square, 0, 0);
        let distances = textureLoad(fresh, square, 1, 0);
        let tent = max(2.0 - abs(vec2f(pixel_of(square, 0u)) - vec2f(pixel)), vec2f(0.01));
        let gap = reach_gap(distances.w, reach) / LIKE_REACH;
        let weight = tent.x * tent.y / (1.0 + min(gap * gap * gap, 1e8)) * vec2f(1.0, max(1.0 - color.a, 1e-12));
        found.color += weight.x * color;
        found.distances += weight.y * distances.xyz;
        weights += weight;
        if gap < 1.0 {
            found.least = min(found.least, color);
            found.most = max(found.most, color);
        }
    }
    found.color /= weights.x;
    found.distances /= weights.y;
    return found;
}

// Catmull-Rom, which keeps edges sharp, in nine bilinear taps.
fn sharply_from_history(point: vec2f) -> vec4f {
    let first = floor(point - 0.5) + 0.5;
    let t = point - first;
    let before = t * (t * (1.0 - 0.5 * t) - 0.5);
    let after = t * t * (0.5 * t - 0.5);
    let middle = 1.0 - before - after;
    let between = first + t * (0.5 + t * (2.0 - 1.5 * t)) / middle;
    let weights = mat3x2f(before, middle, after);
    let size = vec2f(frame.size);
    let taps = mat3x2f(max(first - 1.0, vec2f(0.5)) / size, clamp(between, vec2f(0.5), size - 0.5) / size, min(first + 2.0, size - 0.5) / size);
    return weights[0].y * history_row(taps, weights, taps[0].y) + weights[1].y * history_row(taps, weights, taps[1].y)
        + weights[2].y * history_row(taps, weights, taps[2].y);
}

fn history_row(taps: mat3x2f, weights: mat3x2f, v: f32) -> vec4f {
    return weights[0].x * textureSampleLevel(history, panorama_sampler, vec2f(taps[0].x, v), 0, 0.0)
        + weights[1].x * textureSampleLevel(history, panorama_sampler, vec2f(taps[1].x, v), 0, 0.0)
        + weights[2].x * textureSampleLevel(history, panorama_sampler, vec2f(taps[2].x, v), 0, 0.0);
}

fn store(pixel: vec2u, color: vec4f, distances: vec4f) {
    textureStore(resolved, pixel, 0, color);
    textureStore(resolved, pixel, 1, distances);
}

@compute @workgroup_size(8, 8)
fn resolve(@builtin(global_invocation_id) at: vec3u) {
    let pixel = at.xy;
    if any(pixel >= frame.size) {
        return;
    }
    let turn = turn_of(pixel);
    if turn == 0u || is_new(pixel, 0.0) {
        store(pixel, textureLoad(fresh, pixel / 2u, 2u * turn, 0), textureLoad(fresh, pixel / 2u, 2u * turn + 1u, 0));
        return;
    }
    if sight.past == PAST_SAME {
        store(pixel, textureLoad(history, pixel, 0, 0), textureLoad(history, pixel, 1, 0));
        return;
    }
    let direction = direction_through(pixel);
    let reach = reach_of(pixel, span_in_shell(direction)) / CLOUD_UNIT;
    let near = neighbours_of(pixel, reach);
    let point = in_last_frame(direction * near.distances.y * CLOUD_UNIT + sight.shift);
    var color = near.color;
    if all(point > vec2f()) && all(point < vec2f(frame.size)) {
        if reach_gap(textureLoad(history, vec2u(point), 1, 0).w, reach) < LIKE_REACH && near.least.a <= near.most.a {
            let slack = SLACK * (near.most - near.least);
            color = clamp(sharply_from_history(point), max(near.least - slack, vec4f()), near.most + slack);
        }
    }
    store(pixel, vec4f(color.rgb, saturate(color.a)), vec4f(near.distances, reach));
}
