// Filters across faces, as geometry/ptex/filtering.py explains. Whoever includes this gives `ptex_word` and `ptex_texel`.
//
// A texture's words are: its faces, its levels, the word of its first texel, and the texel of its first corner;
// for each face, eight links and two lengths; for each level and face, a first texel and two log sizes; the texels.

const PTEX_HEADER_WORDS = 4u;
const PTEX_FACE_WORDS = 10u;

struct PtexLevel {
    faces_at: u32,
    grids_at: u32,
    texels_at: u32,
    first_corner: u32,
    channels: u32,
}

struct PtexGrid {
    first: u32,
    size: vec2u,
}

// From face coordinates, as in geometry/subdivision/faces.py.
fn ptex_face(start: u32, coordinates: vec2f) -> u32 {
    let cell = vec2u(max(coordinates / 2.0 + 0.25, vec2f()));
    return min(cell.y * 256u + cell.x, ptex_word(start) - 1u);
}

fn ptex_place(coordinates: vec2f) -> vec2f {
    return saturate(coordinates - 2.0 * floor(coordinates / 2.0 + 0.25));
}

fn ptex_level(start: u32, number: u32, channels: u32) -> PtexLevel {
    let faces = ptex_word(start);
    let faces_at = start + PTEX_HEADER_WORDS;
    let grids_at = faces_at + faces * (PTEX_FACE_WORDS + 2u * number);
    return PtexLevel(faces_at, grids_at, start + ptex_word(start + 2u), ptex_word(start + 3u) + 4u * faces * number, channels);
}

fn ptex_grid(level: PtexLevel, face: u32) -> PtexGrid {
    let logs = ptex_word(level.grids_at + 2u * face + 1u);
    return PtexGrid(ptex_word(level.grids_at + 2u * face), vec2u(1u) << vec2u(logs & 255u, logs >> 8u));
}

fn ptex_corner(level: PtexLevel, face: u32, corner: u32) -> vec4f {
    return ptex_texel(level, level.first_corner + 4u * face + corner % 4u);
}

fn ptex_clamped(level: PtexLevel, grid: PtexGrid, uv: vec2f) -> vec4f {
    let place = clamp(uv * vec2f(grid.size) - 0.5, vec2f(), vec2f(grid.size - 1u));
    let low = vec2u(place);
    let high = min(low + 1u, grid.size - 1u);
    let rows = grid.first + vec2u(low.y, high.y) * grid.size.x;
    let share = fract(place);
    let lower = mix(ptex_texel(level, rows.x + low.x), ptex_texel(level, rows.x + high.x), share.x);
    return mix(lower, mix(ptex_texel(level, rows.y + low.x), ptex_texel(level, rows.y + high.x), share.x), share.y);
}

fn ptex_on_edge(level: PtexLevel, grid: PtexGrid, edge: u32, along: f32) -> vec4f {
    let count = grid.size[edge & 1u];
    let place = clamp(select(along, 1.0 - along, edge >= 2u) * f32(count) - 0.5, 0.0, f32(count - 1u));
    let first = grid.first + select(0u, grid.size.x - 1u, edge == 1u) + select(0u, (grid.size.y - 1u) * grid.size.x, edge == 2u);
    let at = first + min(u32(place) + vec2u(0u, 1u), vec2u(count - 1u)) * select(1u, grid.size.x, (edge & 1u) == 1u);
    return mix(ptex_texel(level, at.x), ptex_texel(level, at.y), fract(place));
}

// The edge's one curve. It is worked out from the side of the smaller face, whose ends are vertices.
fn ptex_shared(level: PtexLevel, face: u32, edge: u32, own_along: f32) -> vec4f {
    let link = ptex_word(level.faces_at + PTEX_FACE_WORDS * face + 2u * edge + u32(own_along > 0.5));
    var faces = vec2u(face);
    var edges = vec2u(edge);
    var along = own_along;
    var start = 0.0;
    var rate = -1.0;
    if link != 0xffffffffu {
        let kind = link & 7u;
        faces.y = link >> 5u;
        edges.y = (link >> 3u) & 3u;
        start = select(1.0, 0.5, kind == 1u || kind == 3u);
        rate = select(0.5, 1.0, kind == 0u);
        if kind == 1u || kind == 2u {
            faces = faces.yx;
            edges = edges.yx;
            along = 2.0 * (start - along);
        }
    }
    let own = ptex_grid(level, faces.x);
    let other = ptex_grid(level, faces.y);
    let end = f32(along > 0.5);
    let count = max(f32(own.size[edges.x & 1u]), f32(other.size[edges.y & 1u]) * abs(rate));
    let nearness = max(1.0 - 2.0 * count * abs(along - end), 0.0);
    var value = nearness * ptex_corner(level, faces.x, edges.x + u32(end));
    for (var turn = 0u; turn <= u32(nearness > 0.0); turn++) {
        let at = select(along, end, turn == 1u);
        let both = ptex_on_edge(level, own, edges.x, at) + ptex_on_edge(level, other, edges.y, start - rate * at);
        value += both * select(0.5, -0.5 * nearness, turn == 1u);
    }
    return value;
}

fn ptex_filtered(level: PtexLevel, face: u32, uv: vec2f) -> vec4f {
    let grid = ptex_grid(level, face);
    let own = ptex_clamped(level, grid, uv);
    let shares = max(1.0 - (1.0 - abs(2.0 * uv - 1.0)) * vec2f(grid.size), vec2f());
    let edges = select(vec2u(3u, 0u), vec2u(1u, 2u), uv > vec2f(0.5));
    var value = own;
    for (var axis = 0u; axis < 2u; axis++) {
        if shares[axis] > 0.0 {
            let along = select(uv[1u - axis], 1.0 - uv[1u - axis], edges[axis] >= 2u);
            value += shares[axis] * (ptex_shared(level, face, edges[axis], along) - own);
        }
    }
    if shares.x * shares.y > 0.0 {
        let corner = select(u32(uv.x > 0.5), 3u - u32(uv.x > 0.5), uv.y > 0.5);
        value -= shares.x * shares.y * (ptex_corner(level, face, corner) - own);
    }
    return value;
}
