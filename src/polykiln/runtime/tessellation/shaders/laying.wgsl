// How a source hands over a tile: as runs of its pattern's triangles, each marked with the eyes that may show it.

const COUNTS = u32(MOST_STREAMS * COUNTED_MARKS);
const EVERY_EYE = (1u << EYES) - 1u;
const EACH_BYTE = 0x01010101u;

// All but its runs start each frame at zero.
struct Laid {
    // By stream and mark: the triangles that have it after culling, and those that have been listed so far.
    marked: array<atomic<u32>, COUNTS>,
    listed: array<atomic<u32>, COUNTS>,
    run_count: atomic<u32>,
    runs: array<Run>,
}

var<storage, read_write> laid: Laid;

// Its vertices follow each other as its pattern's points do, and share one record.
struct LaidTile {
    pattern: Pattern,
    first_vertex: u32,
    stream: u32,
    is_flipped: bool,
}

fn run_count_of(pattern: Pattern) -> u32 {
    return (pattern.triangle_count + RUN_LENGTH - 1u) / RUN_LENGTH;
}

// Returns the first.
fn take_runs(pattern: Pattern) -> u32 {
    return atomicAdd(&laid.run_count, run_count_of(pattern));
}

// Marks past the pattern's last triangle are dropped.
fn lay_run(tile: LaidTile, first_run: u32, number: u32, marks: vec2u) {
    let bits = 8u * min(tile.pattern.triangle_count - RUN_LENGTH * number, RUN_LENGTH);
    let kept = vec2u(extractBits(marks.x, 0u, min(bits, 32u)), extractBits(marks.y, 0u, max(bits, 32u) - 32u));
    let word = triangle_address(tile.pattern, RUN_LENGTH * number) | tile.stream << 24u | u32(tile.is_flipped) << 31u;
    laid.runs[first_run + number] = Run(tile.first_vertex, word, kept);
}

// As a run holds them for that triangle.
fn run_marks(triangle: u32, marks: u32) -> vec2u {
    return select(vec2u(), vec2u(marks << (8u * (triangle % 4u))), vec2u(triangle / 4u) == vec2u(0u, 1u));
}

fn marks_of(run: Run, triangle: u32) -> u32 {
    return (select(run.marks.x, run.marks.y, triangle >= 4u) >> (8u * (triangle % 4u))) & 255u;
}

fn stream_of(run: Run) -> u32 {
    return (run.word >> 24u) & 127u;
}

fn vertices_of(run: Run, triangle: u32) -> vec3u {
    let numbers = run.first_vertex + triangle_at((run.word & 0xffffffu) + triangle);
    return select(numbers, numbers.zyx, (run.word >> 31u) == 1u);
}
