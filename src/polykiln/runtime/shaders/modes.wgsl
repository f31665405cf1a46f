// What each mode shows of a surface and of the background, in linear light.

const CLAY = vec3f(0.62, 0.6, 0.57);
const WIRE = vec3f(0.012, 0.014, 0.02);
const CHECKS = 32.0;
const BEYOND_ALL = 1e12;

fn is_lit_mode() -> bool {
    return frame.mode != MODE_NORMALS && frame.mode != MODE_NORMAL_EDGES && frame.mode != MODE_TANGENTS && frame.mode != MODE_MASK;
}

// From blue at 0, through green and yellow, to red at 1.
fn heat(share: f32) -> vec3f {
    let hue = 4.0 * (1.0 - saturate(share));
    return linear_from_srgb(0.2 + 0.75 * saturate(vec3f(2.0 - hue, 2.0 - abs(hue - 2.0), hue - 2.0)));
}

fn checker(footprint: Footprint) -> vec3f {
    let uv = footprint.uvs.xy;
    let blur = max((abs(footprint.across.xy) + abs(footprint.down.xy)) * CHECKS, vec2f(1e-4));
    let waves = clamp((1.0 - 2.0 * abs(2.0 * fract(uv * CHECKS / 2.0 + 0.25) - 1.0)) / blur, vec2f(-1.0), vec2f(1.0));
    return mix(vec3f(0.15), vec3f(0.9), vec3f(fract(uv), 0.5)) * (0.62 + 0.38 * waves.x * waves.y);
}

fn painted_for_mode(own: Look, surface: Surface, record: Record) -> Look {
    var look = Look(CLAY, own.alpha, surface.normal, 0.0, vec3f(), 0.7, 1.0);
    let wire = saturate(0.9 - surface.edge_pixels);
    switch frame.mode {
        case MODE_WIREFRAME: { look.color = mix(CLAY, WIRE, wire); }
        case MODE_UV_CHECKER: { look.color = checker(surface.footprint); }
        case MODE_LOD: {
            // The ground's rate is its segments to a cell of its map.
            let level = select(f32(record.level), -log2(surface.rate), record.drawing == DRAWING_GROUND);
            look.color = mix(heat(level / 4.0), WIRE, 0.6 * wire);
        }
        case MODE_TESSELLATION: {
            let is_tessellated = record.drawing == DRAWING_TESSELLATED || record.drawing == DRAWING_REFINED || record.drawing == DRAWING_GROUND;
            look.color = mix(select(CLAY, heat(log2(surface.rate) / 6.0), is_tessellated), WIRE, 0.6 * wire);
        }
        default: { return own; }
    }
    return look;
}

fn shown(look: Look, surface: Surface, record: Record, is_unlit: bool, pixel: vec2u) -> vec3f {
    switch frame.mode {
        case MODE_NORMALS, MODE_NORMAL_EDGES: { return look.normal * 0.5 + 0.5; }
        case MODE_TANGENTS: { return surface.tangent * 0.5 + 0.5; }
        case MODE_MASK: { return vec3f(1.0); }
        default: {}
    }
    if is_unlit && frame.mode == MODE_SHADED {
        return before_tone_mapping(look.color);
    }
    let radiance = lit(painted_for_mode(look, surface, record), surface);
    let seen = behind_clouds(hazed(radiance, surface.position), pixel, length(surface.position));
    return paled(select(radiance, seen, frame.mode == MODE_SHADED) * frame.exposure);
}

fn backdrop(pixel: vec2u) -> vec3f {
    if !is_lit_mode() {
        return vec3f();
    }
    if frame.background.a > 0.0 {
        return before_tone_mapping(frame.background.rgb);
    }
    let sky = sky_toward(normalize(ray_through(vec2f(pixel) + 0.5)), diffused_from(vec3f(0.0, 1.0, 0.0)));
    return paled(select(sky, behind_clouds(sky, pixel, BEYOND_ALL), frame.mode == MODE_SHADED) * frame.exposure);
}
