// The clouds' shadows in the haze.

const SHAFT_STEPS = 24;
// Of the haze's light. The rest comes from the sky, or is made up for by the clouds' own.
const SUNLIT_SHARE = 0.65;
// The glare round the sun is nearly all its own.
const GLARE_SHARE = 0.95;

// Each of its four parts holds what is lost from the last end to its own.
fn shafts_along(direction: vec3f, strength: f32) -> CloudShafts {
    // The glow of dusk comes from air far above any cloud.
    let share = mix(SUNLIT_SHARE, GLARE_SHARE, smoothstep(0.7, 1.0, dot(direction, frame.toward_sun))) * smoothstep(-0.03, 0.03, frame.toward_sun.y);
    let shade = cloud_shade();
    // No step is spent above the layer.
    let headroom = max(shade.base + shade.thickness - shade.camera_height, 0.0);
    var ends = min(shade.shaft_ends, vec4f(select(FARTHEST_CLOUD, headroom / direction.y, direction.y > 1e-3)));
    var lost = mat4x3f();
    var start = 0.0;
    var veil = vec3f();
    for (var part = 0; part < 4; part++) {
        var lit = 0.0;
        for (var step = 0; step < SHAFT_STEPS; step++) {
            lit += sun_through_shade(shade, direction * mix(start, ends[part], (f32(step) + 0.5) / SHAFT_STEPS)) / SHAFT_STEPS;
        }
        let thicker = air_hazed(vec3f(), direction * ends[part], strength);
        lost[part] = share * (1.0 - lit) * max(thicker - veil, vec3f());
        start = ends[part];
        veil = thicker;
    }
    return transpose(lost);
}
