// Where a cut-out's triangle is solid.

struct Stencil {
    uvs: mat3x2f,
    uv_steps: mat2x2f,
    alphas: vec3f,
    material: u32,
}

// `steps` are how the corners' weights change to the next pixel across, and down.
fn stencil_of(triangle: Triangle, morph: f32, steps: mat2x3f) -> Stencil {
    var stencil = Stencil(mat3x2f(), mat2x2f(), vec3f(), material_word(triangle) >> MATERIAL_SHIFT);
    for (var corner = 0u; corner < 3u; corner++) {
        stencil.uvs[corner] = morphed_uv(triangle.page, triangle.vertices[corner], morph);
        stencil.alphas[corner] = morphed_color(triangle.page, triangle.vertices[corner], morph).a;
    }
    stencil.uv_steps = stencil.uvs * steps;
    return stencil;
}

fn is_solid(stencil: Stencil, weights: vec3f) -> bool {
    let shares = weights / dot(weights, vec3f(1.0));
    let footprint = Footprint((stencil.uvs * shares).xyxy, stencil.uv_steps[0].xyxy, stencil.uv_steps[1].xyxy);
    return alpha_over_cutoff(stencil.material, footprint, dot(stencil.alphas, shares)) >= 0.0;
}

// Of the first `count` samples, those that are covered and solid. `weights` are the corners', in the picture's plane.
fn solid_samples(stencil: Stencil, weights: mat4x3f, inverse_ws: vec3f, covers: vec4<bool>, count: u32) -> vec4<bool> {
    var solid = vec4(false);
    for (var sample = 0u; sample < count; sample++) {
        solid[sample] = covers[sample] && is_solid(stencil, weights[sample] * inverse_ws);
    }
    return solid;
}
