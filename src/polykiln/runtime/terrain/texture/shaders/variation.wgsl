// Noise from a kilometre down to a stride, by which no stretch of ground is like the next.

const HUMMOCK_SLOPE = 0.006;
const CRAG_SLOPE = 0.045;
const WIDEST_CRAG = 80.0;

struct Variation {
    // Two mixtures of the octaves, for brightness and for hue. Their spreads are about 1.
    tint: vec2f,
    // Two more, of the finer octaves, that fray the edges between layers.
    fray: vec2f,
    // From -1 on a sharp ridge to 1 in a gully.
    hollowness: f32,
    // How much of the fraying is wider than the footprint.
    sharpness: f32,
    // The slope of hummocks too small for the map to hold.
    rise: vec2f,
    // The same for bedrock, which has crests; and by how many stops they are lighter.
    crags: vec3f,
}

// Its value, then its gradient.
fn sloped_noise(key: u32, place: Celled) -> vec3f {
    let at = place.within;
    let eased = at * at * at * (at * (at * 6.0 - 15.0) + 10.0);
    let rate = 30.0 * at * at * (1.0 - at) * (1.0 - at);
    var sum = vec3f();
    for (var corner = 0; corner < 4; corner++) {
        let offset = vec2i(corner & 1, corner >> 1u);
        let slope = lattice_slope(key, place.cell + offset);
        let weights = select(1.0 - eased, eased, offset == vec2i(1));
        let value = dot(slope, at - vec2f(offset));
        sum += weights.x * weights.y * vec3f(value, slope) + vec3f(0.0, value * select(-rate, rate, offset == vec2i(1)) * weights.yx);
    }
    return sum / PLANE_SPREAD;
}

fn variation_at(point: vec2i, level: u32, footprint: f32) -> Variation {
    var variation: Variation;
    // Gullies are darker and lusher.
    variation.hollowness = hollowness_at(point, level);
    variation.tint = -vec2f(1.6, 0.6) * variation.hollowness;
    let cell = f32(1u << ground.cell_bits) * ground.step_size.x;
    for (var octave = 0u; octave < MACRO_OCTAVES; octave++) {
        let size = bitcast<f32>(palette.macros[octave].y);
        let kept = saturate(2.0 - 5.0 * footprint / size);
        if kept == 0.0 {
            break;
        }
        // Each is leant another way, so that no lattice shows.
        let square = lattice_place(palette.macros[octave].x, point);
        let lean = select(vec2i(-1, 1), vec2i(1, -1), octave % 2u == 0u);
        let place = celled(2 * square.cell + lean * square.cell.yx, 2.0 * square.within + vec2f(lean) * square.within.yx);
        let noise = kept * sloped_noise(stirred(octave + 77u), place);
        let turn = vec2f(cos(2.4 * f32(octave)), sin(2.4 * f32(octave)));
        variation.tint += 0.5 * noise.x * turn;
        if octave >= 2u {
            variation.fray += 0.6 * noise.x * turn.yx;
            variation.sharpness += kept / f32(MACRO_OCTAVES - 2);
        }
        let slope = 2.0 * noise.yz + vec2f(lean.yx) * noise.zy;
        variation.rise += HUMMOCK_SLOPE * saturate(2.0 - size / (3.0 * cell)) * slope;
        let crease = vec3f(clamp(noise.x * size / (8.0 * footprint), -1.0, 1.0) * -CRAG_SLOPE * slope, 0.3 * (0.8 * kept - abs(noise.x)));
        variation.crags += saturate(2.0 - size / max(3.0 * cell, WIDEST_CRAG)) * crease;
    }
    return variation;
}

// How much the slope grows from one cell of the map to the next: it is positive in gullies, and negative on ridges.
fn hollowness_at(point: vec2i, level: u32) -> f32 {
    let cell = ground_cell(point, level);
    let across = catmull_rom(cell.share.x);
    let across_rate = catmull_rom_rate(cell.share.x);
    let down = catmull_rom(cell.share.y);
    let down_rate = catmull_rom_rate(cell.share.y);
    var sum = 0.0;
    for (var row = 0u; row < 4u; row++) {
        let words = ground_row(cell.first + GROUND_PLANE_WORDS + row * GROUND_TILE_SAMPLES);
        let slopes = mat4x2f(unpack2x16float(words.x), unpack2x16float(words.y), unpack2x16float(words.z), unpack2x16float(words.w));
        sum += (slopes * across_rate).x * down[row] + (slopes * across).y * down_rate[row];
    }
    return sum / (abs(sum) + 0.2);
}

// Pale ground, such as snow, varies little. Coloured ground turns between lush and parched.
fn varied(color: vec3f, mean: vec3f, tint: vec2f) -> vec3f {
    let brightest = max(mean.r, max(mean.g, mean.b));
    let vividness = 1.0 - min(mean.r, min(mean.g, mean.b)) / max(brightest, 1e-4);
    return color * exp2(saturate(1.0 - 1.15 * brightest) * (0.17 * tint.x + tint.y * (0.3 + vividness) * vec3f(0.14, 0.03, -0.02)));
}
