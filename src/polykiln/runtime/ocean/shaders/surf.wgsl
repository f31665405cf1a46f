// Breakers, whose crests follow the bed's contours, and the swash that they send up a beach.

// Crests are spaced as long waves would be on a beach of this slope.
const BEACH_SLOPE = 0.06;
// The share of a period in which the front of a breaker passes.
const SURF_FRONT = 0.16;

// In turns. It rises with time and with depth, so that crests run ashore.
fn surf_phase(depth: f32, stagger: f32) -> f32 {
    let lifted = max(depth + 0.2 * sea.significant_height, 1e-4);
    return sea.surf_phase + stagger + sea.surf_frequency * sqrt(lifted / GRAVITY) / (PI * BEACH_SLOPE);
}

fn surf_height(depth: f32, stagger: f32, steepness: f32) -> f32 {
    let age = fract(surf_phase(depth, stagger));
    let profile = smoothstep(0.0, SURF_FRONT, age) * (1.0 - age) * (1.0 - age) * 1.4;
    let heights = depth / sea.significant_height;
    // Swash climbs only a slope, and so leaves low land behind the beach dry.
    let swash = 0.09 * smoothstep(-0.2, 0.0, heights) * smoothstep(0.004, 0.02, steepness);
    let breaker = 0.3 * smoothstep(0.0, 1.0, heights);
    return sea.significant_height * (swash + breaker) * (1.0 - smoothstep(0.8, 2.5, heights)) * (profile - 0.3);
}

fn surf_at(place: vec2f, bed: vec3f, width: f32) -> Eddy {
    let heights = bed.x / max(sea.significant_height, 1e-9);
    if !HAS_BED || heights > 2.5 || heights < -0.2 {
        return Eddy();
    }
    let patches = textureSampleLevel(waves, wave_sampler, band_shares(0u, place), PATTERN_LAYER, 2.0).zw - 0.5;
    let stagger = 2.0 * patches.x + 0.7 * patches.y;
    let steepness = length(bed.yz);
    let nudge = 0.01 * sea.significant_height;
    let height = surf_height(bed.x, stagger, steepness);
    let rise = (surf_height(bed.x + nudge, stagger, steepness) - height) / nudge;
    let phase = surf_phase(bed.x, stagger);
    let blur = saturate((surf_phase(bed.x + steepness * width, stagger) - phase) * 3.0);
    let age = fract(phase);
    let front = mix(smoothstep(0.0, 0.4 * SURF_FRONT, age) * exp(-3.0 * max(age - SURF_FRONT, 0.0)), 0.4, blur);
    let breaking = 1.0 - smoothstep(0.45, 1.0, heights + 1.2 * patches.y);
    let foam = breaking * (0.16 + 0.8 * front) * sea.surf_foam * smoothstep(0.03, 0.4, sea.significant_height);
    return Eddy(height * (1.0 - blur), rise * bed.yz * (1.0 - blur), foam);
}
