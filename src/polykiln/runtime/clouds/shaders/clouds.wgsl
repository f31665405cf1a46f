// What the clouds offer to shading. See effects/shaders/no_clouds.wgsl.

// Its layers: each pixel's added light and transmittance; the distances of its first, mean and last cloud;
// the map of shadows; and the red, green and blue of the shafts, side by side.
var cloud_picture: texture_2d_array<f32>;

// The haze is lit as if there were no clouds. This is the light that their shadows take from it, up to four distances.
alias CloudShafts = mat3x4f;
// In visibilities.
const CLOUD_SHAFT_ENDS = vec4f(0.025, 0.08, 0.26, 0.9);

fn cloud_texel(texel: vec2f, layer: i32) -> vec4f {
    return textureSampleLevel(cloud_picture, panorama_sampler, texel / vec2f(textureDimensions(cloud_picture)), layer, 0.0);
}

struct CloudShade {
    camera_height: f32,
    base: f32,
    thickness: f32,
    coverage: f32,
    shaft_ends: vec4f,
}

fn cloud_shade() -> CloudShade {
    let heights = textureLoad(cloud_picture, cloud_shade_header(), 2, 0) * CLOUD_UNIT;
    let more = textureLoad(cloud_picture, cloud_shade_header() + vec2i(1, 0), 2, 0);
    return CloudShade(heights.x + heights.y, heights.z, heights.w, more.x, more.y * CLOUD_UNIT * CLOUD_SHAFT_ENDS);
}

fn sun_through_clouds(position: vec3f) -> f32 {
    // In other modes the map is not drawn.
    return select(1.0, sun_through_shade(cloud_shade(), position), frame.mode == MODE_SHADED);
}

fn sun_through_shade(shade: CloudShade, position: vec3f) -> f32 {
    let height = position.y + shade.camera_height;
    let point = cloud_shade_point(vec3f(position.x, height, position.z));
    let mapped = cloud_texel(clamp((0.5 + 0.5 * point) * cloud_shade_side(), vec2f(0.5), vec2f(cloud_shade_side() - 0.5)), 2);
    let shares = mix(mapped, vec4f(1.0 - shade.coverage), smoothstep(0.92, 1.0, max(abs(point.x), abs(point.y))));
    let drop = dot(position.xz, position.xz) / (2.0 * CLOUD_PLANET_RADIUS);
    let quarters = 4.0 * (height + drop - shade.base) / shade.thickness;
    return shares.x + dot(saturate(quarters - vec4f(0.0, 1.0, 2.0, 3.0)), vec4f(shares.yzw, 1.0) - shares);
}

fn shafts_at(pixel: vec2u) -> CloudShafts {
    let size = vec2f((frame.size + CLOUD_SHAFT_PIXELS - 1) / CLOUD_SHAFT_PIXELS);
    let texel = clamp((vec2f(pixel) + 0.5) / CLOUD_SHAFT_PIXELS, vec2f(0.5), size - 0.5);
    return CloudShafts(cloud_texel(texel, 3), cloud_texel(texel + vec2f(size.x, 0.0), 3), cloud_texel(texel + vec2f(2.0 * size.x, 0.0), 3));
}

fn lost_in_shafts(shafts: CloudShafts, distance: f32) -> vec3f {
    let ends = cloud_shade().shaft_ends;
    let starts = vec4f(0.0, ends.xyz);
    return saturate((distance - starts) / max(ends - starts, vec4f(1e-3))) * shafts;
}

// Of the sky's own backdrop, which is the planet where a ray meets it.
fn distance_to_backdrop(direction: vec3f) -> f32 {
    let height = max(cloud_shade().camera_height, 0.1);
    let toward_center = -direction.y * (CLOUD_PLANET_RADIUS + height);
    let product = height * (2.0 * CLOUD_PLANET_RADIUS + height);
    let square = toward_center * toward_center - product;
    // A ray that only grazes it counts too, so that rounding takes no light from haze that is not there.
    return select(FARTHEST_CLOUD, product / (toward_center + sqrt(max(square, 0.0))), square > -0.02 * product && toward_center > 0.0);
}

fn behind_clouds(radiance: vec3f, pixel: vec2u, distance: f32) -> vec3f {
    let color = textureLoad(cloud_picture, pixel, 0, 0);
    let distances = textureLoad(cloud_picture, pixel, 1, 0).xyz * CLOUD_UNIT;
    let halves = saturate((distance - distances.xy) / max(distances.yz - distances.xy, vec2f(1e-3)));
    let before = 0.5 * (halves.x + halves.y);
    let shafts = shafts_at(pixel);
    let own = color.rgb - (1.0 - color.a) * lost_in_shafts(shafts, min(distances.y, distance));
    let hazy = select(distance, distance_to_backdrop(normalize(ray_through(vec2f(pixel) + 0.5))), distance > FARTHEST_CLOUD);
    return (radiance - lost_in_shafts(shafts, hazy)) * mix(1.0, color.a, before) + own * before;
}

// The pixel's own ray ends on the planet, so it takes the clouds of the pixel above.
// What its shafts are yet to take out is put in.
fn over_horizon(radiance: vec3f, direction: vec3f) -> vec3f {
    if frame.mode != MODE_SHADED {
        return radiance;
    }
    let clip = vec4f(direction + vec3f(0.0, length(frame.ray_down), 0.0), 0.0) * frame.clip_from_world;
    let pixel = vec2u(clamp((clip.xy / clip.w * vec2f(0.5, -0.5) + 0.5) * vec2f(frame.size), vec2f(), vec2f(frame.size - 1u)));
    return behind_clouds(radiance, pixel, FARTHEST_CLOUD) + lost_in_shafts(shafts_at(pixel), distance_to_backdrop(direction));
}
