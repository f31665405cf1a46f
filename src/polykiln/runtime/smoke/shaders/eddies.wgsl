// What the flows on the water do to it. effects/shaders/no_eddies.wgsl stands in where there are none.

var<storage, read> eddy_sheets: array<EddySheet>;
var eddy_portraits: texture_2d_array<f32>;
var eddy_sampler: sampler;

struct Eddy {
    height: f32,
    slope: vec2f,
    foam: f32,
}

fn eddy_texel(sheet: EddySheet, offset: vec2f, mip: f32) -> vec2f {
    return textureSampleLevel(eddy_portraits, eddy_sampler, offset / sheet.size * vec2f(1.0, -1.0) + 0.5, sheet.layer, mip).rg;
}

fn eddy_at(place: vec2f, width: f32) -> Eddy {
    var eddy = Eddy();
    for (var number = 0u; number < eddy_sheets[0].count; number++) {
        let sheet = eddy_sheets[number];
        let offset = place - sheet.middle;
        if all(abs(offset) < 0.5 * sheet.size) {
            let texels = sheet.size / vec2f(textureDimensions(eddy_portraits));
            let texel = max(texels.x, texels.y);
            let mip = log2(max(width / texel, 1.0));
            // The pressure is known only to a cell, which is two texels.
            let blur = max(mip, 1.0);
            let reach = vec2f(texel * exp2(blur), 0.0);
            let ahead = vec2f(eddy_texel(sheet, offset + reach, blur).g, eddy_texel(sheet, offset + reach.yx, blur).g);
            let behind = vec2f(eddy_texel(sheet, offset - reach, blur).g, eddy_texel(sheet, offset - reach.yx, blur).g);
            let own = eddy_texel(sheet, offset, mip);
            eddy.height += sheet.head * own.g;
            eddy.slope += sheet.head * (ahead - behind) / (2.0 * reach.x);
            eddy.foam += (1.0 - eddy.foam) * (1.0 - exp(-sheet.foam * own.r));
        }
    }
    return eddy;
}
