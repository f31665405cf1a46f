const PI = 3.14159265;

fn unpack_direction(packed: u32) -> vec3f {
    let flat = unpack2x16snorm(packed);
    let z = 1.0 - abs(flat.x) - abs(flat.y);
    let fold = max(-z, 0.0);
    return normalize(vec3f(flat + select(vec2f(fold), vec2f(-fold), flat >= vec2f(0.0)), z));
}

fn pack_direction(direction: vec3f) -> u32 {
    let point = direction / max(dot(abs(direction), vec3f(1.0)), 1e-30);
    let folded = (1.0 - abs(point.yx)) * select(vec2f(-1.0), vec2f(1.0), point.xy >= vec2f(0.0));
    return pack2x16snorm(select(point.xy, folded, point.z < 0.0));
}

fn unpack_tangent(packed: u32) -> vec4f {
    return vec4f(unpack_direction(packed), select(1.0, -1.0, (packed & 1u) == 1u));
}

fn pack_tangent(tangent: vec4f) -> u32 {
    return (pack_direction(tangent.xyz) & ~1u) | u32(tangent.w < 0.0);
}

fn unpack_color(packed: u32) -> vec4f {
    let stored = unpack4x8unorm(packed);
    return vec4f(stored.rgb * stored.rgb, stored.a);
}

fn pack_color(color: vec4f) -> u32 {
    return pack4x8unorm(vec4f(sqrt(color.rgb), color.a));
}

fn unit(vector: vec3f) -> vec3f {
    let scaled = vector / max(max(abs(vector.x), abs(vector.y)), max(abs(vector.z), 1e-36));
    return scaled * inverseSqrt(max(dot(scaled, scaled), 1e-12));
}

fn point_by(matrix: mat3x4f, point: vec3f) -> vec3f {
    return vec4f(point, 1.0) * matrix;
}

fn vector_by(matrix: mat3x4f, vector: vec3f) -> vec3f {
    return vec4f(vector, 0.0) * matrix;
}

// -1 for a mirror.
fn handedness(matrix: mat3x4f) -> f32 {
    return select(1.0, -1.0, dot(unit(matrix[0].xyz), cross(unit(matrix[1].xyz), unit(matrix[2].xyz))) < 0.0);
}

fn normal_by(matrix: mat3x4f, normal: vec3f) -> vec3f {
    let x = matrix[0].xyz;
    let y = matrix[1].xyz;
    let z = matrix[2].xyz;
    return unit(normal * mat3x3f(cross(y, z), cross(z, x), cross(x, y))) * handedness(matrix);
}

fn tangent_by(matrix: mat3x4f, tangent: vec4f) -> vec4f {
    return vec4f(unit(vector_by(matrix, tangent.xyz)), tangent.w * handedness(matrix));
}

// The standard pattern of four.
fn sample_offset(sample: u32) -> vec2f {
    let row = (2.0 * f32(sample) + 1.0) / 8.0;
    return vec2f(f32((0x5173u >> (4u * sample)) & 7u) / 8.0, row);
}

fn linear_from_srgb(color: vec3f) -> vec3f {
    return select(pow((color + 0.055) / 1.055, vec3f(2.4)), color / 12.92, color <= vec3f(0.04045));
}

fn srgb_from_linear(color: vec3f) -> vec3f {
    return select(1.055 * pow(color, vec3f(1.0 / 2.4)) - 0.055, color * 12.92, color <= vec3f(0.0031308));
}
