// The split sum (Karis 2013), with samples that are as wide as the gaps between them (Krivanek and Colbert 2008).

var blurred: texture_storage_2d_array<rgba16float, write>;

const TABLE_SAMPLES = 96u;

// A direction round +Z, by GGX. A width of 1 gives the cosine's distribution.
fn half_vector(sample: u32, count: u32, width: f32) -> vec3f {
    let share = (f32(sample) + 0.5) / f32(count);
    let turn = f32(sample) * PI * (3.0 - sqrt(5.0));
    let cosine_squared = (1.0 - share) / (1.0 + (width * width - 1.0) * share);
    return vec3f(sqrt(1.0 - cosine_squared) * vec2f(cos(turn), sin(turn)), sqrt(cosine_squared));
}

// A sun is too small for samples to find evenly, so every texel of a level with so many rows is summed.
const SUMMED_ROWS = 32u;

fn summed_diffuse(normal: vec3f) -> vec4f {
    let mip = firstLeadingBit(textureDimensions(panorama).y / SUMMED_ROWS);
    let size = vec2u(2u * SUMMED_ROWS, SUMMED_ROWS);
    var sum = vec4f();
    for (var number = 0u; number < size.x * size.y; number++) {
        let texel = vec2u(number % size.x, number / size.x);
        let light = panorama_direction((vec2f(texel) + 0.5) / vec2f(size));
        sum += vec4f(textureLoad(panorama, texel, i32(mip)).rgb, 1.0) * max(dot(normal, light), 0.0) * length(light.xz);
    }
    return sum / sum.a;
}

@compute @workgroup_size(8, 8)
fn blur(@builtin(global_invocation_id) at: vec3u) {
    let normal = panorama_direction((vec2f(at.xy) + 0.5) / vec2f(textureDimensions(blurred)));
    let right = normalize(vec3f(normal.z, 0.0, -normal.x));
    let world_from_lobe = mat3x3f(right, cross(normal, right), normal);
    let is_diffuse = at.z == GLOSSY_LAYERS;
    if is_diffuse && BLUR_OVERLAP > 0.0 {
        textureStore(blurred, at.xy, at.z, summed_diffuse(normal));
        return;
    }
    let roughness = min(f32(at.z + 1u) / GLOSSY_LAYERS, 1.0);
    let texel_angle = PI / f32(textureDimensions(panorama).y);
    var sum = vec4f();
    for (var sample = 0u; sample < BLUR_SAMPLES; sample++) {
        let halfway = half_vector(sample, BLUR_SAMPLES, roughness * roughness);
        let light = select(reflect(vec3f(0.0, 0.0, -1.0), halfway), halfway, is_diffuse);
        let density = select(distribution(halfway.z, roughness * roughness) / 4.0, halfway.z / PI, is_diffuse);
        let mip = log2(inverseSqrt(density * f32(BLUR_SAMPLES)) / texel_angle) + BLUR_OVERLAP;
        let radiance = textureSampleLevel(panorama, panorama_sampler, panorama_uv(world_from_lobe * light), mip);
        sum += vec4f(radiance.rgb, 1.0) * select(max(light.z, 0.0), 1.0, is_diffuse);
    }
    textureStore(blurred, at.xy, at.z, sum / sum.a);
}

// By n.v across and roughness down: the factor of the reflectance square on, and what is added to it.
@compute @workgroup_size(8, 8)
fn integrate(@builtin(global_invocation_id) at: vec3u) {
    let place = (vec2f(at.xy) + 0.5) / REFLECTANCE_SIDE;
    let view = vec3f(sqrt(1.0 - place.x * place.x), 0.0, place.x);
    var sum = vec2f();
    for (var sample = 0u; sample < TABLE_SAMPLES; sample++) {
        let halfway = half_vector(sample, TABLE_SAMPLES, place.y * place.y);
        let normal_light = max(reflect(-view, halfway).z, 0.0);
        let view_half = saturate(dot(view, halfway));
        let weight = 4.0 * masking(normal_light, view.z, place.y * place.y) * normal_light * view_half / halfway.z;
        let grazing = pow(1.0 - view_half, 5.0);
        sum += weight * vec2f(1.0 - grazing, grazing) / f32(TABLE_SAMPLES);
    }
    textureStore(blurred, at.xy, GLOSSY_LAYERS + 1, vec4f(sum, 0.0, 0.0));
}
