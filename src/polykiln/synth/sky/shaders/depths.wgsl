// The optical depth from a point to space, by the direction across and the height down. Transmittance is exp(-depth).

var written: texture_storage_2d<rgba16float, write>;

const DEPTH_STEPS = 48;

@compute @workgroup_size(8, 8)
fn integrate_depths(@builtin(global_invocation_id) at: vec3u) {
    let place = vec2f(at.xy) / vec2f(AIR_DEPTH_COLUMNS - 1, AIR_DEPTH_ROWS - 1);
    let widest = sqrt(air_horizon_squared(AIR_DEPTH));
    let horizon = widest * place.y;
    let height = air_height_along(0.0, 0.0, horizon);
    let reach = max(mix(AIR_DEPTH - height, horizon + widest, place.x), 1e-3);
    let cosine = ((widest - horizon) * (widest + horizon) - reach * reach) / (2.0 * (AIR_GROUND + height) * reach);
    let ray = AirRay(0.0, reach, height, clamp(cosine, -1.0, 1.0), false);
    let spacing = air_spacing(ray);
    var amounts = vec3f();
    for (var step = 0; step < DEPTH_STEPS; step++) {
        let near = air_distance_at(spacing, f32(step) / DEPTH_STEPS);
        let far = air_distance_at(spacing, f32(step + 1) / DEPTH_STEPS);
        amounts += air_densities(air_height_along(height, ray.cosine, 0.5 * (near + far))) * (far - near);
    }
    textureStore(written, at.xy, vec4f(air_extinction(amounts), 1.0));
}
