// Marches a quarter of the picture's pixels, and any others that are new. Each turn has two layers of `fresh`.

var fresh: texture_storage_2d_array<rgba16float, write>;

@compute @workgroup_size(8, 8)
fn march_view(@builtin(global_invocation_id) at: vec3u) {
    let pixel = pixel_of(at.xy, at.z);
    // With a margin, so that rounding leaves out none that the next pass takes for new.
    if any(at.xy >= textureDimensions(fresh)) || (at.z > 0u && !is_new(pixel, 0.1)) {
        return;
    }
    let direction = direction_through(pixel);
    let span = span_in_shell(direction);
    let reach = reach_of(pixel, span);
    let traced = trace(direction, span, reach, length(frame.ray_across), jitter_at(pixel), frame.environment_strength);
    textureStore(fresh, at.xy, 2u * at.z, traced.color);
    textureStore(fresh, at.xy, 2u * at.z + 1u, vec4f(min(traced.distances, vec3f(FARTHEST_CLOUD)), reach) / CLOUD_UNIT);
}
