// Draws a flock into its map of shade, from the sun. Maxima and sums of integers are the same in any order.

var<storage, read_write> shades: array<atomic<u32>>;

// In voxels.
const WIDEST_SPREAD = 3.0;

fn opacity_of(shown: Shown) -> f32 {
    return curve_at(shown.particle.emitter, OPACITY, shown.age / shown.particle.life);
}

// A texel holds the height of the highest solid particle, towards the sun.
fn cast_top(place: vec3f, radius: f32) {
    let low = max(vec2i(ceil(place.xy - radius)), vec2i());
    let high = min(vec2i(floor(place.xy + radius)), vec2i(TOPS_SIDE - 1));
    for (var y = low.y; y <= high.y; y++) {
        for (var x = low.x; x <= high.x; x++) {
            if distance(vec2f(vec2i(x, y)), place.xy) <= radius {
                // Above 0, floats are in the order of their bits.
                atomicMax(&shades[placing.first_shade + u32(y * TOPS_SIDE + x)], bitcast<u32>(max(place.z + TOPS_SIDE, 0.0)));
            }
        }
    }
}

// A voxel holds the optical depth across it.
fn cast_veil(place: vec3f, radius: f32, opacity: f32) {
    let spread = clamp(1.5 * radius, 1.0, WIDEST_SPREAD);
    // It fades towards the map's sides, so that no shadow ends at a line.
    let inside = saturate((VEIL_SIDE / 2 - abs(place - VEIL_SIDE / 2)) / (VEIL_SIDE / 8));
    let peak = inside.x * inside.y * inside.z * min(opacity * 3.14159265 * radius * radius / (spread * spread * spread), 4.0);
    let low = max(vec3i(ceil(place - spread)), vec3i());
    let high = min(vec3i(floor(place + spread)), vec3i(VEIL_SIDE - 1));
    for (var z = low.z; z <= high.z; z++) {
        for (var y = low.y; y <= high.y; y++) {
            for (var x = low.x; x <= high.x; x++) {
                let weights = saturate(1.0 - abs(vec3f(vec3i(x, y, z)) - place) / spread);
                let units = u32(peak * weights.x * weights.y * weights.z * VEIL_UNITS + 0.5);
                atomicAdd(&shades[placing.first_shade + u32((z * VEIL_SIDE + y) * VEIL_SIDE + x)], units);
            }
        }
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn cast_shade(@builtin(global_invocation_id) at: vec3u) {
    if at.x >= placing.slots {
        return;
    }
    let shown = shown_in(at.x);
    let place = vec4f(shown.place, 1.0) * placing.shade_from_flock;
    let radius = shown.radius * length(placing.shade_from_flock[0].xyz);
    if radius == 0.0 || any(abs(place) > vec3f(1e6)) {
        return;
    }
    if placing.shade == SHADE_VEIL {
        cast_veil(place, radius, opacity_of(shown));
    } else if emitters[shown.particle.emitter].is_solid == 1u && opacity_of(shown) > 0.5 {
        cast_top(place, radius);
    }
}

// Then a voxel holds the optical depth from its middle to the sun.
@compute @workgroup_size(GROUP_SIZE)
fn sum_veil(@builtin(global_invocation_id) at: vec3u) {
    var above = 0u;
    for (var z = VEIL_SIDE - 1; z >= 0; z--) {
        let voxel = placing.first_shade + u32(z * VEIL_SIDE * VEIL_SIDE) + at.x;
        let own = atomicLoad(&shades[voxel]);
        atomicStore(&shades[voxel], above + own / 2u);
        above += own;
    }
}
