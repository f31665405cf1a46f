// Lays the shadows of particles on the picture. It has no normals, so every surface is taken to be level.

var<storage, read> placings: array<Placing>;
var shaded: texture_2d<f32>;
var darkened: texture_storage_2d<rgba16float, write>;

// Of the depth: enough to clear the surface's own shadow.
const LIFT = 0.01;

@compute @workgroup_size(TILE_SIDE, TILE_SIDE)
fn darken(@builtin(global_invocation_id) at: vec3u) {
    if any(at.xy >= frame.size) {
        return;
    }
    var color = textureLoad(shaded, at.xy, 0);
    let nearest = nearness_of(at.xy).x;
    let depth = frame.near / select(nearest, 1.0, nearest == 0.0);
    let position = ray_through(vec2f(at.xy) + sample_offset(0u)) * depth;
    var passed = 1.0;
    for (var number = 0u; number < arrayLength(&placings) && nearest > 0.0; number++) {
        let flock = &placings[number];
        passed *= past_particles((*flock).shade, (*flock).first_shade, (*flock).shade_from_flock, position - (*flock).origin, 0.0);
    }
    if passed < 1.0 {
        let sun = sunlight_in_air(position + vec3f(0.0, LIFT * depth, 0.0)) * saturate(frame.toward_sun.y) / PI;
        let left = 1.0 - (1.0 - passed) * sun / max(sun + diffused_from(vec3f(0.0, 1.0, 0.0)), vec3f(1e-9));
        let haze = hazed(vec3f(), position) * frame.exposure;
        let radiance = before_tone_mapping(color.rgb);
        color = vec4f(tone_mapped(mix(min(haze, radiance), radiance, left)), color.a);
    }
    textureStore(darkened, at.xy, color);
}
