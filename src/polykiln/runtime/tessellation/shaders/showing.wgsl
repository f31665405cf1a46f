// Whether a triangle can cover a sample of a pass.

// In pixels: more than any rasteriser moves a corner by, in snapping it to its grid.
const SNAP = 0.035;
// Beyond this, 32 bits place a corner less well than that.
const MOST_PIXELS = 3e4;
const MOST_TRIED_TEXELS = 6.0;

fn cross_2d(one: vec2f, other: vec2f) -> f32 {
    return one.x * other.y - one.y * other.x;
}

// `edges` run counter-clockwise from each of the `corners`.
fn may_cover_a_texel(corners: mat3x2f, edges: mat3x2f, slacks: vec3f) -> bool {
    let first = ceil(min(corners[0], min(corners[1], corners[2])) - 0.5 - SNAP) + 0.5;
    let last = floor(max(corners[0], max(corners[1], corners[2])) - 0.5 + SNAP) + 0.5;
    let counts = last - first + 1.0;
    if counts.x * counts.y > MOST_TRIED_TEXELS {
        return true;
    }
    for (var number = 0u; number < u32(counts.x * counts.y); number++) {
        let texel = first + vec2f(vec2u(number % u32(counts.x), number / u32(counts.x)));
        let sides = vec3f(cross_2d(edges[0], texel - corners[0]), cross_2d(edges[1], texel - corners[1]), cross_2d(edges[2], texel - corners[2]));
        if all(sides >= -slacks) {
            return true;
        }
    }
    return false;
}

// Eye 0 is the view, and the cascades follow. `front` is the sign of a front face's area, or 0 if both sides show.
fn may_show(points: mat3x3f, eye: u32, front: f32) -> bool {
    let is_shadow = eye > 0u;
    var clip_from_world = frame.clip_from_world;
    var size = vec2f(frame.size);
    if is_shadow {
        clip_from_world = frame.cascades[eye - 1u].clip_from_world;
        size = vec2f(SHADOW_SIDE);
    }
    var corners: mat3x2f;
    var is_outside = vec4(true);
    var is_placed = true;
    for (var corner = 0u; corner < 3u; corner++) {
        let clip = vec4f(points[corner], 1.0) * clip_from_world;
        is_outside &= vec4f(clip.xy, -clip.xy) > vec4f(clip.w);
        corners[corner] = (clip.xy / max(clip.w, 1e-30) + 1.0) * size / 2.0;
        is_placed = is_placed && clip.w > clip.z && all(abs(corners[corner]) < vec2f(MOST_PIXELS));
    }
    if any(is_outside) || !is_placed {
        return !any(is_outside);
    }
    let edges = mat3x2f(corners[1] - corners[0], corners[2] - corners[1], corners[0] - corners[2]);
    let slacks = SNAP * (vec2f(1.0) * mat3x2f(abs(edges[0]), abs(edges[1]), abs(edges[2])));
    let area = cross_2d(edges[0], edges[1]);
    if is_shadow {
        return may_cover_a_texel(corners, edges * select(1.0, -1.0, area < 0.0), slacks);
    }
    return front * area >= -dot(slacks, vec3f(1.0));
}
