// Lights a flat picture of smoke as if it had depth. X is right, Y up and Z towards the viewer, in longer sides.

var portraits: texture_2d_array<f32>;
var portrait_sampler: sampler;

struct Shown {
    // The share of the sun's irradiance that white smoke sends to the viewer as radiance.
    sun: f32,
    // The share of the sky's light that gets in, and the way that it comes from.
    sky: f32,
    normal: vec3f,
}

const SHADOW_STEPS = 6;
const QUARTER_OVER_PI = 0.0795775;

// Through the sheet, averaged over a width.
fn optical_depth(body: Body, place: vec2f, width: f32) -> f32 {
    let texels = vec2f(textureDimensions(portraits)) / body.size;
    let mip = log2(max(width * min(texels.x, texels.y), 1.0));
    return body.density * textureSampleLevel(portraits, portrait_sampler, place / body.size, body.layer, mip).r;
}

// Of the surface of a heap that is higher where the smoke is denser.
fn billow_slope(body: Body, place: vec2f, width: f32) -> vec2f {
    let across = vec2f(width, 0.0);
    let depths = vec4f(
        optical_depth(body, place - across, width), optical_depth(body, place + across, width),
        optical_depth(body, place - across.yx, width), optical_depth(body, place + across.yx, width),
    );
    let heights = log(1.0 + 4.0 * depths);
    return heights.yw - heights.xz;
}

// Between a point and the light, which sooner or later leaves the sheet by its front or its back.
fn optical_depth_toward(body: Body, place: vec2f, light: vec3f, width: f32) -> f32 {
    var sum = 0.0;
    var stride = 0.1 * body.depth;
    var reached = 0.0;
    for (var step = 0; step < SHADOW_STEPS; step++) {
        let along = reached + 0.5 * stride;
        let inside = exp(-along * max(light.z, -0.3 * light.z) / body.depth);
        sum += inside * stride * optical_depth(body, place + along * light.xy, max(0.6 * stride, width));
        reached += stride;
        stride *= 1.7;
    }
    return sum / body.depth;
}

fn lobe(cosine: f32, lean: f32) -> f32 {
    let spread = 1.0 + lean * lean - 2.0 * lean * cosine;
    return QUARTER_OVER_PI * (1.0 - lean * lean) / (spread * sqrt(spread));
}

fn shown_at(body: Body, place: vec2f, width: f32, toward_sun: vec3f) -> Shown {
    let fine = max(0.07 * body.depth, width);
    let slope = 1.2 * billow_slope(body, place, fine) + 0.8 * billow_slope(body, place, max(0.22 * body.depth, width));
    let normal = normalize(vec3f(-slope, 0.8));
    let own = optical_depth(body, place, fine);
    let shadow = 0.5 * optical_depth_toward(body, place, toward_sun, width) + 0.4 * own * saturate(-toward_sun.z);
    // Light scattered once goes mostly onward. What is scattered often goes deeper, and leaves every way.
    let once = mix(lobe(-toward_sun.z, 0.55), lobe(-toward_sun.z, -0.2), 0.35) * exp(-shadow);
    let facing = saturate(0.45 + 0.75 * dot(normal, toward_sun));
    let often = 2.3 * QUARTER_OVER_PI * mix(0.55, facing, 1.0 - exp(-3.0 * own)) / (1.0 + 0.7 * shadow);
    let cover = optical_depth(body, place + vec2f(0.0, 0.4 * body.depth), max(body.depth, width));
    let hollow = saturate(0.55 + 0.45 * (own + 0.2) / (optical_depth(body, place, max(0.4 * body.depth, width)) + 0.2));
    return Shown(once + often, hollow * (0.55 + 0.45 * exp(-0.4 * cover)), normal);
}
