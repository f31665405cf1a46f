// How far a sprite reaches, in pixels.

// Added to every sprite's. A Gaussian this wide sums over the pixels to within 2%, wherever its middle lies.
const PIXEL_VARIANCE = 0.36;
// A Gaussian is lowered by its value at this exponent, and ends there.
const LAST_EXPONENT = 5.0;
// In variances of the core.
const HALO_VARIANCE = 20.0;

fn packed_halves(four: vec4f) -> vec2u {
    let held = min(four, vec4f(6e4));
    return vec2u(pack2x16float(held.xy), pack2x16float(held.zw));
}

fn unpacked_halves(words: vec2u) -> vec4f {
    return vec4f(unpack2x16float(words.x), unpack2x16float(words.y));
}

// A Gaussian of this variance that peaks at 1 covers as much as the disc does.
fn variance_of(sprite: Sprite) -> f32 {
    return sprite.radius * sprite.radius / 2.0 + PIXEL_VARIANCE;
}

// From the line along its middle.
fn reach_of(sprite: Sprite) -> f32 {
    if unpack2x16float(sprite.sky.y).y == 1.0 {
        return sprite.radius + 0.5;
    }
    return sqrt(2.0 * LAST_EXPONENT * variance_of(sprite) * select(1.0, HALO_VARIANCE, unpack2x16float(sprite.sun.y).y > 0.0));
}

// The first tile that it touches, and how many it does across and down.
fn tiles_of(sprite: Sprite) -> vec4u {
    let half = abs(unpack2x16float(sprite.streak)) + reach_of(sprite);
    let low = max(ceil(sprite.middle - half - 0.5), vec2f());
    let high = min(floor(sprite.middle + half - 0.5), vec2f(frame.size - 1u));
    if any(low > high) {
        return vec4u();
    }
    let first = vec2u(low) / TILE_SIDE;
    return vec4u(first, vec2u(high) / TILE_SIDE - first + 1u);
}
