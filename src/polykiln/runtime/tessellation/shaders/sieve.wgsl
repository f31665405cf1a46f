// Keeps the diced triangles that can cover a sample of one pass.

var<uniform> frame: Frame;
var<uniform> choice: Choice;
var<uniform> sieve: Sieve;
var<storage, read> vertices: array<Vertex>;
var<storage, read> records: array<Record>;
var<storage, read_write> indices: array<u32>;
// For each pass and stream, the arguments of an indexed draw.
var<storage, read_write> draws: array<atomic<u32>>;

fn points_from(first_index: u32) -> mat3x3f {
    let world_from_mesh = records[vertices[indices[first_index]].record].world_from_mesh;
    var points: mat3x3f;
    for (var corner = 0u; corner < 3u; corner++) {
        points[corner] = point_by(world_from_mesh, vertices[indices[first_index + corner]].position);
    }
    return points;
}

// A thread takes a run, and keeps its order, in which vertices are soon used again.
@compute @workgroup_size(64)
fn sift(@builtin(global_invocation_id) at: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let diced = choice.draws[at.y].counts;
    let draw = DRAW_WORDS * (MOST_STREAMS * sieve.number + at.y);
    if at.x == 0u {
        atomicStore(&draws[draw + 1u], 1u);
        atomicStore(&draws[draw + 2u], diced.z + sieve.offset);
    }
    for (var start = 3u * RUN * at.x; start < diced.x; start += 3u * RUN * 64u * groups.x) {
        var kept = 0u;
        for (var number = 0u; number < min(RUN, (diced.x - start) / 3u); number++) {
            kept |= u32(may_show(points_from(diced.z + start + 3u * number), sieve.number, sieve.fronts[at.y].x)) << number;
        }
        var next = diced.z + sieve.offset + atomicAdd(&draws[draw], 3u * countOneBits(kept));
        for (; kept != 0u; kept &= kept - 1u) {
            let source = diced.z + start + 3u * firstTrailingBit(kept);
            for (var corner = 0u; corner < 3u; corner++) {
                indices[next + corner] = indices[source + corner];
            }
            next += 3u;
        }
    }
}
