// What the flows on the water do to it. effects/shaders/no_eddies.wgsl stands in where there are none.

var<storage, read> wakes: array<Wake>;
var wake_portraits: texture_2d_array<f32>;
var wake_sampler: sampler;

struct Eddy {
    height: f32,
    slope: vec2f,
    foam: f32,
}

fn wake_texel(wake: Wake, offset: vec2f, mip: f32) -> vec2f {
    return textureSampleLevel(wake_portraits, wake_sampler, offset / wake.size * vec2f(1.0, -1.0) + 0.5, wake.layer, mip).rg;
}

fn eddy_at(place: vec2f, width: f32) -> Eddy {
    var eddy = Eddy();
    for (var number = 0u; number < wakes[0].count; number++) {
        let wake = wakes[number];
        let offset = place - wake.middle;
        if all(abs(offset) < 0.5 * wake.size) {
            let texels = wake.size / vec2f(textureDimensions(wake_portraits));
            let texel = max(texels.x, texels.y);
            let mip = log2(max(width / texel, 1.0));
            // The pressure is known only to a cell, which is two texels.
            let blur = max(mip, 1.0);
            let reach = vec2f(texel * exp2(blur), 0.0);
            let ahead = vec2f(wake_texel(wake, offset + reach, blur).g, wake_texel(wake, offset + reach.yx, blur).g);
            let behind = vec2f(wake_texel(wake, offset - reach, blur).g, wake_texel(wake, offset - reach.yx, blur).g);
            let own = wake_texel(wake, offset, mip);
            eddy.height += wake.head * own.g;
            eddy.slope += wake.head * (ahead - behind) / (2.0 * reach.x);
            eddy.foam += (1.0 - eddy.foam) * (1.0 - exp(-wake.foam * own.r));
        }
    }
    return eddy;
}
