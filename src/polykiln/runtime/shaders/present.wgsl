// From the shaded image to the bytes of the picture. Directions and the mask are stored as they are, with no curve.

var<uniform> frame: Frame;
var shaded: texture_2d<f32>;
var picture: texture_storage_2d<rgba8unorm, write>;

// A normal that turns by this many radians in a pixel is about white.
const WHITE_TURN = 0.5;

fn normal_at(pixel: vec2i) -> vec3f {
    return textureLoad(shaded, clamp(pixel, vec2i(), vec2i(frame.size) - 1), 0).xyz * 2.0 - 1.0;
}

fn turn_at(pixel: vec2i) -> f32 {
    let across = normal_at(pixel + vec2i(1, 0)) - normal_at(pixel);
    let down = normal_at(pixel + vec2i(0, 1)) - normal_at(pixel);
    return sqrt(dot(across, across) + dot(down, down));
}

// Under half a level either way, by the R2 sequence, where a sky or a panorama may show: their gradients would band.
fn dither_at(pixel: vec2u) -> f32 {
    let share = f32(dot(pixel, vec2u(49471u, 37345u)) & 0xffffu) / 65536.0;
    return select(0.98 * (share - 0.5) / 255.0, 0.0, frame.background.a > 0.0 || frame.mode != MODE_SHADED);
}

@compute @workgroup_size(8, 8)
fn present(@builtin(global_invocation_id) at: vec3u) {
    if any(at.xy >= frame.size) {
        return;
    }
    var color = textureLoad(shaded, at.xy, 0).rgb;
    switch frame.mode {
        case MODE_NORMALS, MODE_TANGENTS, MODE_MASK: {}
        case MODE_NORMAL_EDGES: { color = vec3f(sqrt(turn_at(vec2i(at.xy)) / WHITE_TURN)); }
        default: { color = srgb_from_linear(color) + dither_at(at.xy); }
    }
    textureStore(picture, at.xy, vec4f(color, 1.0));
}
