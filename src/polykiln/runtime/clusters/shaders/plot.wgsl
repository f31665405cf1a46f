// How compute writes a sample.
//
// WebGPU has no 64-bit atomics. So depths are settled first, and then the same code runs again to name the winners.

var<uniform> frame: Frame;
var<storage, read> indices: array<u32>;
var<storage, read> records: array<Record>;
var<storage, read_write> canvas: array<atomic<u32>>;
var scanned: texture_storage_2d_array<rg32uint, write>;

// In an entry's second word, once any of it has been the nearest at some sample. Only those entries are named.
const HAS_WON = 1u << 30u;
var<private> has_won: bool;

// From its pixel's corner.
fn sample_place(eye: u32, sample: u32) -> vec2f {
    return select(vec2f(0.5), sample_offset(sample), eye == VIEW);
}

// Those of all four samples: across, then down. A cascade's are all in the middle.
fn sample_places(eye: u32) -> mat2x4f {
    return transpose(mat4x2f(sample_place(eye, 0u), sample_place(eye, 1u), sample_place(eye, 2u), sample_place(eye, 3u)));
}

fn sample_count(eye: u32) -> u32 {
    return select(1u, u32(SAMPLES), eye == VIEW);
}

// All of a pixel's samples at once, so that a thread waits for memory only once.
fn held_at(eye: u32, pixel: vec2u) -> vec4u {
    if eye != VIEW {
        return vec4u(atomicLoad(&canvas[shadow_index(eye - 1u, pixel)]), vec3u(0xffffffffu));
    }
    let at = canvas_index(pixel, 0u);
    return vec4u(atomicLoad(&canvas[at]), atomicLoad(&canvas[at + 1u]), atomicLoad(&canvas[at + 2u]), atomicLoad(&canvas[at + 3u]));
}

// A nearness of zero is no cover.
fn wins_over(held: vec4u, nearness: vec4f) -> vec4<bool> {
    let bits = bitcast<vec4u>(nearness);
    return select(bits > held, (bits == held) & (bits != vec4u()), turn.is_naming == 1u);
}

fn plot_winners(task: Task, triangles: vec4u, pixel: vec2u, nearness: vec4f, wins: vec4<bool>) {
    let at = select(shadow_index(max(task.eye, 1u) - 1u, pixel), canvas_index(pixel, 0u), task.eye == VIEW);
    has_won |= task.eye == VIEW && any(wins);
    for (var left = dot(vec4u(wins), vec4u(1u, 2u, 4u, 8u)); left != 0u; left &= left - 1u) {
        let sample = firstTrailingBit(left);
        let own = vec4u(vec4u(0u, 1u, 2u, 3u) == vec4u(sample));
        if turn.is_naming == 1u {
            textureStore(scanned, pixel, sample, vec4u(task.record, dot(triangles, own), 0u, 0u));
        } else {
            atomicMax(&canvas[at + sample], dot(bitcast<vec4u>(nearness), own));
        }
    }
}

fn plot(task: Task, triangles: vec4u, pixel: vec2u, nearness: vec4f) {
    if task.eye != VIEW {
        atomicMax(&canvas[shadow_index(task.eye - 1u, pixel)], bitcast<u32>(nearness.x));
        return;
    }
    plot_winners(task, triangles, pixel, nearness, wins_over(held_at(VIEW, pixel), nearness));
}

// The coverage past which each sample is taken. Every one's is as likely to be any from 0 to 1, so that layers of
// foliage add up as they would if blended. They hang on `word` alone, and so hold still. As `evenness` rises to 1 they
// move to the middles of their steps, where they leave an outline in its place.
fn thresholds_of(eye: u32, word: u32, evenness: f32) -> vec4f {
    let ranks = select(vec4u(), (vec4u(0u, 2u, 3u, 1u) + word) & vec4u(3u), eye == VIEW);
    return (vec4f(ranks) + mix((f32(word >> 24u) + 0.5) / 256.0, 0.5, evenness)) / f32(sample_count(eye));
}

// The first of a list's entries that this turn runs over.
fn turn_start(list: u32) -> u32 {
    return select(phase_start(list), 0u, turn.is_naming == 1u);
}

fn is_passed_over(entry: vec2u) -> bool {
    return turn.is_naming == 1u && (entry.y & HAS_WON) == 0u;
}

fn note_win(list: u32, number: u32, entry: vec2u) {
    if has_won && turn.is_naming == 0u {
        lists[cut.lists[list].x + number].y = entry.y | HAS_WON;
    }
    has_won = false;
}
