// Which plant, if any, stands in a cell of a bed's grid. That hangs on the cell alone, and never on the camera.

// The share of its cell in which a plant may stand, which keeps trunks apart.
const SOWING_JITTER = 0.8;
// A plant grows from nothing over this share of the distance at which it ends.
const GROWING_SHARE = 0.15;
// As cover thins out, what is left widens by up to this much.
const MOST_WIDENING = 2.5;
const MOST_SCORCHING = 0.02;

const DRAW_RANK = 6u;
const DRAW_KIND = 7u;
const DRAW_VARIANT = 8u;

struct Plant {
    exists: bool,
    herd: u32,
    seed: u32,
    world_from_model: mat3x4f,
}

// The share of its planting's distance at which a plant ends. Those that are left fall with the square of the distance.
fn end_share(seed: u32, full_share: f32) -> f32 {
    return full_share * inverseSqrt(mix(full_share * full_share, 1.0, random_share(seed, DRAW_RANK)));
}

// From the bounds of the block that it lies in, before any height is read.
fn may_be_seen(bed: Sowing, point: vec2i, end: f32) -> bool {
    let bits = min(ground.cell_bits + bed.level + 4u, GROUND_ROOT_BITS);
    let node = ground_node(GROUND_ROOT_BITS - bits, vec2u(point) >> vec2u(bits));
    let middle = ground_position(point, (node.low + node.high) / 2.0);
    let half = (node.high - node.low) / 2.0 + node.error;
    if length(vec3f(middle.xz, max(abs(middle.y) - half, 0.0))) >= end {
        return false;
    }
    let sphere = vec4f(middle, half + bed.largest * select(1.0, MOST_WIDENING, bed.is_cover == 1u));
    for (var eye = 0u; eye <= frame.cascade_count; eye++) {
        if is_within(eye, sphere) && (eye == VIEW || casts_in(eye, bed, 2.0 * bed.largest)) {
            return true;
        }
    }
    return false;
}

// In texels. A smaller shadow would be lost in the filter.
const LEAST_CASTER = 2.0;
const LEAST_CASTING_COVER = 16.0;

fn casts_in(eye: u32, bed: Sowing, diameter: f32) -> bool {
    return diameter > frame.cascades[eye - 1u].texel * select(LEAST_CASTER, LEAST_CASTING_COVER, bed.is_cover == 1u);
}

// Each rule of the bed has its share's chance, or where they add up to more than 1, its part of their sum.
fn chosen_herd(first: u32, point: vec2i, sample: GroundSample, seed: u32) -> u32 {
    var chosen = NO_NUMBER;
    var total = 0.0;
    for (var herd = first; herd < first + herds[first].sowing.bed_size; herd += herds[herd].sowing.variants) {
        let share = rule_share(herds[herd].sowing.rule, point, sample);
        total += share;
        if random_share(random_word(seed, DRAW_KIND), herd - first) * total < share {
            chosen = herd + random_word(seed, DRAW_VARIANT) % herds[herd].sowing.variants;
        }
    }
    return select(NO_NUMBER, chosen, random_share(seed, DRAW_DENSITY) < total);
}

// Each cave has a box of steps, and the address of a bit for each of its squares.
fn is_at_a_mouth(point: vec2i) -> bool {
    for (var cave = 0u; cave < indices[cut.first_mouth]; cave++) {
        let at = cut.first_mouth + 1u + MOUTH_WORDS * cave;
        let box = bitcast<vec4i>(ground_row(at));
        if all(point >= box.xy) && all(point < box.zw) {
            let square = vec2u(point - box.xy) >> vec2u(indices[at + 4u]);
            let bit = square.y * indices[at + 5u] + square.x;
            if extractBits(indices[cut.first_mouth + indices[at + 6u] + bit / 32u], bit % 32u, 1u) == 1u {
                return true;
            }
        }
    }
    return false;
}

// `first` is the bed's first herd. Coarsening draws all plants in.
fn sown(first: u32, number: u32) -> Plant {
    let bed = herds[first].sowing;
    let corner = clamp(ground.camera_point / bed.pitch - bed.window / 2, vec2i(), bed.last_corner);
    let cell = corner + vec2i(i32(number) % bed.window.x, i32(number) / bed.window.x);
    let seed = random_word(random_word(bed.seed, u32(cell.x)), u32(cell.y));
    let within = 0.5 + SOWING_JITTER * (unpack2x16unorm(random_word(seed, DRAW_JITTER)) - 0.5);
    let point = cell * bed.pitch + vec2i(within * vec2f(bed.pitch));
    let reach = end_share(seed, bed.full_share) / cut.coarsening;
    if any(point > ground.end) || length(ground_position(point, 0.0).xz) >= reach * bed.farthest {
        return Plant();
    }
    if !may_be_seen(bed, point, reach * bed.farthest) {
        return Plant();
    }
    // At one level, however near it is, so that finer heights change nothing.
    let sample = ground_sample(point, bed.level);
    let herd = chosen_herd(first, point, sample, seed);
    if herd == NO_NUMBER {
        return Plant();
    }
    let own = herds[herd].sowing;
    let marked = marks_at(point);
    if marked.beyond_road < own.clearance || marked.crater > MOST_SCORCHING || is_ground_hole(point, 0u) || is_at_a_mouth(point) {
        return Plant();
    }
    let position = ground_position(point, ground_height(point));
    let distance = length(position) / own.distance;
    let growth = saturate((1.0 - distance / reach) / GROWING_SHARE);
    let scale = mix(own.scales.x, own.scales.y, random_share(seed, DRAW_SCALE)) * growth * (2.0 - growth);
    let width = scale * select(1.0, clamp(distance * cut.coarsening / bed.full_share, 1.0, MOST_WIDENING), bed.is_cover == 1u);
    let heading = 2.0 * PI * (random_share(seed, DRAW_TURN) - 0.5);
    let x = width * vec3f(cos(heading), 0.0, sin(heading));
    let z = width * vec3f(-sin(heading), 0.0, cos(heading));
    let slope = sample.slope * f32(bed.is_cover);
    let y = vec3f(0.0, scale, 0.0) + slope.x * x + slope.y * z;
    let shift = position + own.origin * mat3x3f(x, y, z);
    return Plant(growth > 0.0, herd, seed, mat3x4f(vec4f(x, shift.x), vec4f(y, shift.y), vec4f(z, shift.z)));
}
