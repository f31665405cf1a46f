// Where a cut-out's triangle is solid. Its corners' `weights` are in proportion to their shares of a point in space.

struct Stencil {
    uvs: mat3x2f,
    alphas: vec3f,
    // How the weights change to the next pixel across, and down.
    steps: mat2x3f,
    material_word: u32,
    thresholds: vec4f,
}

fn stencil_of(task: Task, address: u32, morph: f32, steps: mat2x3f) -> Stencil {
    let triangle = triangle_at(address);
    let page = triangle.page;
    let at = triangle.vertices;
    // By its place in its model, since where a page is put may differ from run to run.
    let word = random_word(seed_of(records[task.record]) + indices[page], address - page);
    return Stencil(
        mat3x2f(morphed_uv(page, at.x, morph), morphed_uv(page, at.y, morph), morphed_uv(page, at.z, morph)),
        vec3f(morphed_color(page, at.x, morph).a, morphed_color(page, at.y, morph).a, morphed_color(page, at.z, morph).a),
        steps,
        material_word(triangle),
        thresholds_of(task.eye, word, 0.0),
    );
}

fn footprint_at(stencil: Stencil, weights: vec3f) -> Footprint {
    let scale = 1.0 / dot(weights, vec3f(1.0));
    let uv = stencil.uvs * weights * scale;
    let across = (stencil.uvs * stencil.steps[0] - uv * dot(stencil.steps[0], vec3f(1.0))) * scale;
    let down = (stencil.uvs * stencil.steps[1] - uv * dot(stencil.steps[1], vec3f(1.0))) * scale;
    return Footprint(uv.xyxy, across.xyxy, down.xyxy);
}

// A mip of foliage holds the share of each texel that is solid. Up close, its edge is sharpened to a pixel.
fn leaf_coverage(material: u32, footprint: Footprint, excess: f32) -> f32 {
    let side = side_of(max(materials[material].base_color_texture.image, 0));
    return 0.5 + excess / clamp(side * max(length(footprint.across.xy), length(footprint.down.xy)), 1e-3, 1.0);
}

// The depth is tested first, since most of a crown is hidden. Foliage then reads one texel for all of a pixel's samples.
fn plot_cut_out(task: Task, address: u32, stencil: Stencil, pixel: vec2u, weights: mat3x4f, nearness: vec4f) {
    var wins = wins_over(held_at(task.eye, pixel), nearness);
    let is_leaf = (stencil.material_word & IS_FOLIAGE) != 0u;
    let material = stencil.material_word >> MATERIAL_SHIFT;
    for (var left = dot(vec4u(wins), vec4u(1u, 2u, 4u, 8u)); left != 0u; left = select(left & (left - 1u), 0u, is_leaf)) {
        let tested = select(vec4u(0u, 1u, 2u, 3u) == vec4u(firstTrailingBit(left)), nearness > vec4f(), is_leaf);
        let mean = vec4f(tested) * weights / dot(vec4f(tested), vec4f(1.0));
        let footprint = footprint_at(stencil, mean);
        let excess = alpha_over_cutoff(material, footprint, dot(stencil.alphas, mean) / dot(mean, vec3f(1.0)));
        var is_solid = vec4(excess >= 0.0);
        if is_leaf {
            is_solid = vec4f(leaf_coverage(material, footprint, excess)) > stencil.thresholds;
        }
        wins &= is_solid | !tested;
    }
    plot_winners(task, vec4u(address), pixel, nearness, wins);
}
