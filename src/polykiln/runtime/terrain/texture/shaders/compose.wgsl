// Composes pages. A texel depends on its own point and its size alone, so pages join without seams.

var<storage, read> indices: array<u32>;
// Each page's column and row; its level of heights, above a byte of its depth; and its slot.
var<uniform> jobs: array<vec4u, PAGES_AT_ONCE>;
var composed: texture_storage_2d_array<rgba8unorm, write>;
var texture_sampler: sampler;
// Of 512, 1024 and 2048 texels a side.
var images_0: texture_2d_array<f32>;
var images_1: texture_2d_array<f32>;
var images_2: texture_2d_array<f32>;

// A layer that is higher by its whole relief has 2 to this power times the weight.
const HEIGHT_BIAS = 16.0;
// What fraying adds to a layer's height, for each of its spreads.
const FRAYING = 0.09;
const SLOPE_FRAYING = 0.08;
// Pages are filtered again as they are read, so images are read as for texels of this share of their width.
const CRISPNESS = 0.55;
const LEAST_SHARE = 0.004;
// Of a layer's relief, what a road keeps.
const ROAD_RELIEF = 0.25;

struct Composed {
    color: vec3f,
    mean: vec3f,
    rise: vec3f,
    roughness: f32,
    occlusion: f32,
    relief: f32,
    softness: f32,
}

// Squaring a share makes up for the heights, which would else let the rarer layer through too often.
fn blend_weight(share: f32, height: f32, sharpness: f32) -> f32 {
    return (share - LEAST_SHARE) * pow(share, sharpness) * exp2(HEIGHT_BIAS * height);
}

var<private> shares: array<f32, NO_LAYER + 1>;

// From the last layer down, each takes its share of what is left. Returns a bit for each layer that has any.
fn share_out(point: vec2i, sample: GroundSample, footprint: f32, whole: f32) -> u32 {
    let here = vec2f(sample.height, length(sample.slope));
    var likely = 0u;
    for (var number = 1u; number < palette.layer_count; number++) {
        let bounds = palette.layers[number].bounds;
        likely |= u32(all(here > bounds.xz) && all(here < bounds.yw)) << number;
    }
    var left = whole;
    var present = 0u;
    loop {
        if likely != 0u {
            let number = firstLeadingBit(likely);
            likely ^= 1u << number;
            let share = left * rule_share_over(palette.layers[number].rule, point, sample, footprint);
            shares[number] = share;
            present |= u32(share > LEAST_SHARE) << number;
            left -= share;
        }
        continuing {
            break if likely == 0u || left <= LEAST_SHARE;
        }
    }
    shares[0] = left;
    return present | u32(left > LEAST_SHARE);
}

// Roads and bare earth take their shares first.
fn blended_layers(site: Site, sample: GroundSample, footprint: f32, marked: Marked, road: f32, variation: Variation) -> Composed {
    let earth = (1.0 - road) * earth_share(marked, variation, site, footprint) * f32(palette.earth_layer != NO_LAYER);
    // Real ground is steeper here and flatter there than its map, which makes outcrops.
    var frayed = sample;
    frayed.slope *= 1.0 + SLOPE_FRAYING * clamp(variation.fray.y, -2.0, 2.0);
    var present = share_out(site.point, frayed, footprint, 1.0 - road - earth);
    shares[marked.road_layer] += road;
    shares[palette.earth_layer] += earth;
    present |= (u32(road > LEAST_SHARE) << marked.road_layer) | (u32(earth > LEAST_SHARE) << palette.earth_layer);
    // A road that is narrower than a texel takes its plain share, which squaring and heights would lose.
    let edged = 1.0 - saturate(footprint - 1.0) * saturate(20.0 * road);
    var sum: Composed;
    var total = 0.0;
    loop {
        let number = firstTrailingBit(present);
        let layer = palette.layers[number];
        let stacked = laid_layer(layer, site, true);
        let turn = 2.4 * f32(number);
        let is_bedrock = layer.is_bedrock == 1u;
        // Bedrock stands out of ridges, and what is loose gathers in gullies.
        let bared = select(min(2.0 * layer.softness, 0.3), -0.4, is_bedrock) * variation.hollowness;
        let fray = (FRAYING * dot(variation.fray, vec2f(cos(turn), sin(turn))) + bared) * (1.0 - smoothstep(0.0, 0.1, road));
        let weight = blend_weight(shares[number], (stacked.stature + fray) * edged, edged * saturate(1.5 * variation.sharpness));
        // This noise is laid from above, and would stretch down a cliff.
        let crags = variation.crags * smoothstep(0.15, 0.7, site.normal.y) * f32(is_bedrock);
        let hummocks = select(variation.rise * (5.0 - 4.0 * site.normal.y), crags.xy, is_bedrock) * (1.0 - road);
        sum.color += weight * exp2(crags.z) * varied(stacked.laid.color, layer.color, variation.tint * (1.0 - 0.7 * road));
        sum.mean += weight * layer.color;
        sum.rise += weight * (stacked.laid.rise + vec3f(hummocks.x, 0.0, hummocks.y));
        sum.roughness += weight * layer.roughness;
        sum.occlusion += weight * stacked.laid.occlusion;
        sum.relief += weight * stacked.laid.height * layer.relief;
        sum.softness += weight * layer.softness;
        total += weight;
        continuing {
            present &= present - 1u;
            break if present == 0u;
        }
    }
    let each = 1.0 / total;
    return Composed(sum.color * each, sum.mean * each, sum.rise * each, sum.roughness * each, sum.occlusion * each, sum.relief * each, sum.softness * each);
}

