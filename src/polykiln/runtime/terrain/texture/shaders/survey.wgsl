// Asks for the pages that shading reads, and for those round the camera that vertices take their relief from.

var<uniform> frame: Frame;
var<uniform> sieve: Sieve;
var<storage, read_write> page_asks: array<vec2u>;

// The page of the greatest depth that holds the point, and the depth that is wanted there. Zero asks for nothing.
fn ask_at(point: vec2i, ideal: f32) -> vec2u {
    let page = vec2u(clamp(point, vec2i(), ground.end - 1)) >> vec2u(GROUND_ROOT_BITS - PAGE_KEY_BITS);
    return page | vec2u(u32(ceil(clamp(ideal, 0.0, 32.0) * DEPTH_PARTS)) << PAGE_KEY_BITS, 0u);
}

@compute @workgroup_size(8, 8)
fn ask_in_view(@builtin(global_invocation_id) at: vec3u) {
    if any(at.xy >= sieve.size) {
        return;
    }
    let pixel = min(sieve.first_pixel + sieve.stride * at.xy, frame.size - 1u);
    let fragment = fragment_at(pixel, 0u);
    var ask = vec2u();
    let drawing = records[fragment.x].drawing;
    let shows_pages = frame.mode == MODE_SHADED || frame.mode == MODE_NORMALS || frame.mode == MODE_NORMAL_EDGES;
    if shows_pages && fragment.x != 0u && (drawing == DRAWING_GROUND || drawing == DRAWING_CAVE) {
        let surface = surface_at(records[fragment.x], fragment.y, vec2f(pixel) + sample_offset(0u));
        if drawing == DRAWING_GROUND || surface.color.g < 1.0 {
            ask = ask_at(ground_point(surface.position), page_spot(surface).ideal);
        }
    }
    page_asks[RING_ASKS + at.y * sieve.size.x + at.x] = ask;
}

@compute @workgroup_size(64)
fn ask_round_camera(@builtin(global_invocation_id) at: vec3u) {
    if at.x >= RING_ASKS {
        return;
    }
    let depth = at.x / (RING_SIDE * RING_SIDE);
    let bits = vec2u(GROUND_ROOT_BITS - depth);
    let page = (ground.camera_point >> bits) + vec2i(vec2u(at.x, at.x / RING_SIDE) % RING_SIDE) - RING_SIDE / 2;
    var ask = vec2u();
    if all(page >= vec2i()) && all(page <= (ground.end - 1) >> bits) && paging.tessellated_reach > 0.0 {
        let nearest = clamp(ground.camera_point, page << bits, ((page + 1) << bits) - 1);
        // The ground may rise towards the camera elsewhere in the page.
        let distance = length(ground_position(nearest, ground_height(nearest)) * vec3f(1.0, 0.7, 1.0));
        if distance < paging.tessellated_reach && relief_depth(distance) > f32(depth) - 1.0 {
            ask = ask_at(nearest, f32(depth));
        }
    }
    page_asks[at.x] = ask;
}
