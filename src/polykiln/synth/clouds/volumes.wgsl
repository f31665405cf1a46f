// The tiling noises that erode clouds (Schneider 2015), and the one that lays out their weather.

var<uniform> seed: vec4u;
var volume: texture_storage_3d<rgba8unorm, write>;
var<storage, read_write> plan: array<vec2f>;

// Squared, the distance makes round bulges with creases between them, and no points.
fn billows(number: u32, place: vec3f, cells: i32) -> f32 {
    let nearest = worley_noise(noise_key(seed.x, number), place * f32(cells), vec3i(cells)).x;
    return 1.0 - nearest * nearest;
}

fn swell(number: u32, place: vec3f, cells: i32) -> f32 {
    return gradient_noise(noise_key(seed.x, number), place * f32(cells), vec3i(cells));
}

// Perlin-Worley, then Worley twice as fine in each further channel. Volumes of different sizes are unrelated.
@compute @workgroup_size(8, 4, 2)
fn fill_volume(@builtin(global_invocation_id) at: vec3u) {
    let side = textureDimensions(volume).x;
    let place = (vec3f(at) + 0.5) / f32(side);
    let cells = i32(side) / (8 * FINEST_CELL_TEXELS);
    var octaves = vec4f();
    for (var octave = 0u; octave < 4u; octave++) {
        octaves[octave] = billows(side + octave, place, cells << octave);
    }
    octaves.x = mix(octaves.x, MEAN_BILLOW + 0.7 * swell(side + 4u, place, cells), 0.35);
    textureStore(volume, at, octaves);
}

// How much the air favours a cloud, and how tall one may grow there. Fields of thermals lie in broad patches.
@compute @workgroup_size(8, 8)
fn fill_plan(@builtin(global_invocation_id) at: vec3u) {
    let flat = vec3f((vec2f(at.xy) + 0.5) / WEATHER_SIDE, 0.37);
    let place = flat + 0.008 * vec3f(swell(0u, flat, 23), swell(1u, flat, 23), 0.0);
    let patches = 0.42 * swell(2u, place, 5) + 0.4 * swell(3u, place, 11);
    let thermals = 0.95 * billows(4u, place, 17) + 0.8 * billows(5u, place, 31) + 0.4 * billows(6u, place, 59);
    plan[at.y * WEATHER_SIDE + at.x] = vec2f(patches + thermals, swell(7u, place, 7) + 0.7 * swell(8u, place, 19));
}
