// Runs a texture's program, as evaluating.py does. code.py lays it out.
// The includer supplies `fn noise_word(address: u32) -> u32`.

struct NoiseTexel {
    color: vec3f, // linear
    height: f32, // from 0 to 1
    roughness: f32,
}

// `uv` and the pixel's `width` count repeats. What is finer than that fades to its mean.
fn noise_texel(first_word: u32, uv: vec2f, width: f32) -> NoiseTexel {
    return noise_texel_at(first_word, vec2i(0), uv, width);
}

// So many whole `repeats` further on, for a place that one float cannot hold.
fn noise_texel_at(first_word: u32, repeats: vec2i, uv: vec2f, width: f32) -> NoiseTexel {
    let place = celled(repeats, uv);
    let end = first_word + noise_word(first_word);
    let wraps = noise_word(first_word + 1u) != 0u;
    var texel = NoiseTexel(vec3f(NOISE_BARE_COLOR), NOISE_BARE_HEIGHT, NOISE_BARE_ROUGHNESS);
    var fields = vec4f(0.0);
    var spreads = vec4f(0.0);
    var warp = vec2f(0.0);
    var value = vec2f(0.0); // and its spread
    var opacity = 1.0;
    var at = first_word + NOISE_HEADER_WORDS;
    while at < end {
        let head = noise_word(at);
        let arguments = (vec4u(head) >> vec4u(4u, 8u, 12u, 16u)) & vec4u(15u);
        let is_field = vec4u(arguments.x) == vec4u(0u, 1u, 2u, 3u);
        let field = dot(fields, vec4f(is_field));
        if (head & 15u) != NOISE_RAMP {
            opacity = select(select(field, 1.0 - field, arguments.y != 0u), 1.0, arguments.x == NOISE_NOTHING);
            if (head & 15u) == NOISE_PATTERN {
                value = noise_pattern(at, head, wraps, place, warp, width);
                let is_warp = vec2u(arguments.w) == vec2u(NOISE_WARP_U, NOISE_WARP_V);
                warp = select(warp, vec2f(2.0 * value.x - 1.0), is_warp);
                at += NOISE_PATTERN_WORDS;
            } else {
                let chosen = vec4f(vec4u(arguments.z) == vec4u(0u, 1u, 2u, 3u));
                value = vec2f(select(dot(fields, chosen), 1.0, arguments.z == NOISE_NOTHING), dot(spreads, chosen));
                at++;
            }
            continue;
        }
        let ink = noise_ramp(&at, head, value);
        if arguments.x == NOISE_COLOR {
            texel.color = noise_laid(arguments.y, texel.color, ink.rgb, opacity);
        } else if arguments.x == NOISE_OPACITY {
            opacity *= ink.x;
        } else {
            let is_height = arguments.x == NOISE_HEIGHT;
            let under = select(select(texel.roughness, texel.height, is_height), field, any(is_field));
            // The other two find how each side's spread carries through the blend.
            let strayed = vec3f(0.0, dot(spreads, vec4f(is_field)), 0.0);
            let laid = noise_laid(arguments.y, under + strayed, ink.x + vec3f(0.0, 0.0, ink.w), opacity);
            fields = select(fields, vec4f(saturate(laid.x)), is_field);
            spreads = select(spreads, vec4f(length(laid.yz - laid.x)), is_field);
            texel.height = select(texel.height, laid.x, is_height);
            texel.roughness = select(texel.roughness, laid.x, arguments.x == NOISE_ROUGHNESS);
        }
    }
    return NoiseTexel(saturate(texel.color), saturate(texel.height), saturate(texel.roughness));
}

// The ramp's mean over the value's spread, and then the spread of its first channel. It moves `at` past the step.
fn noise_ramp(at: ptr<function, u32>, head: u32, value: vec2f) -> vec4f {
    let is_color = ((head >> 4u) & 15u) == NOISE_COLOR;
    let shape = (head >> 12u) & 15u;
    let ends = saturate(value.x + vec2f(-value.y, value.y));
    let spanned = select(value, 0.5 * vec2f(ends.y + ends.x, ends.y - ends.x), shape == NOISE_FOLDED);
    let channels = select(1u, 3u, is_color);
    var ink = vec4f(noise_ink(*at + 1u, is_color), 0.0);
    *at += 1u + channels;
    for (var left = head >> NOISE_COUNT_SHIFT; left > 0u; left--) {
        let slope = noise_float(*at + 1u);
        let along = (spanned.x - noise_float(*at)) * slope;
        let reach = max(spanned.y * abs(slope), NOISE_LEAST_SPREAD);
        let near = max(1.0 - abs(vec2f(along, along - 1.0)) / reach, vec2f(0.0));
        let rounding = reach * near * near * select(near / 6.0, vec2f(0.25), shape != NOISE_TRIANGLE);
        let rise = noise_ink(*at + 2u, is_color);
        let strayed = 0.5 * (saturate(along + reach) - saturate(along - reach));
        ink += vec4f(rise * (saturate(along) + rounding.x - rounding.y), abs(rise.x) * strayed);
        *at += 2u + channels;
    }
    return ink;
}

fn noise_ink(address: u32, is_color: bool) -> vec3f {
    if is_color {
        return vec3f(noise_float(address), noise_float(address + 1u), noise_float(address + 2u));
    }
    return vec3f(noise_float(address));
}

fn noise_laid(blend: u32, under: vec3f, ink: vec3f, opacity: f32) -> vec3f {
    var blended = ink;
    blended = select(blended, under + ink, blend == NOISE_ADD);
    blended = select(blended, under * ink, blend == NOISE_MULTIPLY);
    blended = select(blended, min(under, ink), blend == NOISE_MIN);
    blended = select(blended, max(under, ink), blend == NOISE_MAX);
    return mix(select(under, vec3f(0.0), blend == NOISE_REPLACE), blended, opacity);
}
