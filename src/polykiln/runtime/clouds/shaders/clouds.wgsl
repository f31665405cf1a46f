// What the clouds offer to shading. See effects/shaders/no_clouds.wgsl.

// Each pixel's added light and transmittance; the distances of its first, mean and last cloud; and the map of shadows.
var cloud_picture: texture_2d_array<f32>;

fn sun_through_clouds(position: vec3f) -> f32 {
    let point = cloud_shade_point(position);
    let texel = clamp((0.5 + 0.5 * point) * CLOUD_SHADE_SIDE, vec2f(0.5), vec2f(CLOUD_SHADE_SIDE - 0.5));
    let shares = textureSampleLevel(cloud_picture, panorama_sampler, texel / vec2f(textureDimensions(cloud_picture)), 2, 0.0);
    let quarters = 4.0 * (position.y + cloud_shade.camera_above_base) / cloud_shade.thickness;
    let passed = saturate(quarters - vec4f(0.0, 1.0, 2.0, 3.0));
    return shares.x + dot(passed, vec4f(shares.yzw, 1.0) - shares);
}

fn behind_clouds(radiance: vec3f, pixel: vec2u, distance: f32) -> vec3f {
    let color = textureLoad(cloud_picture, pixel, 0, 0);
    let distances = textureLoad(cloud_picture, pixel, 1, 0).xyz * CLOUD_UNIT;
    let halves = saturate((distance - distances.xy) / max(distances.yz - distances.xy, vec2f(1e-3)));
    let before = 0.5 * (halves.x + halves.y);
    return radiance * mix(1.0, color.a, before) + color.rgb * before;
}
