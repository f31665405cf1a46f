// What shows through the surface: the bed, bent and dimmed, and the light that the water itself sends back.

// The depth at which caustics are sharpest.
const CAUSTIC_DEPTH = 1.2;

// What is wet sends back this share of what it would when dry.
const WET_ALBEDO = 0.65;

struct Beneath {
    color: vec3f, // exposed, as it was shaded
    clearness: vec3f,
}

// Where nothing is solid, it is very far off.
fn solid_at(pixel: vec2u) -> vec3f {
    let samples = nearness_of(pixel);
    let farthest = min(min(samples.x, samples.y), min(samples.z, samples.w));
    return ray_through(vec2f(pixel) + 0.5) * frame.near / max(farthest, 1e-9 * frame.near);
}

// How much farther than straight down light goes in water, when it meets the surface at this cosine.
fn slant(cosine: f32) -> f32 {
    return inverseSqrt(1.0 - (1.0 - cosine * cosine) / (WATER_INDEX * WATER_INDEX));
}

// Crests gather the sun's light as lenses do. Its mean is about 1.
fn caustics(solid: vec3f, depth: f32, width: f32) -> f32 {
    let entry = solid.xz + frame.toward_sun.xz * depth * slant(frame.toward_sun.y) / WATER_INDEX;
    let mip = band_mip(2u, max(2.0 * width, 0.13 + 0.02 * depth));
    let squeeze = textureSampleLevel(waves, wave_sampler, band_shares(2u, entry), 2, mip).z * mip_share(mip);
    let strength = saturate(10.0 * sea.bands[2].strain) * saturate(depth / CAUSTIC_DEPTH) * smoothstep(0.05, 0.4, frame.toward_sun.y);
    let lines = 1.0 / (0.25 + 3.0 * abs(squeeze - 0.6)) - 0.7;
    return 1.0 + 0.45 * strength * lines * mip_share(mip + 1.0) * saturate(brightest(frame.sun_color));
}

fn beneath(pixel: vec2u, ripples: Ripples) -> Beneath {
    if !HAS_SOLIDS {
        return Beneath();
    }
    let gap = distance(solid_at(pixel), ripples.position);
    let bend = (ripples.normal - ripples.up) * (1.0 - 1.0 / WATER_INDEX) * min(gap, 2.0) * 1.5;
    let bent = pixel_of(ripples.position - bend * min(1.0, 0.15 * length(ripples.position)));
    // What stands before the water must not leak into it.
    let is_under = is_wet(bent) && length(solid_at(bent)) > length(ripples.position);
    let seen = select(pixel, bent, is_under);
    let solid = solid_at(seen);
    let reach = max(length(solid) - length(ripples.position), 0.0);
    let cosine = abs(dot(unit(solid), ripples.up));
    let depth = reach * cosine;
    // The ray that was drawn is straight. The true one dives, and so meets a level bed sooner, and a wall later.
    let wall = smoothstep(0.6, 0.95, abs(unit(solid_at(min(seen + vec2u(0u, 1u), frame.size - 1u)) - solid).y));
    let dive = mix(mix(depth, reach, 0.1), reach * WATER_INDEX / slant(cosine), wall);
    let path = dive * (slant(cosine) + slant(saturate(frame.toward_sun.y)));
    let color = before_tone_mapping(textureLoad(shaded, seen, 0).rgb);
    let focus = caustics(solid, min(depth, 50.0), ripples.pixel_width * inverseSqrt(max(cosine, 0.01)));
    return Beneath(color * focus * WET_ALBEDO, exp(-sea.extinction * path) * bed_share(solid, depth));
}

// What the waves have lately washed is still dark.
fn dampened(color: vec3f, pixel: vec2u) -> vec3f {
    let nearest = greatest(nearness_of(pixel));
    if !HAS_SOLIDS || nearest == 0.0 {
        return color;
    }
    let solid = ray_through(vec2f(pixel) + 0.5) * frame.near / nearest;
    let reach = 0.01 + select(0.35, 0.12, HAS_BED) * sea.significant_height;
    let wetness = 1.0 - smoothstep(0.7 * reach, reach, solid.y - still_level(solid.xz));
    if wetness == 0.0 {
        return color;
    }
    return mix(color, min(seen_from_camera(vec3f(), solid, pixel), color), wetness * (1.0 - WET_ALBEDO));
}

// Of deep water, under this much light from above. Bubbles make it paler and greener.
fn upwelling(daylight: vec3f, churn: f32) -> vec3f {
    return (sea.color + 0.16 * churn * exp(-2.5 * sea.extinction)) * daylight;
}

// The share of the sun that comes out of the near side of a wave that stands before it.
fn through_crest(ripples: Ripples, view: vec3f) -> vec3f {
    let level_sun = unit(vec3f(frame.toward_sun.x, 1e-6, frame.toward_sun.z));
    let behind = pow(saturate(0.5 - 0.5 * dot(view, level_sun)), 4.0) * (1.0 - 0.7 * saturate(frame.toward_sun.y));
    let facing = saturate(0.15 + 3.0 * dot(ripples.normal - ripples.up, view));
    let thinness = smoothstep(-0.15, 0.75, ripples.crest) * saturate(sea.significant_height);
    let tint = sqrt(sea.color) * exp(-3.0 * sea.extinction);
    return tint * (0.05 + behind) * facing * thinness * 2.0 / PI;
}
