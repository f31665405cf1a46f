// One layer at a point, laid from three sides so that it never stretches, and shuffled or tiled so that it never repeats.
// Loops here test at their ends: lavapipe runs every branch, and so one round more of a loop that tests at its start.

var<uniform> palette: Palette;

// As in layer_maps.py.
const STEEPEST_DETAIL = 1.5;
// Each copy of an image is 2 to this power times as large as the last. Its own size has scale 0.
const SCALE_BITS = 3;
// How strongly loose ground, which is any with softness, shows its larger copy. Paving has none.
const LOOSE_COPY = 0.6;
// Where two patches meet, one that is higher by its whole relief has 2 to this power times the weight.
const PATCH_BIAS = 22.0;
// A tile is about this many times narrower than its source, and is magnified and faded as that would be.
const TILES_IN_REPEAT = 4.0;

struct Laid {
    color: vec3f,
    // From its mean, as a share of its relief.
    height: f32,
    // How the height rises for a metre in the world.
    rise: vec3f,
    occlusion: f32,
}

// Where the ground is, how it faces, and how many metres a texel or a pixel covers of it.
struct Site {
    point: vec2i,
    height: f32,
    normal: vec3f,
    footprint: f32,
}

fn has_wang_tiles(layer: GroundLayer) -> bool {
    return HAS_WANG_LAYERS && layer.arrangement != 0u;
}

// Colour and height; then slopes and occlusion. `width` is a share of the repeat, or of the tile.
fn layer_texels(layer: GroundLayer, cell: vec2i, uv: vec2f, width: f32) -> mat2x4f {
    let images = vec2u(layer.color_image, layer.shape_image) & vec2u(0xffffu);
    let mip = log2(512.0 * width);
    if has_wang_tiles(layer) {
        let columns = f32(wang_columns(layer.arrangement));
        let placed = (vec2f(wang_tile(cell, layer.arrangement)) + uv) / columns;
        return mat2x4f(
            textureSampleLevel(images_2, texture_sampler, placed, images.x, mip + 2.0 - log2(columns)),
            textureSampleLevel(images_2, texture_sampler, placed, images.y, mip + 2.0 - log2(columns)),
        );
    }
    if !HAS_LARGE_LAYERS || layer.color_image >> 20u == 0u {
        return mat2x4f(
            textureSampleLevel(images_0, texture_sampler, uv, images.x, mip),
            textureSampleLevel(images_0, texture_sampler, uv, images.y, mip),
        );
    }
    return mat2x4f(
        textureSampleLevel(images_1, texture_sampler, uv, images.x, mip + 1.0),
        textureSampleLevel(images_1, texture_sampler, uv, images.y, mip + 1.0),
    );
}

// One of the three nearest corners in a lattice of triangles: a random shift of the image, and its weight.
fn shuffle_at(place: Celled, corner: u32) -> vec3f {
    let lean = 0.5 * (f32(place.cell.y & 1) + place.within.y);
    let sheared = celled(place.cell + vec2i(place.cell.y >> 1u, 0), place.within + vec2f(lean, 0.0));
    let high = max(sheared.within.x, sheared.within.y);
    let low = min(sheared.within.x, sheared.within.y);
    let middle = select(vec2i(0, 1), vec2i(1, 0), sheared.within.x > sheared.within.y);
    let bits = lattice_bits(1u, sheared.cell + select(middle, vec2i(i32(corner) / 2), corner != 1u));
    let weight = max(select(select(1.0 - high, low, corner == 2u), high - low, corner == 1u) - 0.18, 0.0);
    return vec3f(unpack2x16unorm(bits), weight * weight);
}

