// Paints the atlas's two patterns: three fractal noises that tile, for the planet, and random numbers, for the stars.

var written: texture_storage_2d<rgba16float, write>;

@compute @workgroup_size(8, 8)
fn paint_patterns(@builtin(global_invocation_id) at: vec3u) {
    var sums = vec4f();
    for (var number = 0u; number < 15u; number++) {
        let cells = 4 << (number / 3u);
        let point = vec2f(at.xy) / AIR_TILE_SIDE * f32(cells) + 0.37 * f32(number);
        sums[number % 3u] += gradient_noise(noise_key(air.seed, number), vec3f(point, 0.3), vec3i(cells, cells, 0)) * pow(0.6, f32(number / 3u));
    }
    textureStore(written, at.xy + vec2u(AIR_TILE_LEFT, AIR_DEPTH_TOP), sums);
    let bits = lattice_bits(noise_key(air.seed, 15u), vec2i(at.xy));
    let rank = -log2((f32(stirred(bits) >> 8u) + 1.0) / 16777216.0);
    textureStore(written, at.xy + vec2u(AIR_STARS_LEFT, AIR_DEPTH_TOP), vec4f(unpack4x8unorm(bits).xyz, rank));
}
