// Makes a sprite of each particle, lit once at its middle, and its key for the sort.

var<storage, read_write> sprites: array<Sprite>;
var<storage, read_write> unsorted: array<vec2u>;

const UNSEEN = 0xffffffffu;
const UP = vec3f(0.0, 1.0, 0.0);
// Of the picture's height. A sprite fades out from half this radius, as the camera passes through it.
const WIDEST = 0.5;
const LONGEST_STREAK = 0.25;
// Of a glowing particle's light: what a lens would scatter round it.
const HALO = 0.12;
// Of the picture's height. Round a larger one, a halo would cost much and show little.
const WIDEST_POINT = 0.02;
// Of the sunlight on a grain: what its neighbours and the ground pass on to its shaded side.
const BOUNCED = 0.16;

fn pixel_of(position: vec3f) -> vec3f {
    let clip = vec4f(position, 1.0) * frame.clip_from_world;
    return vec3f((clip.xy / max(clip.w, frame.near) * vec2f(0.5, -0.5) + 0.5) * vec2f(frame.size), clip.w);
}

// For a unit of light, by the cosine between its source and the camera. Drops and dust shine against the light.
fn scattered(cosine: f32) -> f32 {
    const ONWARD = 0.6;
    let spread = 1.0 + ONWARD * ONWARD + 2.0 * ONWARD * cosine;
    return (0.8 + 0.25 * (1.0 - ONWARD * ONWARD) / (spread * sqrt(spread))) / PI;
}

// Likewise, the mean over a matt sphere's disc.
fn from_sphere(cosine: f32) -> f32 {
    let angle = acos(clamp(cosine, -1.0, 1.0));
    return 2.0 / 3.0 * (sin(angle) + (PI - angle) * cos(angle)) / (PI * PI);
}

fn lit_sprite(plain: Sprite, shown: Shown, position: vec3f, opacity: f32, roundness: f32) -> Sprite {
    let emitter = shown.particle.emitter;
    let share = shown.age / shown.particle.life;
    let is_solid = emitters[emitter].is_solid == 1u;
    let glow = curve_at(emitter, GLOW, share);
    // No two grains are of quite one colour, nor two sparks of one heat.
    let luck = unpack4x8unorm(shown.particle.chance).xy;
    let color = pow(color_at(emitter, share) + 1e-9, vec3f(select(1.0, mix(0.65, 1.6, luck.x * luck.x), is_solid)));
    let toward_camera = unit(-position);
    let open = sunlight_in_air(position + UP * shown.radius);
    let passed = past_particles(placing.shade, placing.first_shade, placing.shade_from_flock, shown.place, shown.radius);
    let sun = open * passed;
    let sun_cosine = dot(toward_camera, frame.toward_sun);
    let lamps = lamplight(position, shown.radius, is_solid);
    var sky = diffused_from(UP);
    // What hides the sun hides some of the sky too.
    var even = (0.6 * sky + 0.4 * diffused_from(toward_camera)) * mix(0.55, 1.0, passed) + sun * scattered(sun_cosine) + lamps;
    if is_solid {
        // One at a heap's surface touches about three others, and one in a crevice more.
        let exposed = mix(1.0, 0.35, smoothstep(2.0, 8.0, f32(shown.particle.state & CONTACTS)));
        // A sprite has no room for the lamps' directions, so their light is spread over it as the sky's is.
        let mean_of_sky = 0.5 + 0.3 * toward_camera.y;
        sky = (sky + BOUNCED * open * color * saturate(frame.toward_sun.y) + lamps / mean_of_sky) * exposed;
        even = (1.0 - roundness) * (sky * mean_of_sky + sun * from_sphere(sun_cosine));
    }
    let pixel = vec2u(clamp(plain.middle, vec2f(), vec2f(frame.size - 1u)));
    let haze = behind_clouds(hazed(vec3f(), position), pixel, length(position));
    let clear = (behind_clouds(hazed(vec3f(1.0), position), pixel, length(position)) - haze) * color * frame.exposure;
    let is_point = 1.0 - smoothstep(WIDEST_POINT / 2.0, WIDEST_POINT, plain.radius / f32(frame.size.y));
    let halo = HALO * saturate(glow / 4.0) * (1.0 - roundness) * is_point;
    var sprite = plain;
    // Or the ground that it lies on would cut its halo in half.
    sprite.depth -= min(HALO_VARIANCE * plain.softness * halo / HALO, 0.1);
    sprite.even = packed_halves(vec4f(haze * frame.exposure + clear * (even + glow * (0.25 + 2.25 * luck.y * luck.y)), opacity));
    sprite.sky = packed_halves(vec4f(clear * sky * roundness, roundness));
    sprite.sun = packed_halves(vec4f(clear * sun / PI * roundness, halo));
    return sprite;
}

@compute @workgroup_size(GROUP_SIZE)
fn project(@builtin(global_invocation_id) at: vec3u) {
    if at.x >= placing.slots {
        return;
    }
    let number = placing.first_sprite + at.x;
    unsorted[number] = vec2u(UNSEEN, number);
    let shown = shown_in(at.x);
    let position = placing.origin + shown.place;
    let head = pixel_of(position);
    if shown.radius == 0.0 || head.z <= frame.near {
        return;
    }
    let emitter = shown.particle.emitter;
    let way = (shown.particle.position - shown.particle.previous) / STEP_SECONDS * min(emitters[emitter].streak, shown.age);
    // Its tail is kept in front of the camera.
    let trail = pixel_of(position - way * min(1.0, 0.5 * head.z / max(length(way), 1e-9))).xy - head.xy;
    let streak = trail / 2.0 * min(1.0, LONGEST_STREAK * f32(frame.size.y) / max(length(trail), 1e-9));
    let pixel_size = head.z * length(frame.ray_down);
    var sprite = Sprite(head.xy + streak, pack2x16float(streak), shown.radius / pixel_size, head.z, max(shown.radius, pixel_size), vec2u(), vec2u(), vec2u());
    let widest = WIDEST * f32(frame.size.y);
    let opacity = curve_at(emitter, OPACITY, shown.age / shown.particle.life) * (1.0 - smoothstep(widest / 2.0, widest, sprite.radius));
    let roundness = f32(emitters[emitter].is_solid) * smoothstep(0.8, 1.6, sprite.radius);
    // With the widest halo that it may turn out to have.
    sprite.sun.y = pack2x16float(vec2f(1.0));
    if opacity > 0.0 && tiles_of(sprite).z > 0u {
        sprites[number] = lit_sprite(sprite, shown, position, opacity, roundness);
        unsorted[number].x = ~bitcast<u32>(head.z);
    }
}
