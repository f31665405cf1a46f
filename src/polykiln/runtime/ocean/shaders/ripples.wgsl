// What a pixel sees of the surface: the slopes that it can tell apart, and the variance of those that it cannot.

// A long footprint is read in this many taps at most.
const MOST_TAPS = 6.0;
// From far off only the waves' near faces show, so water is never seen more nearly edge on than this.
const LEAST_GRAZING = 0.035;

// From close by, a shrunken copy of the last band stands for ripples that no band holds.
const FINEST_SCALE = 5.0;
const FINEST_GAIN = 0.4;

// The ellipse that a pixel covers.
struct Patch {
    long: vec2f,
    width: f32,
}

struct Ripples {
    position: vec3f,
    depth: f32, // of still water over the terrain's heights, so negative in a cave
    up: vec3f,
    normal: vec3f,
    fine_tilt: vec3f, // what the finest band adds to it
    variance: f32, // of slope, along both axes together
    crest: f32, // the height over still water, in significant heights
    foam: f32,
    churn: f32, // how full of bubbles the water is
    pixel_width: f32,
}

// `scale` tiles the layer more finely than the band.
fn over_patch(band: u32, layer: u32, scale: f32, rest: vec2f, covered: Patch) -> vec4f {
    let span = length(covered.long) * scale;
    let taps = ceil(clamp(span / max(covered.width * scale, sea.bands[band].texel), 1.0, MOST_TAPS));
    let mip = band_mip(band, max(span / MOST_TAPS, covered.width * scale));
    let mean = vec4f(select(0.0, 0.5, layer == PATTERN_LAYER));
    if mip_share(mip) == 0.0 {
        return mean;
    }
    let step = band_vector(band, covered.long) * scale / taps;
    let first = band_shares(band, rest) * scale - step * (taps - 1.0) / 2.0;
    var sum = vec4f();
    for (var tap = 0.0; tap < taps; tap += 1.0) {
        sum += textureSampleLevel(waves, wave_sampler, first + tap * step, layer, mip);
    }
    return mix(mean, sum / taps, mip_share(mip));
}

fn lost_slopes(width: f32) -> f32 {
    let place = clamp(log2(width / SEA_FINEST_WIDTH), 0.0, SEA_WIDTH_COUNT - 1.001);
    return mix(sea.lost_slopes[u32(place)], sea.lost_slopes[u32(place) + 1u], fract(place));
}

fn patch_at(position: vec3f, up: vec3f, depth: f32) -> Patch {
    let width = length(frame.ray_across) * depth;
    let grazing = max(abs(dot(unit(position), up)), LEAST_GRAZING);
    return Patch(unit(vec3f(position.x, 0.0, position.z + 1e-9)).xz * width / grazing, width);
}

fn ripples_at(position: vec3f, depth: f32) -> Ripples {
    let is_flat = HAS_BED && length(position.xz) < sea.flat_reach;
    let up = select(normalize(vec3f(position.x, PLANET_RADIUS + position.y - sea.level, position.z)), vec3f(0.0, 1.0, 0.0), is_flat);
    let covered = patch_at(position, up, depth);
    let bed = bed_at(position.xz);
    let rest = rest_under(position.xz, bed.x, 3u);
    let span = length(covered.long);
    let stirring = stirring_at(rest, bed, sqrt(span * covered.width));
    let gusts = over_patch(BAND_COUNT, PATTERN_LAYER, 1.0, rest, covered).zw - 0.5;
    let gust = clamp(1.0 + 0.9 * gusts.x + 0.8 * gusts.y, 0.4, 1.6);
    let swell = over_patch(0u, 0u, 1.0, rest, covered) * shoaling_gain(0u, bed.x);
    let chop = over_patch(1u, 1u, 1.0, rest, covered) * shoaling_gain(1u, bed.x);
    // Longer waves crowd the finest on their crests, and churned water smooths them.
    let crowding = clamp(1.0 + 1.5 * (swell.z * sea.bands[0].strain + chop.z * sea.bands[1].strain), 0.4, 1.8);
    let fineness = gust * (1.0 - 0.5 * smoothstep(0.0, 0.3, stirring.foam));
    let on_wave = patch_at(position, normalize(up - vec3f(swell.x + chop.x, 0.0, swell.y + chop.y)), depth);
    let finest = over_patch(2u, 2u, FINEST_SCALE, rest, on_wave) * FINEST_GAIN;
    let fine = (over_patch(2u, 2u, 1.0, rest, on_wave) + finest) * fineness * crowding * mix(0.3, 1.0, shoaling_gain(2u, bed.x));
    let slope = swell.xy + chop.xy + fine.xy + stirring.slope;
    let sheltered = mix(0.3, 1.0, shoaling_gain(1u, bed.x));
    let variance = mix(lost_slopes(covered.width), lost_slopes(length(on_wave.long)), 0.6) * mix(1.0, fineness, 0.6) * sheltered;
    let caps = whitecaps(swell.zw, chop.zw, fine.z, gust);
    let crest = select(0.0, (position.y - still_level(position.xz)) / max(sea.significant_height, 0.1), mesh_share(rest) > 0.0);
    let normal = normalize(up - vec3f(slope.x, 0.0, slope.y));
    let amount = max(max(caps, stirring.foam), foam_against_solids(position));
    let distant = unresolved_whitecaps(covered) * gust * gust * shoaling_gain(1u, bed.x);
    let foam = saturate(foam_cover(amount, rest, on_wave) + distant);
    return Ripples(position, bed.x, up, normal, -vec3f(fine.x, 0.0, fine.y), variance, crest, foam, amount, covered.width);
}
