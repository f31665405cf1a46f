// Tiling patterns with a mean of about a half: the lace of foam, its bubbles, and two kinds of patch.

fn pattern_octaves(number: u32, share: vec2f, first_cells: i32, count: u32, gain: f32) -> f32 {
    var sum = 0.0;
    for (var octave = 0u; octave < count; octave++) {
        let cells = first_cells << octave;
        let key = noise_key(clock.seed, 8u * number + octave);
        sum += pow(gain, f32(octave)) * gradient_noise(key, vec3f(share * f32(cells), 0.4), vec3i(cells, cells, 0));
    }
    return sum;
}

// Bubbles burst from the middle of each cell outward, and leave its walls.
fn pattern_cells(number: u32, share: vec2f, cells: i32) -> f32 {
    let distances = worley_noise(noise_key(clock.seed, 8u * number), vec3f(share * f32(cells), 0.5), vec3i(cells, cells, 0));
    return distances.x / max(distances.y, 1e-6) - 0.73;
}

@compute @workgroup_size(8, 8)
fn draw_patterns(@builtin(global_invocation_id) at: vec3u) {
    let share = vec2f(at.xy) / SIDE;
    let warped = share + 0.03 * vec2f(pattern_octaves(0u, share, 10, 3u, 0.5), pattern_octaves(1u, share, 10, 3u, 0.5));
    var lace = 0.0;
    for (var octave = 0u; octave < 3u; octave++) {
        lace += pow(0.72, f32(octave)) * pattern_cells(2u + octave, warped, 14 + i32(octave * (10u + 11u * octave)));
    }
    let bubbles = pattern_octaves(5u, share, 48, 3u, 0.8);
    let patches = vec2f(pattern_octaves(6u, share, 8, 4u, 0.6), pattern_octaves(7u, share, 24, 4u, 0.7));
    textureStore(finest, at.xy, PATTERN_LAYER, 0.5 + vec4f(0.9 * lace, 0.7 * bubbles, 0.7 * patches));
}
