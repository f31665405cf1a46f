var panorama: texture_2d<f32>;
var panorama_sampler: sampler;

// The middle of a panorama looks down -Z.
fn panorama_uv(direction: vec3f) -> vec2f {
    let longitude = atan2(direction.x, select(-direction.z, 1e-20, direction.z == 0.0));
    return vec2f(longitude / (2.0 * PI) + 0.5, acos(clamp(direction.y, -1.0, 1.0)) / PI);
}

fn panorama_direction(uv: vec2f) -> vec3f {
    let longitude = (uv.x - 0.5) * 2.0 * PI;
    let level = sin(uv.y * PI);
    return vec3f(level * sin(longitude), cos(uv.y * PI), -level * cos(longitude));
}

// GGX, with `width` the square of roughness.
fn distribution(normal_half: f32, width: f32) -> f32 {
    let spread = normal_half * normal_half * (width * width - 1.0) + 1.0;
    return width * width / (PI * spread * spread);
}

// Smith's height-correlated masking, over 4 n.l n.v.
fn masking(normal_light: f32, normal_view: f32, width: f32) -> f32 {
    let cosines = vec2f(normal_light, normal_view);
    return 0.5 / max(dot(cosines.yx, sqrt(mix(cosines * cosines, vec2f(1.0), width * width))), 1e-7);
}
