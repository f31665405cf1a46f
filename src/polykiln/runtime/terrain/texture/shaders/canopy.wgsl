// What plants lend the ground in pages so coarse that they are seen from where the plants are no longer drawn.

// A canopy comes in between these widths of a texel, for each metre of its planting's distance.
const CANOPY_TEXELS = vec2f(1.5e-4, 6e-4);
// Plants that stand closer than this make a sward, not crowns.
const LEAST_CROWN = 1.5;

struct Crowns {
    cover: f32,
    light: f32,
    rise: vec2f,
}

// Domes of random sizes, one in each cell of a lattice, of which a `share` stand.
fn crowns_at(place: Celled, share: f32) -> Crowns {
    var crowns = Crowns(0.0, 0.0, vec2f());
    var highest = 0.0;
    for (var near = 0; near < 9; near++) {
        let offset = vec2i(near % 3, near / 3) - 1;
        let chances = unpack4x8unorm(lattice_bits(5u, place.cell + offset));
        let away = (place.within - vec2f(offset) - chances.xy) / (0.6 + 0.35 * chances.z);
        let dome = 1.0 - dot(away, away);
        let height = dome * (0.6 + chances.z);
        if fract(chances.w * 15.9) < share && height > highest {
            highest = height;
            crowns = Crowns(saturate(5.0 * dome), (0.45 + 1.1 * dome) * (0.7 + 0.65 * chances.w), -1.3 * away);
        }
    }
    return crowns;
}

fn under_canopies(bare: Composed, site: Site, sample: GroundSample, marked: Marked, variation: Variation) -> Composed {
    var made = bare;
    for (var number = 0u; number < palette.canopy_count; number++) {
        let canopy = palette.canopies[number];
        let distant = smoothstep(log2(CANOPY_TEXELS.x), log2(CANOPY_TEXELS.y), log2(site.footprint / canopy.distance));
        if distant == 0.0 {
            continue;
        }
        var share = rule_share_over(canopy.rule, site.point, sample, site.footprint) * (1.0 - marked.crater);
        share *= 1.0 - band_cover(marked.beyond_road + marked.half_width, marked.half_width + min(canopy.clearance, ROAD_VERGE), site.footprint) * road_presence(site.footprint);
        if share == 0.0 {
            continue;
        }
        let color = varied(canopy.color, canopy.color, 0.8 * variation.tint + 0.8 * variation.fray);
        if canopy.spacing < LEAST_CROWN {
            made.color *= mix(vec3f(1.0), color / max(made.mean, vec3f(1e-3)), 0.35 * distant * share);
            continue;
        }
        var crowns = Crowns(share * (2.0 - share) * 0.97, 1.0, 2.0 * variation.rise);
        let sharpness = saturate(2.0 - 2.0 * site.footprint / canopy.spacing);
        if sharpness > 0.0 {
            let sharp = crowns_at(lattice_place(canopy.lattice, site.point), share);
            crowns.cover = mix(crowns.cover, sharp.cover, sharpness);
            crowns.light = mix(crowns.light, sharp.light, sharpness);
            crowns.rise += sharpness * sharp.rise;
            // The floor between crowns lies in their shade.
            made.color *= 1.0 - 0.7 * distant * share * sharpness;
        }
        let cover = distant * crowns.cover * crown_cover(canopy);
        made.color = mix(made.color, color * crowns.light, cover);
        made.rise = mix(made.rise, vec3f(crowns.rise.x, 0.0, crowns.rise.y), cover);
        made.roughness = mix(made.roughness, 1.0, cover);
        made.occlusion = mix(made.occlusion, 0.75, cover);
    }
    return made;
}

// A plant is drawn until it is a few pixels wide, so its distance tells how much of its spacing it fills.
fn crown_cover(canopy: Canopy) -> f32 {
    let width = canopy.distance / 200.0 / canopy.spacing;
    return saturate(width * width);
}
