// Texel mapping: the source triangle and barycentrics that each ray meets first.

struct CageRay {
    origin: vec3f,
    height: f32,
    direction: vec3f,
    far: f32,
}

@group(0) @binding(1) var<storage, read> rays: array<CageRay>;
// The arrays of `FacingHits`, one after another.
@group(0) @binding(2) var<storage, read_write> hits: array<u32>;

fn distance_word(row: u32) -> u32 {
    return 3u * batch.rows + row;
}

fn store(row: u32, face: u32, barycentrics: vec2f, distance: f32, area: f32) {
    hits[row] = face;
    hits[batch.rows + 2u * row] = bitcast<u32>(barycentrics.x);
    hits[batch.rows + 2u * row + 1u] = bitcast<u32>(barycentrics.y);
    hits[distance_word(row)] = bitcast<u32>(distance);
    hits[4u * batch.rows + row] = bitcast<u32>(area);
}

@compute @workgroup_size(64)
fn clear_hits(@builtin(global_invocation_id) id: vec3u) {
    let row = number_of(id);
    if row < batch.rows {
        store(row, MISS, vec2f(0), rays[row].far, 0.0);
    }
}

// Once for each piece of the source.
@compute @workgroup_size(64)
fn trace_hits(@builtin(global_invocation_id) id: vec3u) {
    let row = number_of(id);
    if row >= batch.rows {
        return;
    }
    let ray = rays[row];
    let hit = trace(ray.origin, ray.direction, bitcast<f32>(hits[distance_word(row)]), false);
    if hit.slot != MISS {
        let corners = corners_of(hit.slot);
        let normal = cross(corners[1] - corners[0], corners[2] - corners[0]);
        let area = length(normal) * select(-0.5, 0.5, dot(normal, ray.direction) < 0.0);
        store(row, faces[hit.slot], hit.barycentrics, hit.distance, area);
    }
}
