// Wisps' shadows, taken out of a picture that is already shaded.

// Of the light that smoke stops, the rest goes on nearly straight.
const SHADING_SHARE = 0.6;
// A shadow blurs by this much of the smoke's depth, and by more with distance, as the sun's disc does.
const SHADOW_BLUR = vec2f(0.25, 0.01);

// The nearest thing in a pixel, and the share of the pixel that anything covers.
fn solid_at(pixel: vec2i) -> vec4f {
    let inside = clamp(pixel, vec2i(), vec2i(frame.size) - 1);
    let samples = nearness_of(vec2u(inside));
    let nearest = max(max(max(samples.x, samples.y), max(samples.z, samples.w)), 1e-12);
    return vec4f(ray_through(vec2f(pixel) + 0.5) * (frame.near / nearest), dot(sign(samples), vec4f(0.25)));
}

// The optical depth towards the sun, through the sheet turned to face it.
fn shadow_of(wisp: Wisp, position: vec3f) -> f32 {
    let offset = (position - wisp.position) / wisp.length;
    if length(cross(offset, frame.toward_sun)) > SHEET_REACH {
        return 0.0;
    }
    let axes = sheet_axes(wisp, -frame.toward_sun, vec3f(0.0, 0.0, 1.0));
    let way = -dot(offset, axes[2]) / max(dot(frame.toward_sun, axes[2]), 1e-6);
    let place = ((offset + way * frame.toward_sun) * axes).xy + wisp.anchor;
    if way <= 0.0 || any(place <= vec2f()) || any(place >= wisp.size) {
        return 0.0;
    }
    let body = Body(wisp.size, wisp.density, wisp.depth, wisp.layer);
    return optical_depth(body, place, dot(SHADOW_BLUR, vec2f(wisp.depth, way))) * smoothstep(0.0, 0.5 * wisp.depth, way);
}

// Towards whichever neighbour is nearer, so as not to cross an outline.
fn tangent_at(pixel: vec2i, position: vec3f, step: vec2i) -> vec3f {
    let onward = solid_at(pixel + step).xyz - position;
    let hither = position - solid_at(pixel - step).xyz;
    return unit(select(hither, onward, dot(onward, onward) < dot(hither, hither)));
}

// The sun's part in a surface's light is reckoned as if it were matt.
fn shadowed(exposed: vec3f, pixel: vec2u, solid: vec4f, optical: f32) -> vec3f {
    let position = solid.xyz;
    let normal = unit(cross(tangent_at(vec2i(pixel), position, vec2i(0, 1)), tangent_at(vec2i(pixel), position, vec2i(1, 0))));
    let depth = (vec4f(position, 1.0) * frame.clip_from_world).w;
    let reaching = sunlight_over_hills(position) * unshadowed(position, normal, depth, 4u);
    let sun = open_sunlight(position) * reaching * saturate(dot(normal, frame.toward_sun)) / PI;
    let lost = solid.w * (1.0 - exp(-SHADING_SHARE * optical)) * sun / (sun + diffused_from(normal) + 1e-12);
    let haze = behind_clouds(hazed(vec3f(), position), pixel, length(position)) * frame.exposure;
    return exposed - lost * max(exposed - haze, vec3f());
}
