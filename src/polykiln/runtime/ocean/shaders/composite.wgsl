// Lays the water between what shading found before it and behind it.

var shaded: texture_2d<f32>;
var before_water: texture_2d<f32>;
var sea_nearness: texture_2d<u32>;
var<storage, read> water_words: array<u32>;
var<storage, read> sea_at_camera: vec4f;
var with_water: texture_storage_2d<rgba16float, write>;

// Where one wave hides another, each is shaded: samples this much farther than the nearest belong to the second.
const FARTHER_WAVE = 0.93;

fn wet_samples(pixel: vec2u) -> u32 {
    return water_words[1u + (frame.size.y + pixel.y) * frame.size.x + pixel.x] % (1u << SAMPLES);
}

fn is_wet(pixel: vec2u) -> bool {
    return wet_samples(pixel) != 0u;
}

fn greatest(values: vec4f) -> f32 {
    return max(max(values.x, values.y), max(values.z, values.w));
}

// The mean of the wet samples, tone-mapped.
fn water_color(pixel: vec2u, wet: vec4<bool>, nearnesses: vec4f, is_submerged: bool, overhead: vec3f) -> vec3f {
    let nearest = greatest(select(vec4f(), nearnesses, wet));
    // Flat water that is seen edge on recedes within a pixel too.
    let recession = frame.near * length(frame.ray_down) / max(abs(sea.level), 1e-3);
    let is_nearer = nearnesses > vec4f(FARTHER_WAVE * nearest - recession);
    let offsets = mat4x2f(sample_offset(0u), sample_offset(1u), sample_offset(2u), sample_offset(3u));
    var sum = vec4f();
    var members = vec4f(wet & is_nearer);
    for (var wave = 0; wave < 2 && greatest(members) > 0.0; wave++) {
        let count = dot(members, vec4f(1.0));
        let depth = frame.near * count / dot(members, nearnesses);
        let ripples = ripples_at(ray_through(vec2f(pixel) + offsets * members / count) * depth, depth);
        var color: vec3f;
        if is_submerged {
            color = through_murk(water_from_below(pixel, ripples, overhead), ripples.position, false, overhead);
        } else {
            color = water_from_above(pixel, ripples, depth);
        }
        sum += count * vec4f(tone_mapped(paled(color)), 1.0);
        members = vec4f(wet & !is_nearer);
    }
    return sum.rgb / sum.a;
}

@compute @workgroup_size(8, 8)
fn composite(@builtin(global_invocation_id) at: vec3u) {
    let pixel = at.xy;
    if any(pixel >= frame.size) {
        return;
    }
    let is_submerged = dot(sea_at_camera, vec4f(ray_through(vec2f(pixel) + 0.5) * frame.near, 1.0)) <= 0.0;
    var overhead = vec3f();
    if is_submerged {
        overhead = sunlight_overhead();
    }
    let wet = (vec4u(wet_samples(pixel)) & vec4u(1u, 2u, 4u, 8u)) != vec4u();
    let own = textureLoad(shaded, pixel, 0);
    var before = vec4f(own.rgb, 1.0);
    var water = vec3f();
    if any(wet) {
        before = textureLoad(before_water, pixel, 0);
        water = water_color(pixel, wet, bitcast<vec4f>(textureLoad(sea_nearness, pixel, 0)), is_submerged, overhead);
    }
    if !all(wet) {
        before = vec4f(dampened(before.rgb / before.a, pixel), 1.0) * before.a;
    }
    if is_submerged && !all(wet) {
        let nearest = max(greatest(select(nearness_of(pixel), vec4f(), wet)), 1e-9 * frame.near);
        let position = ray_through(vec2f(pixel) + 0.5) * frame.near / nearest;
        let solid = through_murk(before_tone_mapping(before.rgb / before.a), position, true, overhead);
        let murk = murk_toward(unit(position), overhead);
        before = vec4f(mix(tone_mapped(murk), tone_mapped(solid), select(own.a, 1.0, any(wet))), 1.0) * before.a;
    }
    let covered = select(max(own.a, dot(vec4f(wet), vec4f(1.0 / SAMPLES))), 1.0, is_submerged);
    textureStore(with_water, pixel, vec4f(before.rgb + water * (1.0 - before.a), covered));
}
