// Where foliage is solid. A crown is many layers deep, so this reads one texel a pixel, at one mip for the whole triangle.

struct Leaf {
    // In its image.
    uvs: mat3x2f,
    // Times the material's.
    alphas: vec3f,
    cutoff: f32,
    image: i32,
    wrap: vec2u,
    // The texels across a pixel.
    width: f32,
    thresholds: vec4f,
}

// `total` is about what the corners' weights add up to.
fn leaf_of(task: Task, address: u32, stencil: Stencil, total: f32) -> Leaf {
    let material = &materials[stencil.material_word >> MATERIAL_SHIFT];
    let slot = (*material).base_color_texture;
    let uvs = mat3x2f(in_slot(slot, stencil.uvs[0].xyxy, 1.0), in_slot(slot, stencil.uvs[1].xyxy, 1.0), in_slot(slot, stencil.uvs[2].xyxy, 1.0));
    let middle = uvs * vec3f(1.0 / 3.0);
    let steps = mat3x2f(uvs[0] - middle, uvs[1] - middle, uvs[2] - middle) * stencil.steps * (1.0 / total);
    // By its place in its model, since where a page is put may differ from run to run.
    let page = triangle_at(address).page;
    let word = random_word(seed_of(records[task.record]) + indices[page], address - page);
    return Leaf(
        uvs,
        stencil.alphas * (*material).base_color.a,
        select((*material).alpha_cutoff, 0.5, (*material).alpha_mode == ALPHA_BLEND),
        slot.image,
        slot.wrap,
        max(side_of(max(slot.image, 0)) * sqrt(abs(determinant(steps))), 1e-3),
        thresholds_of(task.eye, word, 0.0),
    );
}

// A mip of foliage holds the share of each texel that is solid. Up close, its edge is sharpened to a pixel.
fn leaf_coverage(leaf: Leaf, weights: vec3f) -> f32 {
    let shares = weights / dot(weights, vec3f(1.0));
    var alpha = dot(leaf.alphas, shares);
    if leaf.image >= 0 {
        let uv = wrapped(leaf.uvs * shares, leaf.wrap, min(max(leaf.width, 0.5) / side_of(leaf.image), 0.5));
        alpha *= sample_mip(leaf.image, uv, log2(max(leaf.width, 1.0))).a;
    }
    return 0.5 + (alpha - leaf.cutoff) / min(leaf.width, 1.0);
}

fn plot_leaf(task: Task, address: u32, leaf: Leaf, pixel: vec2u, weights: mat3x4f, nearness: vec4f) {
    let wins = wins_over(held_at(task.eye, pixel), nearness);
    if any(wins) {
        let coverage = leaf_coverage(leaf, vec4f(nearness > vec4f()) * weights);
        plot_winners(task, vec4u(address), pixel, nearness, wins & (vec4f(coverage) > leaf.thresholds));
    }
}
