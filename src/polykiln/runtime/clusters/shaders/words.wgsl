// Floats that are kept among the `indices`, and spheres.

fn float_at(at: u32) -> f32 {
    return bitcast<f32>(indices[at]);
}

fn point_at(at: u32) -> vec3f {
    return vec3f(float_at(at), float_at(at + 1u), float_at(at + 2u));
}

fn row_at(at: u32) -> vec4f {
    return vec4f(point_at(at), float_at(at + 3u));
}

fn matrix_at(at: u32) -> mat3x4f {
    return mat3x4f(row_at(at), row_at(at + 4u), row_at(at + 8u));
}

// The most by which a matrix lengthens a vector, or with shear a little more.
fn stretch_of(matrix: mat3x4f) -> f32 {
    let rows = mat3x3f(matrix[0].xyz, matrix[1].xyz, matrix[2].xyz);
    let products = rows * transpose(rows);
    let sums = abs(products[0]) + abs(products[1]) + abs(products[2]);
    return sqrt(max(sums.x, max(sums.y, sums.z)));
}

fn sphere_by(matrix: mat3x4f, sphere: vec4f) -> vec4f {
    return vec4f(point_by(matrix, sphere.xyz), sphere.w * stretch_of(matrix));
}

// `inner` is applied first.
fn chained(outer: mat3x4f, inner: mat3x4f) -> mat3x4f {
    return mat4x4f(inner[0], inner[1], inner[2], vec4f(0.0, 0.0, 0.0, 1.0)) * outer;
}
