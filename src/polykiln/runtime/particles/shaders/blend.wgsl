// Blends each tile's sprites from front to back. Blending is associative, so a tile's list is cut into runs, which are
// blended side by side and then joined. A million sprites in one tile are thus shared among thousands of workgroups.

var<uniform> frame: Frame;
var nearness: texture_2d<u32>;
var shaded: texture_2d<f32>;
var blended: texture_storage_2d<rgba16float, write>;
var<storage, read> sprites: array<Sprite>;
var<storage, read> listed: array<vec2u>;
var<storage, read> entry_count: u32;
var<storage, read> tile_starts: array<u32>;
var<storage, read_write> runs: array<vec2u>;

const RUN = u32(GROUP_SIZE);
// Behind this much, not even a spark shows.
const OPAQUE = 0.99995;
const FULL = 3.0;

var<workgroup> staged: array<Sprite, RUN>;

fn tiles_across() -> u32 {
    return (frame.size.x + TILE_SIDE - 1u) / TILE_SIDE;
}

fn pixel_at(place: vec2u) -> Pixel {
    let middle = vec2f(place) + 0.5;
    let samples = bitcast<vec4f>(textureLoad(nearness, min(place, frame.size - 1u), 0));
    let back = -normalize(ray_through(middle));
    let right = normalize(cross(back, frame.ray_down));
    let axes = mat3x3f(right, cross(right, back), back);
    return Pixel(middle, frame.near / max(samples, vec4f(1e-20)), frame.toward_sun * axes, vec3f(0.0, 1.0, 0.0) * axes);
}

// Each channel fills in its own time, as a sensor's do, so that fire pales through yellow and not through pink.
fn overexposed(light: vec3f) -> vec3f {
    let peak = max(brightest(light), 1.0);
    return mix(light, peak * (1.0 - exp(-light / FULL)) / (1.0 - exp(-peak / FULL)), smoothstep(1.0, FULL, peak));
}

// Of up to a run of entries. Every lane must call it.
fn with_entries(in_front: vec4f, first: u32, end: u32, pixel: Pixel, lane: u32) -> vec4f {
    if first + lane < end {
        staged[lane] = sprites[listed[first + lane].y];
    }
    workgroupBarrier();
    var sum = in_front;
    for (var at = 0u; first + at < end && sum.a < OPAQUE; at++) {
        sum += (1.0 - sum.a) * splat(staged[at], pixel);
    }
    workgroupBarrier();
    return sum;
}

// Those runs that lie wholly in one tile.
@compute @workgroup_size(TILE_SIDE, TILE_SIDE)
fn blend_runs(@builtin(workgroup_id) run: vec3u, @builtin(local_invocation_id) within: vec3u, @builtin(local_invocation_index) lane: u32) {
    let first = run.x * RUN;
    if first + RUN > entry_count || listed[first].x != listed[first + RUN - 1u].x {
        return;
    }
    let tile = vec2u(listed[first].x % tiles_across(), listed[first].x / tiles_across());
    runs[first + lane] = packed_halves(with_entries(vec4f(), first, first + RUN, pixel_at(tile * TILE_SIDE + within.xy), lane));
}

@compute @workgroup_size(TILE_SIDE, TILE_SIDE)
fn blend_tiles(@builtin(workgroup_id) tile: vec3u, @builtin(global_invocation_id) at: vec3u, @builtin(local_invocation_index) lane: u32) {
    let first = tile_starts[tile.y * tiles_across() + tile.x];
    let end = tile_starts[tile.y * tiles_across() + tile.x + 1u];
    var sum = vec4f();
    if first < end {
        let pixel = pixel_at(at.xy);
        let first_run = min((first + RUN - 1u) / RUN * RUN, end);
        let last_run = max(end / RUN * RUN, first_run);
        sum = with_entries(sum, first, first_run, pixel, lane);
        for (var run = first_run; run < last_run && sum.a < OPAQUE; run += RUN) {
            sum += (1.0 - sum.a) * unpacked_halves(runs[run + lane]);
        }
        sum = with_entries(sum, last_run, end, pixel, lane);
    }
    if all(at.xy < frame.size) {
        var color = textureLoad(shaded, at.xy, 0);
        if any(sum > vec4f()) {
            color = vec4f(tone_mapped(overexposed(sum.rgb) + (1.0 - sum.a) * before_tone_mapping(color.rgb)), mix(color.a, 1.0, sum.a));
        }
        textureStore(blended, at.xy, color);
    }
}
