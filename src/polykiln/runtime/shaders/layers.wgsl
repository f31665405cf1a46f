var depths: texture_depth_multisampled_2d;
// The count of layers, then each pixel's latest. Layers count from 1, so that a cleared buffer is empty.
var<storage, read_write> layer_heads: array<atomic<u32>>;
var<storage, read_write> layer_list: array<Layer>;

@fragment
fn layers(varyings: Varyings, numbering: Numbering, @builtin(sample_mask) covered: u32) {
    let pixel = vec2u(varyings.position.xy);
    // The depth of parallax and of impostors is not known yet.
    var is_seen = records[varyings.record].drawing >= DRAWING_PARALLAX;
    for (var sample = 0u; sample < SAMPLES; sample++) {
        is_seen |= varyings.position.z >= textureLoad(depths, pixel, sample);
    }
    if !is_seen {
        return;
    }
    let number = atomicAdd(&layer_heads[0], 1u) + 1u;
    if number < arrayLength(&layer_list) {
        let before = atomicExchange(&layer_heads[1u + pixel.y * textureDimensions(depths).x + pixel.x], number);
        let link = (before << SAMPLES) | covered;
        layer_list[number] = Layer(varyings.record, triangle_of(varyings, numbering), varyings.position.z, link);
    }
}
