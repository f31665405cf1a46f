// The surface from above.

const FOAM_ALBEDO = 0.8;
// The tone curve has little room above white, so the whole of the glitter would be one flat patch.
const GLITTER_SHARE = 0.45;
const WATER_SHADOW_TAPS = 6u;

// What a white matt surface that lies level sends back.
fn daylight_under(sunlight: vec3f, up: vec3f) -> vec3f {
    return diffused_from(vec3f(0.0, 1.0, 0.0)) + sunlight * saturate(dot(up, frame.toward_sun)) / PI;
}

fn seen_from_camera(radiance: vec3f, position: vec3f, pixel: vec2u) -> vec3f {
    return behind_clouds(hazed(radiance, position), pixel, length(position)) * frame.exposure;
}

// Exposed.
fn water_from_above(pixel: vec2u, ripples: Ripples, depth: f32) -> vec3f {
    let position = ripples.position;
    let view = unit(-position);
    let open = open_sunlight(position) * sunlight_over_hills(position);
    let lit = unshadowed(position, ripples.up, depth, WATER_SHADOW_TAPS);
    let sky = mirrored_sky(ripples, view);
    let solid = mirrored_solid(ripples, view);
    let under = beneath(pixel, ripples);

    // Light spreads under water, so a shadow is faint in it.
    let daylight = daylight_under(open * mix(0.45, 1.0, lit), ripples.up);
    let body = upwelling(daylight, ripples.churn) * (1.0 - under.clearness) + through_crest(ripples, view) * open * lit;
    let mirrored = (sky.radiance + glitter(ripples, view, frame.toward_sun) * GLITTER_SHARE * open * lit) * (1.0 - solid.a);
    let on_foam = saturate(0.1 + 0.9 * dot(normalize(ripples.normal + ripples.up), frame.toward_sun));
    let foam = FOAM_ALBEDO * (diffused_from(ripples.up) + open * lit * on_foam / PI);
    let own = mix(mirrored + body * (1.0 - sky.share), foam, ripples.foam) + lamplight(ripples, view);

    // What is read from the picture has its haze already.
    let veil = seen_from_camera(vec3f(), position, pixel);
    let borrowed = (solid.rgb - veil) * solid.a * sky.share + (under.color - veil) * under.clearness * (1.0 - sky.share);
    return seen_from_camera(own, position, pixel) + max(borrowed, vec3f()) * (1.0 - ripples.foam);
}
