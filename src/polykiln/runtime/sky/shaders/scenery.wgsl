// Stars, and the planet's face. They are for the eye only: neither lights anything.

// Under a sun of 1, for a star of the first rank in a pixel of a milliradian. Like the night's glow, it is raised.
const AIR_STARLIGHT = 3e-7;
// The rank is the logarithm of how rare a cell's star is. Most cells have none.
const AIR_LEAST_RANK = 3.0;

// The upper half of the sky is cut into cells stereographically, and the lower half mirrors it.
fn air_stars(direction: vec3f, pixel_angle: f32) -> vec3f {
    let stretch = 0.5 * AIR_TILE_SIDE / (1.0 + abs(direction.y));
    let place = direction.xz * stretch + 0.5 * AIR_TILE_SIDE;
    let star = textureLoad(air_atlas, vec2i(place) + vec2i(AIR_STARS_LEFT, AIR_DEPTH_TOP), 0);
    let spread = min(0.55 * pixel_angle * stretch, 0.12);
    let offset = (fract(place) - mix(vec2f(0.25), vec2f(0.75), star.xy)) / spread;
    let flux = (exp2(0.8 * clamp(star.a, AIR_LEAST_RANK, 13.0)) - exp2(0.8 * AIR_LEAST_RANK)) * min(1e-3 / pixel_angle, 1.5);
    let tint = mix(vec3f(1.0, 0.8, 0.6), vec3f(0.7, 0.85, 1.2), star.z);
    return tint * flux * exp(-0.5 * dot(offset, offset)) * AIR_STARLIGHT;
}

// The tile, laid so many kilometres wide. It fades out before pixels of that width would alias it.
fn air_noises(place: vec2f, width: f32, pixel: f32) -> vec3f {
    let turned = mat2x2f(0.8, 0.6, -0.6, 0.8) * place / width + width;
    let noises = air_texel(vec2f(AIR_TILE_LEFT, AIR_DEPTH_TOP) + 0.5 + fract(turned) * AIR_TILE_SIDE);
    return noises * (1.0 - smoothstep(0.006, 0.04, pixel / width));
}

const AIR_SEA = vec3f(0.012, 0.028, 0.06);
const AIR_SEA_ROUGHNESS = 0.45;
const AIR_CLOUD = vec3f(0.8);
// Multiples of the ground's colour.
const AIR_FOREST = vec3f(0.5, 0.62, 0.5);
const AIR_STEPPE = vec3f(1.7, 1.35, 1.25);

// Land round the scene, seas far from it, and from high up some weather, unless the scene has its own.
fn air_planet_face(sight: AirSight, normal: vec3f, pixel_angle: f32) -> AirFace {
    if air.is_plain == 1u {
        return AirFace(air.ground_color, AIR_PLAIN_ROUGHNESS, 1.0);
    }
    let place = air.place + 2.0 * AIR_GROUND * normal.xz / (1.0 + normal.y);
    let pixel = (sight.ray.start + sight.ray.length) * pixel_angle * inverseSqrt(max(-dot(normal, sight.direction), 1e-4));
    let vast = air_noises(place, 21000.0, pixel);
    let wide = air_noises(place.yx + 200.0 * vast.yz, 2300.0, pixel);
    let fine = air_noises(place + 15.0 * wide.xy, 170.0, pixel);
    let finest = air_noises(place.yx, 11.0, pixel);
    let nearest = air_noises(place + 0.2 * finest.xz, 1.7, pixel);
    // Turned as they are, these two repeat within a kilometre.
    let near_place = air.near_place + sight.direction.xz * sight.ray.length;
    let grain = air_noises(near_place, 0.1, pixel) + air_noises(near_place.yx, 0.005, pixel);
    let away = smoothstep(100.0, 1200.0, length(place));
    let dryness = away * (1.5 * vast.y + 0.7 * wide.y) + 0.5 * fine.y;
    let open = mix(vec3f(1.0), AIR_STEPPE, smoothstep(-0.3, 0.9, dryness + 0.5 * finest.x + 0.5 * nearest.x));
    let edge = min(0.02 + 2.0 * pixel, 0.4);
    let wooded = smoothstep(-edge, edge, 0.7 * finest.y + 0.3 * nearest.y - 0.7 * dryness);
    let land = air.ground_color * mix(open, AIR_FOREST, wooded) * (1.0 + 0.3 * nearest.z + 0.5 * grain.x + vec3f(0.3, 0.1, 0.2) * grain.y);
    let rise = mix(0.25, -0.06, away) + away * vast.x + 0.22 * wide.x + 0.04 * fine.x;
    let sea = 1.0 - smoothstep(-0.004, 0.004, rise);
    let cover = smoothstep(0.0, 0.65, 0.5 * vast.z + 0.7 * wide.z + 0.45 * fine.z + 0.15 * finest.z) * smoothstep(20.0, 80.0, sight.eye_height) * f32(air.cloud_shade == 0.0);
    return AirFace(mix(mix(land, AIR_SEA, sea), AIR_CLOUD * (1.0 + 0.35 * fine.x + 0.2 * finest.z), cover), AIR_SEA_ROUGHNESS, sea * (1.0 - cover));
}
