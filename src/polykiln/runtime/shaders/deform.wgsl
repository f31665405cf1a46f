var<storage, read_write> vertices: array<Vertex>;
var<storage, read_write> vectors: array<vec4f>;
var<storage, read> jobs: array<Job>;
var<storage, read> bindings: array<f32>;
var<storage, read> poses: array<f32>;

fn delta_at(at: u32) -> vec3f {
    return vec3f(bindings[at], bindings[at + 1u], bindings[at + 2u]);
}

fn row_at(at: u32) -> vec4f {
    return vec4f(poses[at], poses[at + 1u], poses[at + 2u], poses[at + 3u]);
}

fn deformed(job: Job, number: u32) -> Vertex {
    var vertex = vertices[job.source + number];
    var normal = unpack_direction(vertex.normal);
    for (var morph = 0u; morph < job.morph_count; morph++) {
        let weight = poses[job.weights_start + morph];
        if weight != 0.0 {
            let at = job.morphs_start + 6u * (morph * job.vertex_count + number);
            vertex.position += weight * delta_at(at);
            normal += weight * delta_at(at + 3u);
        }
    }
    if job.influence_count > 0u {
        var blend = mat3x4f();
        for (var influence = 0u; influence < job.influence_count; influence++) {
            let at = job.influences_start + 2u * (number * job.influence_count + influence);
            let joint = job.joints_start + 12u * u32(bindings[at]);
            blend += bindings[at + 1u] * mat3x4f(row_at(joint), row_at(joint + 4u), row_at(joint + 8u));
        }
        vertex.position = point_by(blend, vertex.position);
        vertex.tangent = pack_tangent(tangent_by(blend, unpack_tangent(vertex.tangent)));
        normal = normal_by(blend, normal);
        if job.shells.x != job.shells.y {
            vectors[job.shells.y + 2u * number] = vec4f(vector_by(blend, vectors[job.shells.x + 2u * number].xyz), 0.0);
        }
    }
    vertex.normal = pack_direction(normal);
    return vertex;
}

@compute @workgroup_size(64)
fn deform(@builtin(global_invocation_id) at: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let job = jobs[at.y];
    for (var number = at.x; number < job.vertex_count; number += 64u * groups.x) {
        vertices[job.destination + number] = deformed(job, number);
    }
}
