// Where the sea's surface is. A place is an X and a Z relative to the camera; a rest is where water would be in a calm.

var<storage, read> sea: Sea;
var waves: texture_2d_array<f32>;
var wave_sampler: sampler;

fn band_vector(band: u32, vector: vec2f) -> vec2f {
    let axis = sea.bands[band].axis;
    return vec2f(dot(axis, vector), axis.x * vector.y - axis.y * vector.x);
}

fn band_shares(band: u32, rest: vec2f) -> vec2f {
    return band_vector(band, rest) + sea.bands[band].origin + 0.5 / WAVE_SIDE;
}

fn band_mip(band: u32, width: f32) -> f32 {
    return log2(max(width / sea.bands[band].texel, 1.0));
}

// Past the last mip, a band fades out.
fn mip_share(mip: f32) -> f32 {
    return 1.0 - smoothstep(WAVE_MIPS - 1.0, WAVE_MIPS + 0.7, mip);
}

fn shoaling_gain(band: u32, depth: f32) -> f32 {
    return select(1.0, 1.0 - exp(-max(depth, 0.0) / sea.bands[band].shoaling_depth), HAS_BED);
}

// Of the waves that the mesh can hold at that distance.
fn mesh_width(rest: vec2f) -> f32 {
    return max(1.2 * length(vec3f(rest, sea.level)) / sea.reach, SEA_FINEST_CELL);
}

// It ends with the mesh, which then lies on the sphere that is drawn beyond it.
fn mesh_share(rest: vec2f) -> f32 {
    return 1.0 - smoothstep(0.5, 0.95, length(vec3f(rest, sea.level)) / ring_radius(sea.last_ring));
}

fn ring_radius(ring: u32) -> f32 {
    return sea.reach * SEA_FINEST_CELL * f32(1u << ring);
}

fn wave_shift(rest: vec2f, depth: f32) -> vec3f {
    var shift = vec3f();
    for (var band = 0u; band < LOW_BANDS; band++) {
        let mip = band_mip(band, mesh_width(rest));
        let own = textureSampleLevel(waves, wave_sampler, band_shares(band, rest), FIRST_SHIFT_LAYER + band, mip).xyz;
        shift += own * mip_share(mip) * shoaling_gain(band, depth);
    }
    return shift * mesh_share(rest);
}

// Of the water that has come to be over a place.
fn rest_under(place: vec2f, depth: f32, steps: u32) -> vec2f {
    var rest = place;
    for (var step = 0u; step < steps; step++) {
        rest = place - wave_shift(rest, depth).xz;
    }
    return rest;
}

fn both_eddies(one: Eddy, other: Eddy) -> Eddy {
    return Eddy(one.height + other.height, one.slope + other.slope, max(one.foam, other.foam));
}

// All that is not the wind's doing.
fn stirring_at(rest: vec2f, bed: vec3f, width: f32) -> Eddy {
    var sum = eddy_at(rest, width);
    for (var number = 0u; HAS_WAKES && number < sea.wake_count; number++) {
        let own = rest - sea.wakes[number].origin;
        if all(own > sea.wakes[number].low) && all(own < sea.wakes[number].high) {
            sum = both_eddies(sum, wake_at(number, own, width));
        }
    }
    sum.height *= select(1.0, saturate(bed.x), HAS_BED);
    return both_eddies(sum, surf_at(rest, bed, width));
}

fn still_level(place: vec2f) -> f32 {
    return sea.level - select(dot(place, place) / (2.0 * PLANET_RADIUS), 0.0, HAS_BED);
}

fn surface_point(rest: vec2f) -> vec3f {
    let bed = bed_at(rest);
    let lift = stirring_at(rest, bed, mesh_width(rest)).height * mesh_share(rest);
    return vec3f(rest.x, still_level(rest) + lift, rest.y) + wave_shift(rest, bed.x);
}
