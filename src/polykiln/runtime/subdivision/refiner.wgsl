// Global subdivision: every face is refined alike, a level to a dispatch, and the last level goes to the limit.

var<storage, read_write> vertices: array<Vertex>;
var<storage, read_write> points: array<vec4f>;
var<storage, read> tables: array<u32>;
var<storage, read> jobs: array<Job>;
// The level that this dispatch makes.
var<uniform> level: vec4u;

fn float_at(word: u32) -> f32 {
    return bitcast<f32>(tables[word]);
}

// Each level has three words: its stencils, where its points begin among an instance's, and how many they are.
@compute @workgroup_size(GROUP_SIZE)
fn refine(@builtin(global_invocation_id) at: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let job = jobs[at.y];
    let step = job.steps + 3u * level.x;
    for (var number = at.x; number < tables[step + 2u]; number += GROUP_SIZE * groups.x) {
        var sum = vec4f();
        if level.x == 0u {
            sum = vec4f(vertices[job.posed + number].position, 0.0);
        } else {
            let row = tables[step] + 2u * number;
            let parents = job.first_point + tables[step - 2u];
            var weight = tables[row + 1u];
            for (var entry = tables[row]; entry < tables[row + 2u]; entry++) {
                sum += float_at(weight) * points[parents + tables[entry]];
                weight++;
            }
        }
        points[job.first_point + tables[step + 1u] + number] = sum;
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn finish(@builtin(global_invocation_id) at: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let job = jobs[at.y];
    let first_point = job.first_point + tables[job.steps + 3u * job.level + 1u];
    for (var number = at.x; number < job.vertex_count; number += GROUP_SIZE * groups.x) {
        let row = job.limits + 2u * number;
        let origin = points[first_point + tables[tables[row]]].xyz;
        var sums = mat3x3f();
        var weight = tables[row + 1u];
        for (var entry = tables[row]; entry < tables[row + 2u]; entry++) {
            let point = points[first_point + tables[entry]].xyz - origin;
            sums += mat3x3f(point * float_at(weight), point * float_at(weight + 1u), point * float_at(weight + 2u));
            weight += 3u;
        }
        var vertex = Vertex(origin + sums[0], pack_direction(cross(unit(sums[1]), unit(sums[2]))), 0u, 0xffffffffu, 0u, f32(1u << job.level), vec4f());
        if job.uvs != NOWHERE {
            let own = job.uvs + 7u * number;
            vertex.uvs = vec4f(float_at(own), float_at(own + 1u), float_at(own + 2u), float_at(own + 3u));
            vertex.tangent = pack_tangent(vec4f(unit(sums[1] * float_at(own + 4u) + sums[2] * float_at(own + 5u)), float_at(own + 6u)));
        }
        if job.colors != NOWHERE {
            vertex.color = tables[job.colors + number];
        }
        vertices[job.first_vertex + number] = vertex;
    }
}
