// The multiple-scattering table. Each round gathers light from all round a point, with the last round's table lighting
// the air and the ground, and so adds one order of scattering.

var written: texture_storage_2d_array<rgba16float, write>;

// Round half of the circle, since the other half mirrors it.
const TURNS = 4u;
const SKY_RINGS = 10u;
const GROUND_RINGS = 6u;
const DIRECTIONS = TURNS * (SKY_RINGS + GROUND_RINGS);
const BOUNCE_STEPS = 12;
const DARKEST = 1e-18;

var<workgroup> arrivals: array<vec3f, DIRECTIONS>;
var<workgroup> headings: array<vec2f, DIRECTIONS>;

fn arriving(sight: Sight) -> vec3f {
    let spacing = air_spacing(sight.ray);
    var sum: Gathered;
    for (var step = 0; step < BOUNCE_STEPS; step++) {
        sum = marched(sum, sight, air_distance_at(spacing, f32(step) / BOUNCE_STEPS), air_distance_at(spacing, f32(step + 1) / BOUNCE_STEPS));
    }
    let sun_cosine = air_sun_cosine(sight.eye_height, sight.sun_cosine, sight.nearness, sight.ray.length, 0.0);
    let ground = air.ground_color / PI * (direct_light(0.0, sun_cosine) * max(sun_cosine, 0.0) + skylight_on_ground(sun_cosine));
    return sum.broad + sum.forward * air_lobe(AIR_MIE_ASYMMETRY, sight.nearness) + select(vec3f(), ground * exp(-sum.depth), sight.ray.is_grounded);
}

@compute @workgroup_size(DIRECTIONS)
fn add_bounce(@builtin(workgroup_id) at: vec3u, @builtin(local_invocation_index) number: u32) {
    let place = vec2f(at.xy) / vec2f(AIR_BOUNCE_COLUMNS - 1, AIR_BOUNCE_ROWS - 1);
    let bent = mix(AIR_DUSK_FIRST, AIR_DUSK_LAST, place.x);
    let sun_cosine = min(AIR_DUSK_WIDTH * bent / (1.0 - abs(bent)), 1.0);
    let height = clamp(AIR_DEPTH * place.y * place.y, 1e-3, AIR_DEPTH - 1e-2);

    // Rings crowd towards the horizon, which is brightest. Turns crowd towards the sun, and every other ring's are staggered.
    let ring = number / TURNS;
    let is_grounded = ring >= SKY_RINGS;
    let rings = f32(select(SKY_RINGS, GROUND_RINGS, is_grounded));
    let root = (f32(ring % SKY_RINGS) + 0.5) / rings;
    let horizon = air_horizon_cosine(height);
    let span = select(1.0, -1.0, is_grounded) - horizon;
    let cosine = horizon + span * root * root;
    let round = (f32(number % TURNS) + 0.25 + 0.5 * f32(ring % 2u)) / f32(TURNS);
    let share = abs(span) * root / rings * (1.0 - 0.6 * cos(PI * round)) / f32(TURNS);
    let sine = sqrt(1.0 - cosine * cosine);
    let level = sine * cos(PI * round - 0.6 * sin(PI * round));
    let nearness = cosine * sun_cosine + level * sqrt(1.0 - sun_cosine * sun_cosine);
    arrivals[number] = share * arriving(Sight(air_ray(height, vec2f(sine, cosine), is_grounded), height, sun_cosine, nearness));
    headings[number] = vec2f(level, cosine);
    workgroupBarrier();

    if number < AIR_BOUNCE_LAYERS {
        var mean = vec3f(DARKEST);
        var moment = vec3f();
        for (var other = 0u; other < DIRECTIONS; other++) {
            let heading = headings[other];
            let second = second_harmonics(heading);
            var factors = array(1.0, heading.y, heading.x, second.x, second.y, second.z, max(heading.y, 0.0));
            mean += arrivals[other];
            moment += arrivals[other] * factors[number];
        }
        textureStore(written, at.xy, number, vec4f(select(moment / mean, log2(mean), number == MEAN), 1.0));
    }
}
