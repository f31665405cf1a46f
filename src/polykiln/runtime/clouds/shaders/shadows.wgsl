// Draws the share of the sun that reaches the clouds' base, and a quarter, a half and three quarters of the way up.

var<storage, read> shaft_reach: f32;
var cloud_picture: texture_storage_2d_array<rgba16float, write>;

const STEPS_A_QUARTER = 5;

// Along a line towards the sun, the last distance at which it is at that share of the layer's height.
fn leaving(start: vec3f, share: f32) -> f32 {
    let ends = crossings(start, frame.toward_sun, share * layer.thickness);
    return select(ends.y, -dot(start + vec3f(0.0, PLANET_RADIUS, 0.0), frame.toward_sun), ends.x == ends.y);
}

// The camera's height is too fine for one half float, so it takes two.
fn write_header() {
    let height = clamp(layer.camera_height, -FARTHEST_CLOUD, FARTHEST_CLOUD) / CLOUD_UNIT;
    let coarse = bitcast<f32>(bitcast<u32>(height) & 0xffffe000u);
    textureStore(cloud_picture, cloud_shade_header(), 2, vec4f(coarse, height - coarse, vec2f(layer.base, layer.thickness) / CLOUD_UNIT));
    textureStore(cloud_picture, cloud_shade_header() + vec2i(1, 0), 2, vec4f(layer.coverage, shaft_reach / CLOUD_UNIT, 0.0, 0.0));
}

@compute @workgroup_size(8, 8)
fn draw_shadows(@builtin(global_invocation_id) at: vec3u) {
    if all(at.xy == vec2u()) {
        write_header();
    }
    let point = CLOUD_SHADE_SPREAD * (2.0 * (vec2f(at.xy) + 0.5) / cloud_shade_side() - 1.0);
    let start = cloud_shade_axes() * (cloud_shade_core() * sinh(point)) - vec3f(0.0, layer.camera_height, 0.0);
    let texel = CLOUD_SHADE_CORE * cosh(max(abs(point.x), abs(point.y))) * 2.0 * CLOUD_SHADE_SPREAD / cloud_shade_side();
    var distance = leaving(start, 1.0);
    var depth = cloud_at(start + distance * frame.toward_sun, texel, 0.0).depth;
    var filled = 0.0;
    var shares = vec4f();
    for (var quarter = 3; quarter >= 0; quarter--) {
        let stride = (distance - leaving(start, f32(quarter) / 4.0)) / STEPS_A_QUARTER;
        for (var step = 0; step < STEPS_A_QUARTER; step++) {
            distance -= stride;
            let next = cloud_at(start + distance * frame.toward_sun, max(texel, 0.3 * stride), stride);
            filled += max(stride, 0.0) * mean_fill(depth, next.depth, next.edge);
            depth = next.depth;
        }
        shares[quarter] = exp(-filled * layer.density);
    }
    textureStore(cloud_picture, at.xy, 2, shares);
}
