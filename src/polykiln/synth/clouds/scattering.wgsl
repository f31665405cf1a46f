// The light that a point inside a cloud sends towards the camera.

// What is the same all along a ray.
struct Illumination {
    phases: vec4f,  // of each octave
    sky: vec3f,  // the mean radiance from above, with no clouds
    ground: vec3f,
}

// Each octave stands for light that was scattered more often: it reaches deeper, and has less of a direction
// (Wrenninge et al. 2013). Their weights make a thick layer send back most of the sun's light.
const OCTAVE_REACHES = vec4f(1.0, 0.3, 0.1, 0.018);
const OCTAVE_WEIGHTS = vec4f(1.0, 0.45, 0.7, 0.8);
const OCTAVE_MATTNESS = vec4f(0.0, 0.5, 1.0, 1.0);
const GLANCING_SHARE = 0.45;
const CREASE_SHADE = 0.26;
const OCTAVE_FOCUS = vec4f(1.0, 0.6, 0.2, 0.0);
// Droplets throw most light forwards, which gives silver edges, and some straight back.
const FORWARD_LOBE = 0.8;
const BACKWARD_LOBE = -0.2;
const BACKWARD_SHARE = 0.2;
const SUN_STEPS = 7;
const FACING_STEPS = 5;
const FIRST_SUN_STEP = 8.0;
const SUN_STEP_GROWTH = 2.4;
// How far above a point, in the widths of the largest billows, the cloud that hides the sky from it is looked for.
const SKY_PROBE = 0.1;

fn henyey_greenstein(cosine: f32, focus: vec4f) -> vec4f {
    let spread = 1.0 + focus * focus - 2.0 * focus * cosine;
    return (1.0 - focus * focus) / (4.0 * PI * spread * sqrt(spread));
}

fn octave_phases(cosine: f32) -> vec4f {
    let forward = henyey_greenstein(cosine, FORWARD_LOBE * OCTAVE_FOCUS);
    return OCTAVE_WEIGHTS * mix(forward, henyey_greenstein(cosine, BACKWARD_LOBE * OCTAVE_FOCUS), BACKWARD_SHARE);
}

struct SunPath {
    optical_depth: f32,
    facing: f32,  // from 0 to 1: how squarely the cloud's surface there faces the sun
}

// Each step is longer and sees less detail, so the near ones shade billows and the far ones whole clouds.
fn path_to_sun(position: vec3f, own_depth: f32, blur: f32) -> SunPath {
    var stride = FIRST_SUN_STEP + 0.5 * blur;
    var travelled = 0.0;
    var last = own_depth;
    var path = SunPath();
    for (var step = 0; step < SUN_STEPS; step++) {
        travelled += stride;
        let next = cloud_at(position + travelled * frame.toward_sun, max(blur, 0.16 * stride), stride);
        path.optical_depth += layer.density * stride * mean_fill(last, next.depth, next.edge);
        path.facing += f32(step < FACING_STEPS) * saturate(0.2 + 0.8 * (own_depth - next.depth) / travelled) / FACING_STEPS;
        last = next.depth;
        stride *= SUN_STEP_GROWTH;
    }
    return path;
}

fn scattered(position: vec3f, blur: f32, light: Illumination) -> vec3f {
    let own = cloud_at(position, blur, 1e9);
    let path = path_to_sun(position, own.depth, blur);
    let exposed = 1.0 + CREASE_SHADE * layer.erosion * clamp(own.prominence, -1.5, 1.0);
    // Light that is scattered many times follows how much enters the surface, as on anything matt.
    let entering = mix(vec4f(1.0), vec4f(exposed * mix(GLANCING_SHARE, 1.0, path.facing)), OCTAVE_MATTNESS);
    let sun = dot(light.phases * entering, exp(-path.optical_depth * OCTAVE_REACHES));
    let probe = SKY_PROBE * layer.shape_cells.x;
    let above = cloud_at(position + vec3f(0.0, probe, 0.0), max(blur, 0.25 * probe), probe).depth;
    let open = 1.0 - smoothstep(-1.2, 1.2, above / probe);
    let rise = saturate(height_in_layer(position) / layer.thickness);
    let sky = mix(0.35 + 0.15 * rise, 0.9, open);
    let ground = 0.35 * (1.0 - rise) * (1.0 - 0.6 * open);
    return frame.sun_color * sun_through_air(position) * sun + exposed * (light.sky * sky + light.ground * ground);
}
