// What each sample of the picture shows, whether the rasteriser drew it or compute did.

var visibility: texture_multisampled_2d<u32>;
var depths: texture_depth_multisampled_2d;

fn nearness_at(pixel: vec2u, sample: u32) -> f32 {
    return max(textureLoad(depths, pixel, sample), scanned_nearness(pixel, sample));
}

// The record and the triangle. Record 0 is the background.
fn fragment_at(pixel: vec2u, sample: u32) -> vec2u {
    if HAS_CLUSTERS && scanned_nearness(pixel, sample) > textureLoad(depths, pixel, sample) {
        return scanned_fragment(pixel, sample);
    }
    let halves = textureLoad(visibility, pixel, sample);
    return select(vec2u(), halves.xy | (halves.zw << vec2u(16u)), textureLoad(depths, pixel, sample) > 0.0);
}

fn record_of(number: u32, triangle: u32) -> Record {
    if HAS_CLUSTERS && records[number].drawing == DRAWING_CLUSTERED {
        return with_cluster(records[number], triangle);
    }
    return records[number];
}
