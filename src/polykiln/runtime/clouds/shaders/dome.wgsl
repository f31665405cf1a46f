// Marches some rows of a panorama round the camera.

var<storage, read> dome: DomePass;
var cloud_dome: texture_storage_2d<rgba16float, write>;

@compute @workgroup_size(16, 4)
fn march_dome(@builtin(global_invocation_id) at: vec3u) {
    let size = textureDimensions(cloud_dome);
    let texel = vec2u(at.x, dome.first_row + at.y * dome.row_step);
    if any(texel >= size) {
        return;
    }
    let direction = panorama_direction((vec2f(texel) + 0.5) / vec2f(size));
    let traced = trace(direction, span_in_shell(direction), FARTHEST_CLOUD, PI / f32(size.y), jitter_at(texel), dome.strength);
    let shafts = shafts_along(direction, dome.strength);
    let lost = mix(lost_in_shafts(shafts, traced.distances.y), lost_in_shafts(shafts, distance_to_backdrop(direction)), traced.color.a);
    textureStore(cloud_dome, texel, vec4f(traced.color.rgb - lost, 1.0 - traced.color.a));
}
