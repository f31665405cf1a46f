// How much foam there is, from 0 to 1, and the lace that so much of it makes.

// In deviations of the squeeze: how far past breaking a crest is all white.
const FULLY_BROKEN = 1.0;

// Each low band gives its squeeze, and the most that lingers of it.
fn whitecaps(swell: vec2f, chop: vec2f, fine: f32, gust: f32) -> f32 {
    let squeezes = sea.bands[0].foam_weight * swell + sea.bands[1].foam_weight * chop;
    // Everywhere has had some squeeze lately, so the mark for what lingers falls more slowly as the wind rises.
    let marks = vec2f(sea.breaking_squeeze, max(sea.breaking_squeeze - 0.3, 0.75 * sea.breaking_squeeze + 0.3));
    let excess = squeezes - marks + 0.4 * (gust - 1.0);
    let fresh = smoothstep(-0.15, FULLY_BROKEN, excess.x + 0.08 * fine);
    let left = 0.55 * smoothstep(0.0, 1.3, excess.y);
    return max(fresh, left) * saturate(1e4 * sea.whitecap_cover);
}

// Filtering flattens the peaks of the squeeze, so their share of the sea is put back as an even film, half opaque.
fn unresolved_whitecaps(covered: Patch) -> f32 {
    return 0.5 * sea.whitecap_cover * smoothstep(1.0, 4.0, band_mip(1u, sqrt(length(covered.long) * covered.width)));
}

// Where something solid lies just under the surface, as round a hull or along a beach.
fn foam_against_solids(position: vec3f) -> f32 {
    if !HAS_SOLIDS {
        return 0.0;
    }
    let solid = solid_at(pixel_of(position));
    let gap = length(solid - position) * sqrt(abs(unit(position).y));
    let reach = 0.02 + 0.16 * min(sea.significant_height, 2.5);
    return 0.7 * sea.surf_foam * (1.0 - smoothstep(0.0, reach, gap)) * smoothstep(0.03, 0.4, sea.significant_height);
}

fn foam_cover(amount: f32, rest: vec2f, covered: Patch) -> f32 {
    if amount < 0.01 {
        return 0.0;
    }
    let fine = over_patch(2u, PATTERN_LAYER, 1.0, rest, covered) - 0.5;
    let coarse = over_patch(1u, PATTERN_LAYER, 2.0, rest, covered) - 0.5;
    let finest = over_patch(2u, PATTERN_LAYER, FINEST_SCALE, rest, covered) - 0.5;
    let pattern = 0.5 + 0.4 * finest.x + 0.2 * finest.y + 0.75 * fine.x + 0.3 * fine.y + 0.4 * coarse.x + 0.45 * coarse.w;
    // What the filter took from the pattern softens its threshold, which keeps the mean cover the same.
    let softness = 0.06 + 0.055 * min(band_mip(2u, sqrt(length(covered.long) * covered.width)), 6.0);
    let excess = pattern + amount - 1.0;
    // A film of single bubbles lies round the thick strands.
    let film = smoothstep(-softness - 0.15, softness - 0.1, excess);
    let strands = smoothstep(0.05 - softness, softness + 0.28, excess);
    return (0.22 * film + 0.78 * strands) * smoothstep(0.01, 0.3, amount) * (0.95 + 0.4 * fine.y + 0.5 * finest.y);
}
