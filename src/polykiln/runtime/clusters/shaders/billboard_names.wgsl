// In place of a triangle's address: a flag, five bits for each half of an octahedral normal, and seven for each colour.

const IS_BILLBOARD = 1u << 31u;

fn is_billboard(address: u32) -> bool {
    return HAS_BILLBOARDS && address >= IS_BILLBOARD;
}

fn billboard_name(color_roots: vec3f, normal: vec3f) -> u32 {
    let color = vec3u(round(127.0 * saturate(color_roots))) << vec3u(0u, 7u, 14u);
    let flat = vec2u(round(15.0 * unpack2x16snorm(pack_direction(normal)) + 15.0)) << vec2u(21u, 26u);
    return IS_BILLBOARD | color.x | color.y | color.z | flat.x | flat.y;
}

fn billboard_color(name: u32) -> vec3f {
    let roots = vec3f((vec3u(name) >> vec3u(0u, 7u, 14u)) & vec3u(127u)) / 127.0;
    return roots * roots;
}

fn billboard_normal(name: u32) -> vec3f {
    return unpack_direction(pack2x16snorm(vec2f((vec2u(name) >> vec2u(21u, 26u)) & vec2u(31u)) / 15.0 - 1.0));
}
