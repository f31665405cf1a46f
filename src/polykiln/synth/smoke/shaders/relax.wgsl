// Red-black over-relaxation of a window of 16 by 16 blocks, in workgroup memory. A thread holds one block.

var<storage, read> wanted: array<vec4f>;

const WINDOW = 16;
const PLANE = WINDOW * WINDOW;

// A plane for each corner, so that neighbouring threads read neighbouring words.
var<workgroup> window: array<f32, 4 * PLANE>;

fn show_in_window(index: i32, block: vec4f) {
    workgroupBarrier();
    window[index] = block.x;
    window[index + PLANE] = block.y;
    window[index + 2 * PLANE] = block.z;
    window[index + 3 * PLANE] = block.w;
    workgroupBarrier();
}

fn window_at(corner: i32, index: i32) -> f32 {
    return window[corner * PLANE + (index & (PLANE - 1))];
}

fn window_cell(cell: vec2i) -> f32 {
    return window_at(corner_of(cell), (cell.y >> 1u) * WINDOW + (cell.x >> 1u));
}

fn window_row(cell: vec2i) -> vec3f {
    return vec3f(window_cell(cell - vec2i(1, 0)), window_cell(cell), window_cell(cell + vec2i(1, 0)));
}

// The window holds the level above this one, from the block `origin`.
fn from_window(level: i32, block: vec2i, origin: vec2i) -> vec4f {
    if !is_within(block, pyramid.levels[level].blocks) {
        return vec4f();
    }
    let cell = block - 2 * origin;
    let up = vec2i(0, 1);
    return interpolated(pyramid.levels[level + 1], block, window_row(cell - up), window_row(cell), window_row(cell + up), LINEAR);
}

// The outermost cells of the window stay as they start. The result is left in it.
fn relaxed(level: Level, block: vec2i, local: vec2i, start: vec4f, sweeps: i32, overshoot: f32) -> vec4f {
    let inside = clamp(block, vec2i(), level.blocks - 1);
    let goal = wanted[block_index(level, inside)];
    let ties = stencil_of(level, inside);
    let low = vec2f(local > vec2i());
    let high = vec2f(local < vec2i(WINDOW - 1));
    let is_free = vec4f(low.x, high.x, low.x, high.x) * vec4f(low.y, low.y, high.y, high.y) * f32(all(block == inside));
    let rate = select(vec4f(), overshoot * is_free / ties.own, ties.own > vec4f());
    let at = local.y * WINDOW + local.x;
    var p = start;
    show_in_window(at, p);
    for (var sweep = 0; sweep < sweeps; sweep++) {
        p.x += rate.x * (ties.left.x * window_at(1, at - 1) + ties.right.x * p.y + ties.below.x * window_at(2, at - WINDOW) + ties.above.x * p.z - ties.own.x * p.x - goal.x);
        p.w += rate.w * (ties.left.w * p.z + ties.right.w * window_at(2, at + 1) + ties.below.w * p.y + ties.above.w * window_at(1, at + WINDOW) - ties.own.w * p.w - goal.w);
        window[at] = p.x;
        window[at + 3 * PLANE] = p.w;
        workgroupBarrier();
        p.y += rate.y * (ties.left.y * p.x + ties.right.y * window_at(0, at + 1) + ties.below.y * window_at(3, at - WINDOW) + ties.above.y * p.w - ties.own.y * p.y - goal.y);
        p.z += rate.z * (ties.left.z * window_at(3, at - 1) + ties.right.z * p.w + ties.below.z * p.x + ties.above.z * window_at(0, at + WINDOW) - ties.own.z * p.z - goal.z);
        window[at + PLANE] = p.y;
        window[at + 2 * PLANE] = p.z;
        workgroupBarrier();
    }
    return p;
}
