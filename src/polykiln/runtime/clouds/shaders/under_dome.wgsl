// What the clouds offer to the sky's panorama. See effects/shaders/no_dome.wgsl.

// Their light and their opacity, so that it is clear until it has been drawn.
var cloud_dome: texture_2d<f32>;

fn under_dome(radiance: vec3f, direction: vec3f) -> vec3f {
    let clouds = textureSampleLevel(cloud_dome, panorama_sampler, panorama_uv(direction), 0.0);
    return max(radiance * (1.0 - clouds.a) + clouds.rgb, vec3f());
}
