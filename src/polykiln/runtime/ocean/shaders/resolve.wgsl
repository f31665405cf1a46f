// Which samples show water: the mesh, or past its rim the planet's sphere, which is exact from any height.

var<storage, read_write> sea_depths: array<vec4f>;
var<storage, read> layer_heads: array<u32>;
var<storage, read> sea_at_camera: vec4f;
// A copy of the layers' heads, and then a word for each pixel, as shaders/water.wgsl reads it.
var<storage, read_write> water_words: array<u32>;
// Of water and solids together.
var sea_nearness: texture_storage_2d<rgba32uint, write>;

fn far_nearness(ray: vec3f) -> f32 {
    let height = -sea.level;
    if ray.y >= 0.0 || height <= 0.0 {
        return 0.0;
    }
    if HAS_BED && height * length(ray.xz) < -ray.y * sea.flat_reach {
        return frame.near * -ray.y / height;
    }
    // The nearer root, in radii, and in the form that loses no digits.
    let lift = height / PLANET_RADIUS;
    let fall = -ray.y * (1.0 + lift);
    let square = fall * fall - dot(ray, ray) * lift * (2.0 + lift);
    return select(0.0, frame.near * (fall + sqrt(max(square, 0.0))) / (height * (2.0 + lift)), square > 0.0);
}

// A terrain's triangles may dip about a pixel under its true heights, and the sea must not show in the dip.
fn is_under_land(ray: vec3f, water: f32, solid: f32) -> bool {
    let depth = frame.near / water;
    if !HAS_BED || abs(ray.y) * (water - solid) > 2.0 * length(frame.ray_down) * solid {
        return false;
    }
    let land = -bed_at(ray.xz * depth).x;
    return land > max(ray.y * depth - sea.level, 0.0);
}

@compute @workgroup_size(8, 8)
fn resolve(@builtin(global_invocation_id) at: vec3u) {
    let pixel = at.xy;
    if any(pixel >= frame.size) {
        return;
    }
    let meshed = sea_depths[pixel.y * frame.size.x + pixel.x];
    sea_depths[pixel.y * frame.size.x + pixel.x] = vec4f();
    var nearest = nearness_of(pixel);
    var wet = 0u;
    var sum = 0.0;
    for (var sample = 0u; sample < SAMPLES; sample++) {
        var water = meshed[sample];
        let ray = ray_through(vec2f(pixel) + sample_offset(sample));
        if water == 0.0 && dot(sea_at_camera, vec4f(ray * frame.near, 1.0)) > 0.0 {
            water = far_nearness(ray);
        }
        if water > nearest[sample] && !is_under_land(ray, water, nearest[sample]) {
            nearest[sample] = water;
            wet |= 1u << sample;
            sum += water;
        }
    }
    let index = 1u + pixel.y * frame.size.x + pixel.x;
    let mean = bitcast<u32>(sum / f32(max(countOneBits(wet), 1u)));
    water_words[index] = layer_heads[index];
    water_words[index + frame.size.x * frame.size.y] = (mean >> SAMPLES << SAMPLES) | wet;
    textureStore(sea_nearness, pixel, bitcast<vec4u>(nearest));
}
