// The passes that draw, by number: the view, then each cascade.

fn clip_from_world_of(eye: u32) -> mat4x4f {
    if eye == VIEW {
        return frame.clip_from_world;
    }
    return frame.cascades[eye - 1u].clip_from_world;
}

fn size_of(eye: u32) -> vec2u {
    return select(vec2u(SHADOW_SIDE), frame.size, eye == VIEW);
}

// Whether the view holds any of a ball that slides from one point to the other.
fn meets_view(start: vec3f, end: vec3f, radius: f32) -> bool {
    var most = -3e38;
    for (var number = 0u; number < 5u; number++) {
        most = max(most, min(dot(cut.planes[number].xyz, start), dot(cut.planes[number].xyz, end)));
    }
    return most <= radius;
}

// In texels: how far from a surface its taps read.
const SHADOW_REACH = 6.0;

// How far below its caster a shadow is looked for.
var<private> longest_drop: f32 = 3e38;

// A cascade needs only what casts a shadow into its own slice of the view.
fn is_within(eye: u32, sphere: vec4f) -> bool {
    if eye == VIEW {
        return meets_view(sphere.xyz, sphere.xyz, sphere.w);
    }
    let matrix = frame.cascades[eye - 1u].clip_from_world;
    if any(abs((vec4f(sphere.xyz, 1.0) * matrix).xy) > vec2f(1.0 + sphere.w * length(matrix[0].xyz))) {
        return false;
    }
    let radius = sphere.w + SHADOW_REACH * frame.cascades[eye - 1u].texel;
    let end = sphere.xyz - frame.toward_sun * (clamp(sphere.y + radius - cut.lowest, 0.0, radius + longest_drop) / max(frame.toward_sun.y, 1e-9));
    let depths = -vec2f(dot(cut.planes[4].xyz, sphere.xyz), dot(cut.planes[4].xyz, end));
    let is_nearer = eye > 1u && max(depths.x, depths.y) + radius < frame.cascades[max(eye, 2u) - 2u].far;
    let is_farther = eye < frame.cascade_count && min(depths.x, depths.y) - radius > frame.cascades[eye - 1u].far;
    return !is_nearer && !is_farther && meets_view(sphere.xyz, end, radius);
}

// In pixels or texels.
fn diameter_in(eye: u32, sphere: vec4f) -> f32 {
    if eye != VIEW {
        return 2.0 * sphere.w / frame.cascades[eye - 1u].texel;
    }
    return 2.0 * sphere.w / (length(frame.ray_down) * max(-dot(cut.planes[4].xyz, sphere.xyz) - sphere.w, 1e-30));
}

// The least x and y of a sphere in a picture, then the greatest. It lies in front of the camera.
fn pixel_box(clip_from_world: mat4x4f, size: vec2u, sphere: vec4f) -> vec4f {
    let clip = vec4f(sphere.xyz, 1.0) * clip_from_world;
    let reach = sphere.w * vec3f(length(clip_from_world[0].xyz), length(clip_from_world[1].xyz), length(clip_from_world[3].xyz));
    let ends = (clip.xy * vec2f(1.0, -1.0)).xyxy + vec4f(-reach.xy, reach.xy);
    let nearest = ends / (clip.w - reach.z);
    let farthest = ends / (clip.w + reach.z);
    return (vec4f(min(nearest.xy, farthest.xy), max(nearest.zw, farthest.zw)) + 1.0) * vec2f(size).xyxy / 2.0;
}

// Its first column and row, and the ones after its last.
fn pixels_under(eye: u32, sphere: vec4f) -> vec4u {
    let box = pixel_box(clip_from_world_of(eye), size_of(eye), sphere) + vec4f(0.0, 0.0, 1.0, 1.0);
    return vec4u(clamp(box, vec4f(), vec2f(size_of(eye)).xyxy));
}