fn with_wear(bare: Composed, worn: Worn, road: f32, footprint: f32, variation: Variation) -> Composed {
    var made = bare;
    if road > 0.0 {
        made.color *= 1.0 + road * wheel_wear(worn.marked, footprint) * (0.2 + 0.05 * variation.fray.x);
        // Paint wears off the high grains first.
        let paint = paint_share(worn.marked, footprint) * saturate(0.85 + 0.08 * variation.fray.y - 40.0 * abs(made.relief));
        made.color = mix(made.color, PAINT, paint);
        made.roughness = mix(made.roughness, 0.6, paint);
        made.relief *= mix(1.0, ROAD_RELIEF, road);
    }
    made.color = scorched(made.color, worn.marked, variation);
    let depth = made.softness * (1.0 + 0.12 * variation.fray.x);
    let trodden = saturate(-worn.track.x) * saturate(made.softness / 0.04);
    made.relief = made.relief * (1.0 - 0.5 * trodden) + depth * worn.track.x;
    made.rise += depth * vec3f(worn.track.y, 0.0, worn.track.z);
    made.color *= 1.0 - 0.12 * trodden;
    made.occlusion *= 1.0 - 0.3 * trodden;
    return made;
}

@compute @workgroup_size(8, 8)
fn compose(@builtin(global_invocation_id) at: vec3u) {
    let job = jobs[at.z];
    let bits = texel_bits(job.z & 255u);
    let texel = vec2i((job.xy << vec2u(PAGE_BITS)) + at.xy) - PAGE_BORDER;
    let point = clamp((texel << vec2u(bits)) + (1 << (bits - 1u)), vec2i(), ground.end);
    let footprint = f32(1u << bits) * sqrt(ground.step_size.x * ground.step_size.y);

    var sample = ground_sample(point, job.z >> 8u);
    let worn = worn_at(point, footprint);
    // Banks that are narrower than a texel would speckle it.
    if worn.marked.bank > 0.0 && worn.marked.crater == 0.0 && footprint > ROAD_VERGE {
        sample.slope = mix(cell_slope(ground_cell(point, sample.level)), sample.slope, saturate(2.0 - footprint / ROAD_VERGE));
    }
    let normal = normalize(vec3f(-sample.slope.x, 1.0, -sample.slope.y));
    // Down a slope, a texel covers more of the ground.
    let site = Site(point, sample.height, normal, CRISPNESS * footprint * inverseSqrt(normal.y));
    let variation = variation_at(point, sample.level, footprint);
    let road = road_share(worn.marked, variation, footprint);
    var made = blended_layers(site, sample, footprint, worn.marked, road, variation);
    made = with_wear(made, worn, road, footprint, variation);
    made = under_canopies(made, Site(point, sample.height, normal, footprint), sample, worn.marked, variation);

    // Eight bits would draw bands on smooth snow.
    let dither = (unpack4x8unorm(lattice_bits(9u, point)).xy - 0.5) * (0.98 / 255.0);
    // Relief only lifts, which on a cliff would slide it along itself.
    let relief = made.relief * smoothstep(0.25, 0.7, normal.y);
    let place = slot_corner(job.w) + at.xy;
    textureStore(composed, place, 0, vec4f(srgb_from_linear(saturate(made.color)), made.roughness));
    textureStore(composed, place, 1, vec4f(encoded_normal(bent_normal(normal, made.rise)) + dither, made.occlusion, encoded_relief(relief)));
}
