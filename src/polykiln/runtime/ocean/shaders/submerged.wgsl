// The view from under water. All colours are exposed.

// The sea is so much brighter from within than from above, where its surface keeps light in and the eye has not adapted.
const INNER_GAIN = 5.0;

// It is dear, and the same for every ray, so `composite` finds it once.
fn sunlight_overhead() -> vec3f {
    let surface = vec3f(0.0, max(sea.level, 0.0), 0.0);
    return open_sunlight(surface) * sunlight_over_hills(surface);
}

// Of endless water, from the camera's depth.
fn murk_toward(direction: vec3f, overhead: vec3f) -> vec3f {
    let toward_sun = -refract(-frame.toward_sun, vec3f(0.0, 1.0, 0.0), 1.0 / WATER_INDEX);
    let onward = pow(saturate(0.5 + 0.5 * dot(direction, toward_sun)), 6.0);
    let daylight = daylight_under(overhead * (1.0 + 1.5 * onward), vec3f(0.0, 1.0, 0.0));
    return INNER_GAIN * sea.color * daylight * exp(1.1 * direction.y - 0.5 * sea.extinction * max(sea.level, 0.0)) * frame.exposure;
}

// The sky in Snell's window, and round it the depths, mirrored.
fn water_from_below(pixel: vec2u, ripples: Ripples, overhead: vec3f) -> vec3f {
    let ray = unit(ripples.position);
    let cosine = max(dot(ray, ripples.normal), 0.01);
    let spread = sqrt(ripples.variance);
    let critical = 1.0 / slant(0.0);
    let window = smoothstep(critical - spread, critical + spread, cosine);
    let mirrored = mix(1.0, fresnel(clamp(cosine, critical + 0.5 * spread, 1.0), 1.0 / WATER_INDEX), window);
    let leaving = unit(refract(ray, -ripples.normal, WATER_INDEX) + vec3f(ray.x, 1.0, ray.z) * 0.05);
    let sunlight = open_sunlight(ripples.position) * sunlight_over_hills(ripples.position);
    let glow = 2.0 * spread * spread + 0.002;
    let sun = sunlight * exp((dot(leaving, frame.toward_sun) - 1.0) / glow) / (2.0 * PI * glow);
    var above = (radiance_from(leaving, sqrt(spread)) + sun) * frame.exposure;
    if HAS_SOLIDS && nearness_of(pixel).x > 0.0 {
        above = before_tone_mapping(textureLoad(shaded, pixel, 0).rgb);
    }
    let clear = mix(above * WATER_INDEX * WATER_INDEX, murk_toward(reflect(ray, -ripples.normal), overhead), mirrored);
    return mix(clear, FOAM_ALBEDO * daylight_under(sunlight, ripples.up) * frame.exposure, ripples.foam);
}

// `color` was shaded as if it were dry.
fn through_murk(color: vec3f, position: vec3f, is_solid: bool, overhead: vec3f) -> vec3f {
    var lit = color;
    if is_solid {
        let depth = clamp(sea.level - position.y, 0.0, 1e4);
        lit *= exp(-sea.extinction * depth) * caustics(position, min(depth, 50.0), length(position) * length(frame.ray_across));
    }
    return mix(murk_toward(unit(position), overhead), lit, exp(-sea.extinction * length(position)));
}
