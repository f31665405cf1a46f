// What the surface reflects: the sky, what stands in the picture, and the glitter of a light.

const WATER_INDEX = 1.333;
const MIRROR_STEPS = 20;
const MIRROR_HALVINGS = 5;
// The variance of slope that spreads a point's highlight as widely as the sun's disc.
const SUN_VARIANCE = 2e-5;

// Unpolarised. `index` is that beyond the surface, over that before it.
fn fresnel(cosine: f32, index: f32) -> f32 {
    let beyond = sqrt(max(1.0 - (1.0 - cosine * cosine) / (index * index), 0.0));
    let amplitudes = vec2f(cosine - index * beyond, index * cosine - beyond) / max(vec2f(cosine + index * beyond, index * cosine + beyond), vec2f(1e-6));
    return select(1.0, dot(amplitudes, amplitudes) / 2.0, beyond > 0.0);
}

struct Mirrored {
    radiance: vec3f,
    share: f32,
}

// By Gauss-Hermite quadrature over the slopes towards the viewer that the pixel averages, each weighted by how much
// of it shows. Far water so reflects a higher, darker sky than a mirror would.
fn mirrored_sky(ripples: Ripples, view: vec3f) -> Mirrored {
    let deviation = sqrt(ripples.variance / 2.0);
    let toward = unit(view - ripples.up * dot(view, ripples.up) + vec3f(1e-6, 0.0, 0.0));
    // A face that is turned away cannot be what the pixel sees.
    let mean = ripples.normal + toward * max(0.02 - dot(ripples.normal, view), 0.0);
    var sum: Mirrored;
    var total = 0.0;
    for (var number = 0; number < 4; number++) {
        let root = select(1.0, -1.0, number < 2) * sqrt(6.0);
        let facet = mean + toward * deviation * sqrt(3.0 + root) * select(1.0, -1.0, number % 2 == 0);
        let weight = max(dot(facet, view), 0.0) / (3.0 + root);
        if weight > 0.0 {
            let normal = normalize(facet);
            let share = weight * fresnel(dot(normal, view), WATER_INDEX);
            let bounced = reflect(-view, normal);
            // A ray that leaves downward meets another wave, which sends some of it on up.
            let rise = dot(bounced, ripples.up);
            let direction = normalize(bounced + ripples.up * (max(abs(rise), 0.02) - rise));
            let kept = mix(0.45, 1.0, smoothstep(-0.08, 0.02, rise));
            let sky = radiance_from(normalize(vec3f(direction.x, max(direction.y, 0.02), direction.z)), sqrt(0.7 * deviation));
            sum = Mirrored(sum.radiance + share * kept * sky, sum.share + share * kept);
            total += weight;
        }
    }
    return Mirrored(sum.radiance / max(total, 1e-9), sum.share / max(total, 1e-9));
}

// Smith's term for Gaussian slopes, in Walter's rational form.
fn hidden_slopes(cosine: f32, variance: f32) -> f32 {
    let steep = min(cosine * inverseSqrt(variance * max(1.0 - cosine * cosine, 1e-6)), 1.6);
    return max((1.0 - 1.259 * steep + 0.396 * steep * steep) / (3.535 * steep + 2.181 * steep * steep), 0.0);
}

// The radiance for each unit of a light's irradiance.
fn glitter(ripples: Ripples, view: vec3f, light: vec3f) -> f32 {
    let halfway = unit(view + light);
    let variance = ripples.variance + SUN_VARIANCE;
    let cosine = max(dot(ripples.normal, halfway), 1e-2);
    let square = cosine * cosine;
    let density = exp((square - 1.0) / (square * variance)) / (PI * variance * square * square);
    let toward_view = max(dot(ripples.normal, view), 0.02);
    let toward_light = dot(ripples.normal, light);
    let shown = 1.0 / (1.0 + hidden_slopes(toward_view, variance) + hidden_slopes(max(toward_light, 1e-3), variance));
    return select(0.0, fresnel(saturate(dot(view, halfway)), WATER_INDEX) * density * shown / (4.0 * toward_view), toward_light > 0.0);
}

