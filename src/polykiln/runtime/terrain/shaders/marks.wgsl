// Roads, craters and tracks. geometry/terrain/marks.py does the same on the CPU.

struct Marked {
    beyond_road: f32,
    across: f32,
    along: f32,
    half_width: f32,
    road_layer: u32,
    has_lines: bool,
    bank: f32,
    crater: f32,
    track: f32,
}

struct NearStroke {
    distance: f32,
    beyond: f32,
    across: f32,
    along: f32,
    half_width: f32,
    bank: f32,
    value: f32,
}

const NO_ROAD = 1e9;

fn square_key(point: vec2i, bits: u32) -> u32 {
    let square = vec2u(point >> vec2u(bits));
    var key = square.x * 0x2545F491u + square.y * 0x1B873593u + bits * 0x3C6EF372u;
    key = (key ^ (key >> 15u)) * 0x2C1B3C6Du;
    return key ^ (key >> 13u);
}

// The addresses from which, and up to which, its entries lie.
fn bucket_in(table: vec2u, key: u32) -> vec2u {
    let at = table.x + (key & table.y);
    return vec2u(indices[at], indices[at + 1u]);
}

fn strokes_near(table: StrokeTable, point: vec2i) -> vec2u {
    if table.count == 0u {
        return vec2u();
    }
    return bucket_in(table.bins, square_key(point, table.bits));
}

fn is_marked(point: vec2i) -> bool {
    let roads = strokes_near(ground.roads, point);
    let craters = strokes_near(ground.craters, point);
    return roads.x < roads.y || craters.x < craters.y;
}

// On the part of the stroke up to that share of its length.
fn nearest_within(stroke: u32, point: vec2i, most: f32) -> NearStroke {
    let ends = bitcast<vec4i>(ground_row(stroke));
    let sizes = bitcast<vec4f>(ground_row(stroke + 4u));
    let run = vec2f(ends.zw - ends.xy) * ground.step_size;
    let offset = vec2f(point - ends.xy) * ground.step_size;
    let square = max(dot(run, run), 1e-12);
    let ahead = dot(offset, run) / square;
    let share = clamp(ahead, 0.0, most);
    let distance = length(offset - share * run);
    return NearStroke(
        distance,
        distance - sizes.z,
        select(distance, -distance, run.x * offset.y < run.y * offset.x),
        ground_float(stroke + 9u) + share * sqrt(square),
        sizes.z,
        mix(sizes.w, ground_float(stroke + 8u), share),
        sizes.x + clamp(ahead, -1.0, 2.0) * (sizes.y - sizes.x),
    );
}

fn nearest_on(stroke: u32, point: vec2i) -> NearStroke {
    return nearest_within(stroke, point, 1.0);
}

fn falling(share: f32) -> f32 {
    return 1.0 - smoothstep(0.0, 1.0, share);
}

fn grading_shift(point: vec2i, height: f32) -> f32 {
    let listed = strokes_near(ground.roads, point);
    var least = NO_ROAD;
    var strength = 0.0;
    for (var at = listed.x; at < listed.y; at++) {
        let near = nearest_on(indices[at], point);
        least = min(least, near.beyond);
        strength = max(strength, falling(near.beyond / near.bank));
    }
    if strength == 0.0 {
        return 0.0;
    }
    let spread = ROAD_SHARPNESS + BANK_SOFTNESS * max(least, 0.0) * max(least, 0.0);
    var sums = vec2f();
    for (var at = listed.x; at < listed.y; at++) {
        let near = nearest_on(indices[at], point);
        let farther = near.beyond - least;
        let nearness = 1.0 / (1.0 + farther * (2.0 * near.distance - farther) / spread);
        sums += vec2f(near.value - height, 1.0) * falling(near.beyond / near.bank) * (nearness * nearness) * (nearness * nearness);
    }
    return strength * sums.x / max(sums.y, 1e-36);
}

fn crater_profile(share: f32) -> f32 {
    let bowl = CRATER_RIM_HEIGHT - (1.0 + CRATER_RIM_HEIGHT) * falling(share * share);
    return select(CRATER_RIM_HEIGHT * falling((share - 1.0) / CRATER_RIM), bowl, share < 1.0);
}

// What marks add to a height.
fn marked_shift(point: vec2i, height: f32) -> f32 {
    var shift = grading_shift(point, height);
    let listed = strokes_near(ground.craters, point);
    for (var at = listed.x; at < listed.y; at++) {
        let near = nearest_on(indices[at], point);
        shift += near.value * crater_profile(near.distance / near.half_width);
    }
    return shift;
}

fn marked_height(point: vec2i, height: f32) -> f32 {
    return height + marked_shift(point, height);
}

// `track` is 1 in the rut, and falls to 0 over half its width to either side.
fn marks_at(point: vec2i) -> Marked {
    var marked: Marked;
    marked.beyond_road = NO_ROAD;
    var listed = strokes_near(ground.roads, point);
    for (var at = listed.x; at < listed.y; at++) {
        let stroke = indices[at];
        let near = nearest_on(stroke, point);
        marked.bank = max(marked.bank, falling(near.beyond / near.bank));
        if near.beyond < min(marked.beyond_road, max(near.bank, ROAD_VERGE)) {
            let layer = u32(ground_float(stroke + 10u));
            marked = Marked(near.beyond, near.across, near.along, near.half_width, layer, indices[stroke + 11u] != 0u, marked.bank, 0.0, 0.0);
        }
    }
    listed = strokes_near(ground.craters, point);
    for (var at = listed.x; at < listed.y; at++) {
        let near = nearest_on(indices[at], point);
        marked.crater = max(marked.crater, falling(near.beyond / near.bank));
    }
    listed = strokes_near(ground.tracks, point);
    for (var at = listed.x; at < listed.y; at++) {
        let times = vec2f(ground_float(indices[at] + 4u), ground_float(indices[at] + 5u));
        if ground.seconds >= times.x {
            let pressed = select(1.0, (ground.seconds - times.x) / (times.y - times.x), ground.seconds < times.y);
            let near = nearest_within(indices[at], point, pressed);
            marked.track = max(marked.track, falling((near.distance - near.half_width / 2.0) / (near.half_width / 2.0 + near.bank)));
        }
    }
    return marked;
}
