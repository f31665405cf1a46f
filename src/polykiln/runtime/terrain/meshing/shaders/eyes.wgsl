// Which of the view and the cascades need a box of the ground.

// In texels: how far from a surface its taps read.
const SHADOW_REACH = 6.0;

// Narrows the span of distances, away from the sun, at which some of the box is behind a plane.
fn narrowed(span: vec2f, box: Box, normal: vec3f, offset: f32) -> vec2f {
    let excess = beyond(box, normal) - offset;
    let rate = dot(normal, frame.toward_sun);
    let crossing = excess / select(min(rate, -1e-9), max(rate, 1e-9), rate >= 0.0);
    return select(vec2f(span.x, min(span.y, crossing)), vec2f(max(span.x, crossing), span.y), rate >= 0.0);
}

// A cascade needs only what casts a shadow into its own slice of the view.
fn casts_into(number: u32, caster: Box) -> bool {
    let matrix = frame.cascades[number].clip_from_world;
    let reach = caster.half * mat2x3f(abs(matrix[0].xyz), abs(matrix[1].xyz));
    if any(abs((vec4f(caster.middle, 1.0) * matrix).xy) > 1.0 + reach) {
        return false;
    }
    let box = Box(caster.middle, caster.half + SHADOW_REACH * frame.cascades[number].texel);
    let back = meshing.planes[4].xyz;
    var span = vec2f(0.0, 3e38);
    for (var side = 0u; side < 4u; side++) {
        span = narrowed(span, box, meshing.planes[side].xyz, 0.0);
    }
    if number > 0u {
        span = narrowed(span, box, back, -frame.cascades[number - 1u].far);
    }
    if number + 1u < frame.cascade_count {
        span = narrowed(span, box, -back, frame.cascades[number].far);
    }
    return span.x <= span.y;
}

fn eyes_on(box: Box) -> u32 {
    if meshing.culls == 0u {
        return (2u << frame.cascade_count) - 1u;
    }
    var eyes = u32(distance_aside(box) <= 0.0);
    for (var number = 0u; number < frame.cascade_count; number++) {
        eyes |= u32(casts_into(number, box)) << (1u + number);
    }
    return eyes;
}
