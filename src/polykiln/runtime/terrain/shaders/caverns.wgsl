// Moves the vertices of the open caves to where the camera is, just as the height field's are, so that rims agree.

var<uniform> caverns: Caverns;
var<storage, read> indices: array<u32>;
var<storage, read> cave_rows: array<CaveRow>;
var<storage, read_write> vertices: array<Vertex>;

// Of the sky's share.
const DAYLIT = CAVE_DARKEST + vec2f(0.04, 0.14);

// As `ROW` in geometry/terrain/caves/volume.py.
struct CaveRow {
    x: i32,
    z: i32,
    height: f32,
    normal: u32,
    shares: u32,
}

@compute @workgroup_size(CAVE_GROUP_SIZE)
fn place_cave_vertices(@builtin(global_invocation_id) at: vec3u) {
    if at.x >= caverns.count {
        return;
    }
    let row = cave_rows[at.x];
    var cave = 0u;
    while at.x >= caverns.caves[cave].x {
        cave++;
    }
    let shares = unpack4x8unorm(row.shares);
    var vertex: Vertex;
    vertex.position = ground_position(vec2i(row.x, row.z), row.height);
    vertex.normal = pack_direction(unpack4x8snorm(row.normal).xyz);
    vertex.tangent = pack_tangent(vec4f(1.0, 0.0, 0.0, 1.0));
    vertex.color = pack_color(vec4f(shares.x * shares.x, shares.y, 0.0, 1.0));
    vertex.uvs.x = f32(caverns.caves[cave].y);
    // All that is under the ground is in its hill's shadow. A wall that sees the sky is judged at the ground above it.
    let daylit = smoothstep(DAYLIT.x, DAYLIT.y, shares.x * shares.x);
    if shares.y * daylit > 0.0 {
        vertex.uvs.y = daylit * max(ground_height(vec2i(row.x, row.z)) - row.height, 0.0);
    }
    vertices[caverns.first_vertex + at.x] = vertex;
}
