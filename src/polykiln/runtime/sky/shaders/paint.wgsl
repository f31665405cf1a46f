// The sky as a panorama, under the clouds. The sun's disc is left out, since the sun is a light of its own.

var painted: texture_storage_2d<rgba16float, write>;

@compute @workgroup_size(8, 8)
fn paint(@builtin(global_invocation_id) at: vec3u) {
    let direction = panorama_direction((vec2f(at.xy) + 0.5) / vec2f(textureDimensions(painted)));
    let radiance = air_clear_sky(air_sight(air.table_height, direction));
    textureStore(painted, at.xy, vec4f(min(under_dome(radiance, direction), vec3f(6e4)), 1.0));
}
