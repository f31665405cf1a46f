// glTF's metallic-roughness model, under the sun, the lamps and the environment.

// Smoother than this, a point light's highlight is under a pixel wide.
const LEAST_ROUGHNESS = 0.06;
// A pixel of a crown shows several leaves, each of which takes only the innermost taps.
const FOLIAGE_TAPS = 4u;

fn square_on_reflectance(look: Look) -> vec3f {
    return mix(vec3f(0.04), look.color, look.metallic);
}

fn reflected(look: Look, view: vec3f, light: vec3f, sheen: f32) -> vec3f {
    let halfway = unit(view + light);
    let normal_light = saturate(dot(look.normal, light));
    let normal_view = max(dot(look.normal, view), 1e-3);
    let roughness = max(look.roughness, LEAST_ROUGHNESS);
    let width = roughness * roughness;
    let fresnel = mix(square_on_reflectance(look), vec3f(1.0), pow(saturate(1.0 - dot(view, halfway)), 5.0));
    let glossy = distribution(saturate(dot(look.normal, halfway)), width) * masking(normal_light, normal_view, width);
    return mix(look.color * (1.0 - look.metallic) / PI, vec3f(glossy), fresnel * sheen) * normal_light;
}

fn ambient(look: Look, view: vec3f, sheen: f32) -> vec3f {
    let texel = clamp(vec2f(dot(look.normal, view), look.roughness) * REFLECTANCE_SIDE, vec2f(0.5), vec2f(REFLECTANCE_SIDE - 0.5));
    let table = textureSampleLevel(blurred, panorama_sampler, texel / vec2f(textureDimensions(blurred)), GLOSSY_LAYERS + 1, 0.0).xy;
    let square_on = square_on_reflectance(look);
    // Light that bounces between facets is put back, so that a white metal of any roughness loses none.
    let glossy = (square_on * table.x + table.y) * (1.0 + square_on * (1.0 / (table.x + table.y) - 1.0));
    let diffuse = look.color * (1.0 - look.metallic) * diffused_from(look.normal);
    return mix(diffuse, radiance_from(reflect(-view, look.normal), look.roughness), glossy * sheen) * look.occlusion;
}

// What a leaf lets through, as a share of what it reflects. It is yellower.
const LEAF_TRANSMISSION = vec3f(0.55, 0.6, 0.25);
const FOLIAGE_SHEEN = 0.25;
// In metres. Texels as wide as this show none of a crown's shadows on itself.
const CROWN_TEXEL = 4.0;

// Leaves face every way about the crown's normal, so some pass light on wherever the sun reaches, and most of it onward.
fn transmitted(look: Look, view: vec3f, light: vec3f) -> vec3f {
    let onward = saturate(-dot(view, light));
    let share = 0.5 - 0.35 * dot(look.normal, light) + onward * onward * onward;
    return look.color * LEAF_TRANSMISSION * share / PI;
}

// The share of sunlight that is left by the shadows among leaves that are too fine for the cascade at that depth.
// From the sun's side, the leaves that are seen are mostly those that are lit.
fn within_crown(depth: f32, view: vec3f) -> f32 {
    var texel = select(CROWN_TEXEL, 0.0, frame.cascade_count == 0u);
    for (var number = frame.cascade_count; number > 0u; number--) {
        texel = select(texel, frame.cascades[number - 1u].texel, depth <= frame.cascades[number - 1u].far);
    }
    return mix(1.0, 0.5 + 0.2 * dot(view, frame.toward_sun), saturate(texel / CROWN_TEXEL));
}

fn lit(look: Look, surface: Surface) -> vec3f {
    let toward_camera = unit(-surface.position);
    // A crown has no one surface to glance off, and most of its leaves mirror only each other.
    let sheen = select(1.0 - surface.dullness, FOLIAGE_SHEEN, surface.is_foliage);
    let view = select(toward_camera, look.normal, surface.is_foliage);
    var radiance = look.emissive + ambient(look, view, sheen);
    if surface.is_foliage || dot(look.normal, frame.toward_sun) > 0.0 {
        let passed = select(vec3f(), transmitted(look, toward_camera, frame.toward_sun), surface.is_foliage);
        let sunlight = surface.sunlight * select(1.0, within_crown(surface.depth, toward_camera), surface.is_foliage);
        let open = unshadowed(surface.shadowed_at, surface.face_normal, surface.depth, select(SHADOW_TAPS, FOLIAGE_TAPS, surface.is_foliage));
        radiance += (reflected(look, view, frame.toward_sun, sheen) + passed) * open_sunlight(surface.position) * sunlight * open;
    }
    for (var number = 0u; number < frame.lamp_count; number++) {
        let lamp = props.lamps[number];
        let toward = lamp.position - surface.position;
        let cone = smoothstep(lamp.outer_cosine, lamp.inner_cosine, -dot(unit(toward), lamp.direction));
        radiance += reflected(look, view, unit(toward), sheen) * lamp.color * cone / max(dot(toward, toward), 1e-12);
    }
    return radiance;
}
