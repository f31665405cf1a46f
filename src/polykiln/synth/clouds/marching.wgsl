// Marches a ray through the shell. Each step is integrated exactly, so that energy is kept at any length (Hillaire 2016).

struct Marched {
    radiance: vec3f,  // before any haze
    transmittance: f32,
    distances: vec3f,  // at which the first of that light, its mean and its last were scattered
}

// Past this, what is behind no longer shows, not even the sun.
const OPAQUE = 0.002;
// Into the shell. Haze has hidden the clouds by then.
const LONGEST_MARCH = 180e3;
const SHORTEST_STEP = 9.0;
// A step is at least this share of its distance, and of a pixel's width there.
const STEP_SHARE = 0.003;
const STEP_PIXELS = 1.5;
// A shorter one would be lost in rounding.
const LEAST_SHARE = 1e-6;
// Noise makes the depth steeper than a true distance.
const STRIDE_SHARE = 0.7;
// After so many steps they are twice as long, and grow on, so that every ray ends.
const PATIENCE = 72.0;
// A step that stops less light than this share is lit together with the next.
const LEAST_LIT = 0.04;
// Before a mountain, cloud thins over this share of its distance, so that they meet along no hard line.
const THINNING_SHARE = 0.08;
const FARTHEST_THINNING = 400.0;

// The distances between which a ray from the camera may meet cloud. There is none if the second is no greater.
fn span_in_shell(direction: vec3f) -> vec2f {
    let top = crossings(vec3f(), direction, layer.thickness);
    let base = crossings(vec3f(), direction, 0.0);
    let sea = crossings(vec3f(), direction, min(0.0, layer.camera_height - 1.0) - layer.base);
    let is_below = layer.camera_height < layer.base;
    let first = select(max(top.x, 0.0), base.y, is_below);
    return vec2f(first, min(select(top.y, select(base.x, 0.0, is_below), sea.x > 0.0), first + LONGEST_MARCH));
}

// `reach` is the distance to what is solid, and `pixel_angle` the ray's width.
// `jitter` from 0 to 1 shortens its first steps, which breaks up bands.
fn march(direction: vec3f, in_shell: vec2f, reach: f32, pixel_angle: f32, jitter: f32, light: Illumination) -> Marched {
    let span = vec2f(in_shell.x, min(in_shell.y, reach));
    let thinning = max(layer.erosion * min(THINNING_SHARE * reach, FARTHEST_THINNING), 1e-6);
    var result = Marched(vec3f(), 1.0, vec3f(span.x, 0.0, span.x));
    var distance = span.x;
    var depth = cloud_at(direction * distance, pixel_angle * distance, SHORTEST_STEP).depth;
    let step_share = max(STEP_SHARE, STEP_PIXELS * pixel_angle);
    let longest = layer.thickness / (8.0 * max(abs(direction.y), 1e-3));
    var count = 0.0;
    var boldness = STRIDE_SHARE * (0.6 + 0.4 * jitter);
    // Lighting has a loop of its own, so that neighbouring rays do it together however far each has had to go.
    while distance < span.y && result.transmittance > OPAQUE {
        let before = result.transmittance;
        var heaviest = vec2f();  // the most light that one step has stopped since, and where
        while distance < span.y && result.transmittance > max(before - LEAST_LIT, OPAQUE) {
            let least = max(min(max(SHORTEST_STEP, step_share * distance), longest), LEAST_SHARE * distance) * (1.0 + count * count / (PATIENCE * PATIENCE));
            // What little shows from deep inside needs no fine steps.
            let fine = least * (2.5 - 1.5 * result.transmittance) * select(1.0, 0.25 + 0.75 * jitter, count == 0.0);
            let end = min(distance + max(fine, -boldness * depth), span.y);
            let next = cloud_at(direction * end, pixel_angle * end, least);
            count += 1.0;
            // A stride that lands in cloud would give its edge a grain, so it is taken back.
            if next.depth > 0.0 && -boldness * depth > 2.0 * fine {
                boldness *= 0.5;
                continue;
            }
            boldness = STRIDE_SHARE;
            let clear = saturate((reach - 0.5 * (distance + end)) / thinning);
            let optical_depth = layer.density * (end - distance) * mean_fill(depth, next.depth, next.edge) * clear * clear;
            if optical_depth > 0.0 {
                let stopped = result.transmittance * (1.0 - exp(-optical_depth));
                // Within the part of the step that is in cloud, and nearer its start the denser it is.
                let crossing = mix(distance, end, saturate(depth / select(depth - next.depth, 1.0, depth == next.depth)));
                let part = vec2f(select(distance, crossing, depth < 0.0), select(end, crossing, next.depth < 0.0));
                let middle = mix(part.x, part.y, inverseSqrt(4.0 + optical_depth * optical_depth));
                heaviest = select(heaviest, vec2f(stopped, middle), stopped > heaviest.x);
                let first = select(result.distances.x, part.x, result.transmittance == 1.0);
                result.distances = vec3f(first, result.distances.y + stopped * middle, part.y);
                result.transmittance -= stopped;
            }
            distance = end;
            depth = next.depth;
        }
        if heaviest.x > 0.0 {
            result.radiance += (before - result.transmittance) * scattered(direction * heaviest.y, pixel_angle * heaviest.y, light);
        }
    }
    let opacity = max(1.0 - result.transmittance, 1e-6);
    result.distances.y = clamp(result.distances.y / opacity, result.distances.x, result.distances.z);
    result.transmittance *= smoothstep(OPAQUE, 2.0 * OPAQUE, result.transmittance);
    return result;
}
