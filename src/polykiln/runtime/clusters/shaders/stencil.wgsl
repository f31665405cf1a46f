// Where a cut-out's triangle is solid. Its corners' `weights` are in proportion to their shares of a point in space.

struct Stencil {
    uvs: mat3x2f,
    alphas: vec3f,
    // How the weights change to the next pixel across, and down.
    steps: mat2x3f,
    material_word: u32,
}

// All that a triangle's pixels need, of whichever kind it is.
struct Covering {
    word: u32,
    stencil: Stencil,
    leaf: Leaf,
}

fn is_leaf(word: u32) -> bool {
    return HAS_LEAVES && (!HAS_STENCILS || (word & IS_FOLIAGE) != 0u);
}

fn covering_of(task: Task, address: u32, morph: f32, steps: mat2x3f, total: f32) -> Covering {
    let triangle = triangle_at(address);
    let page = triangle.page;
    let at = triangle.vertices;
    var covering: Covering;
    covering.word = material_word(triangle);
    if HAS_CUT_OUTS && (covering.word & IS_CUT_OUT) != 0u {
        covering.stencil = Stencil(
            mat3x2f(morphed_uv(page, at.x, morph), morphed_uv(page, at.y, morph), morphed_uv(page, at.z, morph)),
            vec3f(morphed_color(page, at.x, morph).a, morphed_color(page, at.y, morph).a, morphed_color(page, at.z, morph).a),
            steps,
            covering.word,
        );
        if is_leaf(covering.word) {
            covering.leaf = leaf_of(task, address, covering.stencil, total);
        }
    }
    return covering;
}

fn footprint_at(stencil: Stencil, weights: vec3f) -> Footprint {
    let scale = 1.0 / dot(weights, vec3f(1.0));
    let uv = stencil.uvs * weights * scale;
    let across = (stencil.uvs * stencil.steps[0] - uv * dot(stencil.steps[0], vec3f(1.0))) * scale;
    let down = (stencil.uvs * stencil.steps[1] - uv * dot(stencil.steps[1], vec3f(1.0))) * scale;
    return Footprint(uv.xyxy, across.xyxy, down.xyxy);
}

// The depth is tested first, and then each sample that passes.
fn plot_stencil(task: Task, address: u32, stencil: Stencil, pixel: vec2u, weights: mat3x4f, nearness: vec4f) {
    var wins = wins_over(held_at(task.eye, pixel), nearness);
    for (var left = dot(vec4u(wins), vec4u(1u, 2u, 4u, 8u)); left != 0u; left &= left - 1u) {
        let tested = vec4u(0u, 1u, 2u, 3u) == vec4u(firstTrailingBit(left));
        let own = vec4f(tested) * weights;
        let alpha = dot(stencil.alphas, own) / dot(own, vec3f(1.0));
        wins &= vec4(alpha_over_cutoff(stencil.material_word >> MATERIAL_SHIFT, footprint_at(stencil, own), alpha) >= 0.0) | !tested;
    }
    plot_winners(task, vec4u(address), pixel, nearness, wins);
}

fn plot_covered(task: Task, address: u32, covering: Covering, pixel: vec2u, weights: mat3x4f, nearness: vec4f) {
    if !HAS_CUT_OUTS || (covering.word & IS_CUT_OUT) == 0u {
        plot(task, vec4u(address), pixel, nearness);
    } else if is_leaf(covering.word) {
        plot_leaf(task, address, covering.leaf, pixel, weights, nearness);
    } else {
        plot_stencil(task, address, covering.stencil, pixel, weights, nearness);
    }
}
