// The share of the sun that a flock's own particles let through.

var<storage, read> shades: array<u32>;

// Of the light that a veil stops, this share is scattered onward, and fades so many times more slowly.
const PASSED_ON = 0.35;
const SLOWER = 8.0;

// Under a tent of four texels a side. A particle shades only what lies further behind it than `clearance`, in texels.
fn past_tops(first: u32, place: vec3f, clearance: f32) -> f32 {
    if any(place.xy < vec2f(1.0)) || any(place.xy >= vec2f(TOPS_SIDE - 2)) {
        return 1.0;
    }
    var hidden = 0.0;
    for (var tap = 0u; tap < 16u; tap++) {
        let texel = vec2u(place.xy) + vec2u(tap % 4u, tap / 4u) - 1u;
        let weights = 0.5 - abs(vec2f(texel) - place.xy) / 4.0;
        let top = bitcast<f32>(shades[first + texel.y * TOPS_SIDE + texel.x]);
        hidden += weights.x * weights.y * f32(top > 0.0) * saturate((top - TOPS_SIDE - place.z - clearance) / 2.0);
    }
    return saturate(1.0 - hidden);
}

fn past_veil(first: u32, place: vec3f) -> f32 {
    if any(place.xy < vec2f()) || any(place >= vec3f(VEIL_SIDE - 1)) {
        return 1.0;
    }
    let within = max(place, vec3f());
    var units = 0.0;
    for (var tap = 0u; tap < 8u; tap++) {
        let voxel = vec3u(within) + ((vec3u(tap) >> vec3u(0u, 1u, 2u)) & vec3u(1u));
        let weights = 1.0 - abs(vec3f(voxel) - within);
        units += weights.x * weights.y * weights.z * f32(shades[first + (voxel.z * VEIL_SIDE + voxel.y) * VEIL_SIDE + voxel.x]);
    }
    return mix(exp(-units / VEIL_UNITS), exp(-units / VEIL_UNITS / SLOWER), PASSED_ON);
}

// At a place in the flock's space.
fn past_particles(shade: u32, first: u32, shade_from_flock: mat3x4f, place: vec3f, radius: f32) -> f32 {
    let mapped = vec4f(place, 1.0) * shade_from_flock;
    if shade == SHADE_TOPS {
        return past_tops(first, mapped, select(-1.0, radius * length(shade_from_flock[0].xyz) + 0.5, radius > 0.0));
    }
    if shade == SHADE_VEIL {
        return past_veil(first, mapped);
    }
    return 1.0;
}
