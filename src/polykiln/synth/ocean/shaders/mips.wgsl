// Four mips in one dispatch. A group reads a square of 16 texels.

var mip_0: texture_2d_array<f32>;
var mip_1: texture_storage_2d_array<rgba16float, write>;
var mip_2: texture_storage_2d_array<rgba16float, write>;
var mip_3: texture_storage_2d_array<rgba16float, write>;
var mip_4: texture_storage_2d_array<rgba16float, write>;

var<workgroup> means: array<vec4f, 64>;

// Of the four that are `step` apart from this thread's. Only the first of them is left holding it.
fn merged(own: vec2u, step: u32) -> bool {
    workgroupBarrier();
    let at = own.y * 8u + own.x;
    let is_first = all(own % (2u * step) == vec2u());
    if is_first {
        means[at] = (means[at] + means[at + step] + means[at + 8u * step] + means[at + 9u * step]) / 4.0;
    }
    return is_first;
}

@compute @workgroup_size(8, 8)
fn halve(@builtin(global_invocation_id) at: vec3u, @builtin(local_invocation_id) own: vec3u, @builtin(local_invocation_index) index: u32) {
    let corner = 2u * at.xy;
    let upper = textureLoad(mip_0, corner, at.z, 0) + textureLoad(mip_0, corner + vec2u(1u, 0u), at.z, 0);
    let lower = textureLoad(mip_0, corner + vec2u(0u, 1u), at.z, 0) + textureLoad(mip_0, corner + 1u, at.z, 0);
    means[index] = (upper + lower) / 4.0;
    textureStore(mip_1, at.xy, at.z, means[index]);
    if merged(own.xy, 1u) {
        textureStore(mip_2, at.xy / 2u, at.z, means[index]);
    }
    if merged(own.xy, 2u) {
        textureStore(mip_3, at.xy / 4u, at.z, means[index]);
    }
    if merged(own.xy, 4u) {
        textureStore(mip_4, at.xy / 8u, at.z, means[index]);
    }
}
