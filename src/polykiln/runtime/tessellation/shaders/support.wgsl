// An irregular face's row holds its ring, the ring's size, its weights, and the count and the first of its supports.
fn support_of(row: u32, first_point: u32, number: u32) -> vec4u {
    var position = vec3f();
    var tension = vec2f();
    for (var slot = 0u; slot < patterns[row + 1u]; slot++) {
        let weight = bitcast<f32>(patterns[patterns[row + 2u] + slot * patterns[row + 3u] + number]);
        let point = vectors[first_point + patterns[patterns[row] + slot]];
        position += weight * bitcast<vec3f>(point.xyz);
        tension += weight * unpack2x16float(point.w);
    }
    return vec4u(bitcast<vec3u>(position), pack2x16float(tension));
}
