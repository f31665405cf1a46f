// Where the levels keep their cells: in blocks of four, lower left, lower right, upper left and upper right.

var<uniform> pyramid: Pyramid;
var<storage, read> openings: array<vec4u>;

// `tally` counts the tiles by the exponent of their energy, then each level's active tiles, then its idle ones.
const ACTIVE_COUNTS = HISTOGRAMS * EXPONENTS;
const IDLE_COUNTS = ACTIVE_COUNTS + SPARSE_LEVELS;

// A half cell's shares of the nearer neighbour, its own cell and the farther neighbour.
const LINEAR = vec3f(0.25, 0.75, 0.0);
// A quartic B-spline blurs by a multiple of the Laplacian, so it leaves a far field harmonic.
const QUARTIC = vec3f(0.3125, 0.625, 0.0625);

struct Tile {
    is_active: i32,
    listed: i32,
}

fn is_within(place: vec2i, size: vec2i) -> bool {
    return all(vec2u(place) < vec2u(size));
}

fn block_index(level: Level, block: vec2i) -> i32 {
    return level.first_block + block.y * level.blocks.x + block.x;
}

fn corner_of(cell: vec2i) -> i32 {
    return (cell.x & 1) + 2 * (cell.y & 1);
}

fn tile_numbered(level: Level, number: i32) -> vec2i {
    let row = i32(u32(number) / u32(level.tiles.x));
    return vec2i(number - row * level.tiles.x, row);
}

fn total(block: vec4f) -> f32 {
    return (block.x + block.y) + (block.z + block.w);
}

// Of a cell's left, right, lower and upper faces.
fn openings_at(level: Level, cell: vec2i) -> vec4f {
    if !HAS_OBSTACLES {
        return vec4f(1.0);
    }
    let inside = clamp(cell, vec2i(), 2 * level.blocks - 1);
    return unpack4x8unorm(openings[block_index(level, inside >> vec2u(1u))][corner_of(inside)]);
}

// How strongly each cell of a block is tied to its neighbour on each side, and to all of them.
struct Stencil {
    left: vec4f,
    right: vec4f,
    below: vec4f,
    above: vec4f,
    own: vec4f,
}

// Cells past the border must hold zero. The pressure vanishes half-way to them, which doubles the tie.
fn stencil_of(level: Level, block: vec2i) -> Stencil {
    var faces = mat4x4f(vec4f(1.0), vec4f(1.0), vec4f(1.0), vec4f(1.0));
    if HAS_OBSTACLES {
        let packed = openings[block_index(level, block)];
        faces = transpose(mat4x4f(unpack4x8unorm(packed.x), unpack4x8unorm(packed.y), unpack4x8unorm(packed.z), unpack4x8unorm(packed.w)));
    }
    let low = 1.0 + vec2f(block == vec2i());
    let high = 1.0 + vec2f(block == level.blocks - 1);
    let across = faces[0] * vec4f(low.x, 1.0, low.x, 1.0) + faces[1] * vec4f(1.0, high.x, 1.0, high.x);
    let up = faces[2] * vec4f(low.y, low.y, 1.0, 1.0) + faces[3] * vec4f(1.0, 1.0, high.y, high.y);
    return Stencil(faces[0], faces[1], faces[2], faces[3], across + up);
}

// The two halves of the middle one of three cells in a row. A wall mirrors it, and the border negates it.
fn halves(row: vec3f, open: vec2f, is_at_border: vec2<bool>, weights: vec3f) -> vec2f {
    let beside = select(vec2f(row.y), select(row.xz, vec2f(-row.y), is_at_border), open > vec2f());
    return weights.x * beside + weights.y * row.y + weights.z * beside.yx;
}

// The block that a cell of the level `coarse` becomes, from the three rows round it.
fn interpolated(coarse: Level, cell: vec2i, below: vec3f, middle: vec3f, above: vec3f, weights: vec3f) -> vec4f {
    let last = 2 * coarse.blocks - 1;
    let sides = vec2i(cell.x) == vec2i(0, last.x);
    let ends = vec2i(cell.y) == vec2i(0, last.y);
    let open = openings_at(coarse, cell);
    let lower = halves(below, openings_at(coarse, cell - vec2i(0, 1)).xy, sides, weights);
    let level = halves(middle, open.xy, sides, weights);
    let upper = halves(above, openings_at(coarse, cell + vec2i(0, 1)).xy, sides, weights);
    let left = halves(vec3f(lower.x, level.x, upper.x), open.zw, ends, weights);
    let right = halves(vec3f(lower.y, level.y, upper.y), open.zw, ends, weights);
    return vec4f(left.x, right.x, left.y, right.y);
}