fn laid_at_scale(layer: GroundLayer, site: Site, scale: i32) -> Laid {
    let times = exp2(f32(SCALE_BITS * scale));
    let bits = u32(SCALE_BITS * abs(scale));
    let near = lattice_place(layer.lattice, site.point);
    let cell = select(near.cell >> vec2u(bits), near.cell << vec2u(bits), scale < 0);
    let level = celled(cell, (vec2f(near.cell & vec2i(select((1 << bits) - 1, 0, scale < 0))) + near.within) / times);
    let down = -site.height / (layer.size * times);
    let facing = max(abs(site.normal) * vec3f(1.0, 1.2, 1.0) - 0.52, vec3f());
    var sum: Laid;
    var total = 0.0;
    var sides = u32(facing.x > 0.0) | (u32(facing.y > 0.0) << 1u) | (u32(facing.z > 0.0) << 2u);
    var corner = 0u;
    let is_whole = layer.is_regular == 1u || has_wang_tiles(layer);
    loop {
        let axis = firstTrailingBit(sides);
        let along = u32(axis == 0u);
        let upright = celled(vec2i(level.cell[along], 0), vec2f(level.within[along], down));
        let place = Celled(select(upright.cell, level.cell, axis == 1u), select(upright.within, level.within, axis == 1u));
        let shuffle = select(shuffle_at(place, corner), vec3f(0.0, 0.0, 1.0), is_whole);
        if shuffle.z > 0.0 {
            let texels = layer_texels(layer, place.cell, place.within + shuffle.xy, site.footprint / (layer.size * times));
            let height = texels[0].a - layer.mean_height;
            let weight = facing[axis] * facing[axis] * shuffle.z * exp2(PATCH_BIAS * height);
            let slope = texels[1].xy - 128.0 / 255.0;
            sum.color += weight * texels[0].rgb;
            sum.height += weight * height;
            sum.rise += weight * select(select(vec3f(slope.x, -slope.y, 0.0), vec3f(0.0, -slope.y, slope.x), axis == 0u), vec3f(slope.x, 0.0, slope.y), axis == 1u);
            sum.occlusion += weight * texels[1].z;
            total += weight;
        }
        continuing {
            corner = select(corner + 1u, 0u, corner == 2u || is_whole);
            sides &= sides - u32(corner == 0u);
            break if sides == 0u;
        }
    }
    let share = 1.0 / total;
    return Laid(linear_from_srgb(sum.color * share), sum.height * share, sum.rise * (2.0 * STEEPEST_DETAIL * share), sum.occlusion * share);
}

// With its height, the height by which it is blended, which counts its larger copies.
struct Stacked {
    laid: Laid,
    stature: f32,
}

// How much a copy shows, given its mip. One that is much magnified would be a blur, and gives way to a smaller one.
fn copy_strength(scale: i32, mip: f32, is_bedrock: bool) -> f32 {
    if scale <= 0 {
        return select(1.0, saturate((5.0 - mip) / 2.0), scale < 0);
    }
    return select(LOOSE_COPY * saturate((mip + 1.5) / 2.0), 0.9 * saturate((mip + 4.0) / 3.5), is_bedrock);
}

// Without `needs_stature`, three copies at most are read.
fn laid_layer(layer: GroundLayer, site: Site, needs_stature: bool) -> Stacked {
    var stacked = Stacked(Laid(layer.color, 0.0, vec3f(), 1.0), 0.0);
    let is_bedrock = layer.is_bedrock == 1u;
    var scale = select(i32(layer.softness > 0.0 && layer.is_regular == 0u), 2, is_bedrock);
    let repeat = layer.size * select(1.0, TILES_IN_REPEAT, has_wang_tiles(layer));
    var mip = log2(512.0 * site.footprint / repeat) - f32(SCALE_BITS * scale);
    loop {
        // Once a repeat is a few texels wide, only its mean is left.
        let kept = saturate(7.0 - mip);
        let strength = kept * copy_strength(scale, mip, is_bedrock);
        // It does not fade as a copy is magnified, or the edges between layers would creep as the camera nears.
        let stature = kept * select(0.8 * f32(is_bedrock && scale > 0), 1.0, scale == 0);
        if strength > 0.0 || (needs_stature && stature > 0.0) {
            let own = laid_at_scale(layer, site, scale);
            stacked.laid.color *= mix(vec3f(1.0), own.color / max(layer.color, vec3f(1e-4)), strength);
            stacked.laid.height += select(0.0, strength * own.height, scale == 0);
            stacked.laid.rise += strength * select(1.0, 1.4, scale > 0) * own.rise;
            stacked.laid.occlusion *= mix(1.0, own.occlusion, strength);
            stacked.stature += stature * own.height;
        }
        continuing {
            scale--;
            mip += f32(SCALE_BITS);
            break if scale < -i32(is_bedrock) || mip >= 7.0;
        }
    }
    return stacked;
}

fn bent_normal(normal: vec3f, rise: vec3f) -> vec3f {
    return normalize(normal - rise + normal * dot(normal, rise));
}
