// From a posed cage to the points that its patches read.

var<storage, read> vertices: array<Vertex>;
var<storage, read> patterns: array<u32>;
var<storage, read> jobs: array<Job>;
var<storage, read_write> vectors: array<vec4u>;

// The change in an edge's length at which wrinkles are whole.
const FULL_STRAIN = 0.25;

// How far its worst edges are compressed, and stretched.
fn tension_of(job: Job, number: u32) -> vec2f {
    var strain = vec2f();
    for (var at = patterns[job.neighbours + number]; at < patterns[job.neighbours + number + 1u]; at++) {
        let posed = distance(vertices[job.posed + number].position, vertices[job.posed + patterns[at]].position);
        let resting = job.scale * distance(vertices[job.resting + number].position, vertices[job.resting + patterns[at]].position);
        strain = max(strain, vec2f(resting - posed, posed - resting) / max(resting, 1e-30));
    }
    return saturate(strain / FULL_STRAIN);
}

@compute @workgroup_size(GROUP_SIZE)
fn gather(@builtin(global_invocation_id) at: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let job = jobs[at.y];
    for (var number = at.x; number < job.vertex_count; number += GROUP_SIZE * groups.x) {
        var tension = vec2f();
        if job.neighbours != NOWHERE {
            tension = tension_of(job, number);
        }
        vectors[job.first_point + number] = vec4u(bitcast<vec3u>(vertices[job.posed + number].position), pack2x16float(tension));
    }
}

// Summed as differences from one point, so that it is rounded only once.
fn support_of(stencils: Stencils, first_point: u32, number: u32) -> vec4u {
    let origin = bitcast<vec3f>(vectors[first_point + patterns[stencils.ring]].xyz);
    var offset = vec3f();
    var tension = vec2f();
    for (var slot = 0u; slot < stencils.ring_size; slot++) {
        let weight = bitcast<f32>(patterns[stencils.weights + slot * stencils.support_count + number]);
        let point = vectors[first_point + patterns[stencils.ring + slot]];
        offset += weight * (bitcast<vec3f>(point.xyz) - origin);
        tension += weight * unpack2x16float(point.w);
    }
    return vec4u(bitcast<vec3u>(origin + offset), pack2x16float(tension));
}

// A group takes a face, so that its threads read one point of the ring at a time.
@compute @workgroup_size(GROUP_SIZE)
fn support(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u, @builtin(local_invocation_index) thread: u32) {
    let job = jobs[group.y];
    if job.first_support == NOWHERE {
        return;
    }
    for (var number = group.x; number < job.irregular_count; number += groups.x) {
        let stencils = stencils_at(job.irregulars + 5u * number);
        for (var own = thread; own < stencils.support_count; own += GROUP_SIZE) {
            vectors[job.first_support + stencils.first_support + own] = support_of(stencils, job.first_point, own);
        }
    }
}
