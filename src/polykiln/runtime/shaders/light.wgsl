// The light that reaches a point, whatever is there.

var shadow_maps: texture_depth_2d_array;
var shadow_sampler: sampler_comparison;
var blurred: texture_2d_array<f32>;

const SHADOW_TAPS = 12u;
const SHADOW_RADIUS_TEXELS = 2.0;

// The share of the sun that the cascades let through, by their innermost so many taps. In the air, the normal is zero.
fn unshadowed(position: vec3f, face_normal: vec3f, depth: f32, taps: u32) -> f32 {
    if frame.cascade_count == 0u {
        return 1.0;
    }
    var number = 0u;
    while number + 1u < frame.cascade_count && depth > frame.cascades[number].far {
        number++;
    }
    let cascade = frame.cascades[number];
    // Lifted, so that the taps clear the surface that they start on, however it slopes.
    let cosine = saturate(dot(face_normal, frame.toward_sun));
    let lift = face_normal * (0.5 + (SHADOW_RADIUS_TEXELS + 0.5) * sqrt(1.0 - cosine * cosine));
    let clip = vec4f(position + (lift + frame.toward_sun) * cascade.texel, 1.0) * cascade.clip_from_world;
    let uv = clip.xy * vec2f(0.5, -0.5) + 0.5;
    if any(abs(clip.xy) > vec2f(1.0)) {
        return 1.0;
    }
    let reach = SHADOW_RADIUS_TEXELS / f32(textureDimensions(shadow_maps).x);
    var lit = 0.0;
    for (var tap = 0u; tap < SHADOW_TAPS; tap++) {
        if tap == taps {
            return lit / f32(taps);
        }
        let turn = f32(tap) * PI * (3.0 - sqrt(5.0));
        let offset = reach * sqrt((f32(tap) + 0.5) / f32(SHADOW_TAPS)) * vec2f(cos(turn), sin(turn));
        lit += shadow_tap(uv + offset, number, max(clip.z, 1e-30));
    }
    return lit / f32(SHADOW_TAPS);
}

// The sun's irradiance under the air and the clouds, before any shadow of the ground's or of what stands on it.
fn open_sunlight(position: vec3f) -> vec3f {
    return frame.sun_color * sun_through_air(position) * sun_through_clouds(position);
}

fn radiance_from(direction: vec3f, roughness: f32) -> vec3f {
    let uv = panorama_uv(direction);
    let layer = roughness * GLOSSY_LAYERS - 1.0;
    let sharper = min(i32(floor(layer)), GLOSSY_LAYERS - 2);
    var sharp = textureSampleLevel(blurred, panorama_sampler, uv, max(sharper, 0), 0.0);
    if sharper < 0 {
        sharp = textureSampleLevel(panorama, panorama_sampler, uv, 0.0);
    }
    let soft = textureSampleLevel(blurred, panorama_sampler, uv, sharper + 1, 0.0);
    return mix(sharp.rgb, soft.rgb, layer - f32(sharper)) * frame.environment_strength;
}

// What a white matt surface that faces this way sends back of the environment.
fn diffused_from(normal: vec3f) -> vec3f {
    return textureSampleLevel(blurred, panorama_sampler, panorama_uv(normal), GLOSSY_LAYERS, 0.0).rgb * frame.environment_strength;
}
