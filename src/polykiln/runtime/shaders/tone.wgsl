// Colours are untouched up to the knee, so that albedo can be judged. Above it they roll off, and pale.

const KNEE = 0.7;

fn brightest(color: vec3f) -> f32 {
    return max(color.r, max(color.g, color.b));
}

fn rolled_off(peak: f32) -> f32 {
    let excess = max(peak - KNEE, 0.0);
    return min(peak, KNEE) + (1.0 - KNEE) * excess / (excess + 1.0 - KNEE);
}

// Apart from the curve, which can then be undone.
fn paled(radiance: vec3f) -> vec3f {
    let peak = brightest(radiance);
    return mix(radiance, vec3f(peak), smoothstep(0.0, 6.0, log2(max(peak, 1.0))));
}

fn tone_mapped(radiance: vec3f) -> vec3f {
    let color = clamp(radiance, vec3f(), vec3f(6e4));
    let peak = max(brightest(color), 1e-9);
    return color / peak * rolled_off(peak);
}

// For colours that are meant as they are.
fn before_tone_mapping(color: vec3f) -> vec3f {
    let peak = clamp(brightest(color), 1e-9, 0.997);
    let excess = max(peak - KNEE, 0.0);
    return color / peak * (min(peak, KNEE) + excess * (1.0 - KNEE) / (1.0 - KNEE - excess));
}
