// The source's picture to the left of the wipe, and the asset's to the right.

var<uniform> wipe: Wipe;
var source: texture_2d<f32>;
var asset: texture_2d<f32>;

struct Corner {
    @builtin(position) position: vec4f,
    @location(0) place: vec2f,
}

@vertex
fn corner(@builtin(vertex_index) number: u32) -> Corner {
    let place = 2.0 * vec2f(f32(number & 1u), f32(number >> 1u));
    return Corner(vec4f(2.0 * place.x - 1.0, 1.0 - 2.0 * place.y, 0.0, 1.0), place);
}

@fragment
fn paint(at: Corner) -> @location(0) vec4f {
    if at.place.x < wipe.share {
        return textureLoad(source, vec2u(at.place * vec2f(textureDimensions(source))), 0);
    }
    return textureLoad(asset, vec2u(at.place * vec2f(textureDimensions(asset))), 0);
}
