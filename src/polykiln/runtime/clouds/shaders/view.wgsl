// Marches a quarter of the picture's pixels.

var fresh: texture_storage_2d_array<rgba16float, write>;

@compute @workgroup_size(8, 8)
fn march_view(@builtin(global_invocation_id) at: vec3u) {
    if any(at.xy >= textureDimensions(fresh)) {
        return;
    }
    let pixel = marched_pixel(at.xy);
    let direction = direction_through(pixel);
    let span = span_in_shell(direction);
    let reach = reach_of(pixel, span);
    let traced = trace(direction, span, reach, length(frame.ray_across), jitter_at(pixel));
    textureStore(fresh, at.xy, 0, traced.color);
    textureStore(fresh, at.xy, 1, vec4f(min(traced.distances, vec3f(FARTHEST_CLOUD)), reach) / CLOUD_UNIT);
}