// A place in pixels, and its nearness. Along a straight ray, these change in step.
fn on_screen(position: vec3f) -> vec3f {
    let clip = vec4f(position, 1.0) * frame.clip_from_world;
    return vec3f((clip.xy / clip.w * vec2f(0.5, -0.5) + 0.5) * vec2f(frame.size), clip.z / clip.w);
}

fn pixel_of(position: vec3f) -> vec2u {
    return vec2u(clamp(on_screen(position).xy, vec2f(), vec2f(frame.size - 1u)));
}

// The exposed colour of a solid about a point in the picture, and the share of that blur that it fills.
fn blurred_solid(point: vec3f, radius: f32) -> vec4f {
    var sum = vec4f();
    for (var tap = 0u; tap < SAMPLES; tap++) {
        let offset = (2.0 * sample_offset(tap) - 1.0) * radius * vec2f(1.0, 3.0);
        let pixel = vec2u(clamp(point.xy + offset, vec2f(), vec2f(frame.size - 1u)));
        if nearness_of(pixel).x > 0.5 * point.z && !is_wet(pixel) {
            sum += vec4f(before_tone_mapping(textureLoad(shaded, pixel, 0).rgb), 1.0);
        }
    }
    return vec4f(sum.rgb / max(sum.a, 1.0), sum.a / SAMPLES);
}

// The colour, exposed, of the dry solid that the surface mirrors in the picture, and how sure that is.
// One ray cannot average the finest ripples, so it leaves most of them out, and what it meets is blurred instead.
fn mirrored_solid(ripples: Ripples, view: vec3f) -> vec4f {
    let position = ripples.position;
    let deviation = sqrt(ripples.variance / 2.0);
    let smoothed = ripples.normal - 0.7 * ripples.fine_tilt;
    let bounced = reflect(-view, normalize(smoothed + view * max(0.6 * deviation - 0.5 * dot(smoothed, view), 0.0)));
    let direction = vec3f(bounced.x, abs(bounced.y), bounced.z);
    let onward = (vec4f(direction, 0.0) * frame.clip_from_world).w;
    if !HAS_SOLIDS || onward < 0.05 {
        return vec4f();
    }
    let start = on_screen(position);
    let whole = vec3f(on_screen(direction).xy, 0.0) - start;
    let room = select(start.xy, vec2f(frame.size) - start.xy, whole.xy > vec2f()) - 0.01;
    let exits = room / max(abs(whole.xy), vec2f(1e-6));
    let path = whole * saturate(min(exits.x, exits.y));
    var before = start;
    for (var step = 1; step <= MIRROR_STEPS; step++) {
        let share = f32(step) / MIRROR_STEPS;
        var beyond = start + path * share * sqrt(share);
        let solid = nearness_of(vec2u(beyond.xy)).x;
        // Something far nearer only hides the ray.
        if solid > beyond.z && solid < 1.25 * before.z && solid > 0.0 && !is_wet(vec2u(beyond.xy)) {
            for (var halving = 0; halving < MIRROR_HALVINGS; halving++) {
                let middle = (before + beyond) / 2.0;
                let is_past = nearness_of(vec2u(middle.xy)).x > middle.z && !is_wet(vec2u(middle.xy));
                before = select(middle, before, is_past);
                beyond = select(beyond, middle, is_past);
            }
            let margins = min(beyond.xy, vec2f(frame.size) - beyond.xy) / f32(frame.size.y);
            // Over rough water, most rays that leave this low meet a wave first.
            let cleared = smoothstep(0.0, 2.5 * deviation, direction.y);
            let sureness = cleared * smoothstep(0.0, 0.05, margins.y) * smoothstep(0.05, 0.25, onward);
            let radius = 0.5 + 0.4 * deviation * distance(beyond.xy, start.xy);
            return blurred_solid(beyond, radius) * vec4f(1.0, 1.0, 1.0, sureness);
        }
        before = beyond;
    }
    return vec4f();
}
