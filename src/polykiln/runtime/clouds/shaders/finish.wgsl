// Hands the resolved picture to shading, with its edges smoothed by a narrow filter that crosses no mountain's outline.

var<uniform> frame: Frame;
var resolved: texture_2d_array<f32>;
var cloud_picture: texture_storage_2d_array<rgba16float, write>;

// Of each of the four pixels beside one, to its own 1.
const SIDE_WEIGHT = 0.15;

@compute @workgroup_size(8, 8)
fn finish(@builtin(global_invocation_id) at: vec3u) {
    if any(at.xy >= frame.size) {
        return;
    }
    let distances = textureLoad(resolved, at.xy, 1, 0);
    var sum = textureLoad(resolved, at.xy, 0, 0);
    var total = 1.0;
    for (var side = 0; side < 4; side++) {
        let offset = select(vec2i(0, 1), vec2i(1, 0), side < 2) * (side % 2 * 2 - 1);
        let pixel = clamp(vec2i(at.xy) + offset, vec2i(), vec2i(frame.size) - 1);
        let weight = SIDE_WEIGHT * f32(abs(textureLoad(resolved, pixel, 1, 0).w - distances.w) < 0.1 * distances.w);
        sum += weight * textureLoad(resolved, pixel, 0, 0);
        total += weight;
    }
    textureStore(cloud_picture, at.xy, 0, sum / total);
    textureStore(cloud_picture, at.xy, 1, distances);
}
