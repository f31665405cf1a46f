// What one sprite gives one pixel. However small it is, or long its streak, it covers as much in all as its disc would.

// The shares of a Gaussian that are left when it is lowered and cut: round a point, and across a line.
const KEPT = vec2f(0.9596, 0.9814);
// A streak's head is so much brighter than its middle, and its tail so much fainter.
const TAPER = 0.9;

struct Pixel {
    middle: vec2f,
    depths: vec4f,
    // As a sphere there is seen: to the right, down, and towards the camera.
    toward_sun: vec3f,
    up: vec3f,
}

// Of the sprite's whole area, in a pixel at that square of a distance from its streak.
fn blurred_share(square: f32, variance: f32, span: f32) -> f32 {
    let area = dot(KEPT, vec2f(2.0 * PI * variance, span * sqrt(2.0 * PI * variance)));
    return max(exp(-square / (2.0 * variance)) - exp(-LAST_EXPONENT), 0.0) / area;
}

// Its light there, and the share of the pixel that it hides.
fn splat(sprite: Sprite, pixel: Pixel) -> vec4f {
    let streak = unpack2x16float(sprite.streak);
    var aside = pixel.middle - sprite.middle;
    let behind = clamp(dot(aside, streak) / max(dot(streak, streak), 1e-9), -1.0, 1.0);
    aside -= streak * behind;
    let square = dot(aside, aside);
    let reach = reach_of(sprite);
    if square >= reach * reach {
        return vec4f();
    }
    let even = unpacked_halves(sprite.even);
    let sky = unpacked_halves(sprite.sky);
    let sun = unpacked_halves(sprite.sun);
    let span = 2.0 * length(streak);
    let area = PI * sprite.radius * sprite.radius;
    var cover = area * blurred_share(square, variance_of(sprite), span);
    var light = even.rgb;
    var front = sprite.depth - sprite.softness;
    if sky.a > 0.0 {
        // A soft edge adds a twelfth to the square of a radius.
        let edge = saturate(sqrt(sprite.radius * sprite.radius - 1.0 / 12.0) + 0.5 - sqrt(square));
        cover = mix(cover, edge * area / (area + 2.0 * sprite.radius * span), sky.a);
        let flat = aside / (sprite.radius + 0.25);
        let normal = unit(vec3f(flat, sqrt(saturate(1.0 - dot(flat, flat)))));
        light += sky.rgb * (0.5 + 0.45 * dot(normal, pixel.up)) + sun.rgb * saturate(dot(normal, pixel.toward_sun));
    }
    var shine = cover;
    if sun.a > 0.0 {
        shine = mix(cover, area * blurred_share(square, HALO_VARIANCE * variance_of(sprite), span), sun.a);
    }
    let taper = 1.0 - TAPER * behind * smoothstep(0.0, 4.0 * sprite.radius + 4.0, span) * (1.0 - sky.a);
    let seen = saturate((pixel.depths - front) / (sprite.softness * mix(2.0, 0.5, sky.a)));
    let given = vec4f(light * shine, cover) * taper * even.a * dot(seen, vec4f(0.25));
    return given / max(given.a, 1.0);
}
