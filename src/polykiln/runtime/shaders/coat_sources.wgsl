// What a coat's source holds at a spot. Each kind reads in one loop, since every call is compiled anew.

struct CoatTexel {
    color: vec4f,
    // Of its height, along U and along V, in lengths of the surface.
    slope: vec2f,
    // Negative where the source has none.
    roughness: f32,
    metallic: f32,
    occlusion: f32,
    mask: f32,
}

// A normal map may lean this far.
const LEAST_NORMAL_Z = 0.1;
// In repeats. Floats tell no nearer places apart.
const FINEST_NOISE_STEP = 2e-4;

fn noise_word(address: u32) -> u32 {
    return indices[address];
}

// Of a pixel that is drawn out, between its two sides.
fn width_of(spot: Spot) -> f32 {
    let sides = vec2f(length(spot.across), length(spot.down));
    return max(sqrt(sides.x * sides.y), 0.4 * max(sides.x, sides.y));
}

// The mask first, since nothing else is read where that is shut. Then the noise, and a step along U and along V.
fn noise_texels(coat: Coat, plane: Spot) -> CoatTexel {
    var texel = CoatTexel(vec4f(1.0), vec2f(), -1.0, 0.0, 1.0, 1.0);
    var heights: vec4f;
    var step = 1.0;
    for (var tap = 1u - coat.is_masked; HAS_LIVE_NOISE && tap < select(1u, 4u, coat.source == COAT_NOISE); tap++) {
        let spot = repeated(plane, select(coat.repeats, coat.mask_repeats, tap == 0u));
        let width = width_of(spot);
        step = max(width / 2.0, FINEST_NOISE_STEP);
        let uv = spot.uv + select(vec2f(), vec2f(step), vec2u(tap) == vec2u(2u, 3u));
        let found = noise_texel(select(select(coat.first_height_word, coat.first_word, tap == 1u), coat.first_mask_word, tap == 0u), uv, width);
        heights[tap] = found.height;
        if tap == 0u {
            texel.mask = saturate((found.height - coat.mask_edge.x) / (coat.mask_edge.y - coat.mask_edge.x));
            if texel.mask == 0.0 {
                return texel;
            }
        } else if tap == 1u {
            texel.color = vec4f(found.color, 1.0);
            texel.roughness = found.roughness;
        }
    }
    texel.slope = (heights.zw - heights.y) * coat.relief / step;
    return texel;
}

// The first two taps read the motion of two frames, and the last two their colours, carried to the moment between.
fn spot_on_sheet(coat: Coat, spot: Spot, tap: u32, motion: vec4f) -> Spot {
    let is_later = tap % 2u == 1u;
    let moved = (motion.xy * 255.0 - 128.0) / 127.0 * coat.motion_scale * (f32(is_later) - coat.phase);
    let place = fract(spot.uv) + select(vec2f(), moved, tap >= 2u);
    let across = spot.across * coat.cell_size;
    let down = spot.down * coat.cell_size;
    let reach = max(max(length(across), length(down)), 0.5 / side_of(coat.images[tap]));
    let margin = min(reach - coat.gutter, coat.cell_size / 2.0);
    let within = clamp(select(place, fract(place), coat.gutter > vec2f()) * coat.cell_size, margin, coat.cell_size - margin);
    return Spot(within + select(coat.cells.xy, coat.cells.zw, is_later), across, down);
}

fn coat_texel(coat: Coat, plane: Spot) -> CoatTexel {
    var texel = noise_texels(coat, plane);
    if !HAS_COAT_IMAGES || coat.source == COAT_NOISE || texel.mask == 0.0 {
        return texel;
    }
    var spot = repeated(plane, coat.repeats);
    if coat.arrangement != 0u {
        let place = wang_place(spot.uv * coat.cell_size, coat.arrangement);
        spot = Spot(place.xy, spot.across * coat.cell_size * place.z, spot.down * coat.cell_size * place.z);
    }
    var read: array<vec4f, 4>;
    for (var tap = 0u; tap < 4u; tap++) {
        if coat.images[tap] >= 0 {
            var at = spot;
            if coat.source == COAT_SHEETS {
                at = spot_on_sheet(coat, spot, tap, read[tap % 2u]);
            }
            read[tap] = sample_image(coat.images[tap], at.uv, at.across, at.down);
        }
    }
    if coat.source == COAT_SHEETS {
        let color = mix(read[2], read[3], coat.phase);
        texel.color = vec4f(linear_from_srgb(color.rgb), color.a);
        return texel;
    }
    let has = coat.images >= vec4i();
    let normal = read[1].xyz * 2.0 - 1.0;
    texel.color = vec4f(linear_from_srgb(read[0].rgb), read[0].a);
    // V runs down the image, and a normal map's green runs up.
    texel.slope = select(vec2f(), vec2f(-normal.x, normal.y) / max(normal.z, LEAST_NORMAL_Z), has.y);
    texel.roughness = select(-1.0, read[2].g, coat.has_roughness == 1u);
    texel.metallic = read[2].b * f32(coat.has_metal);
    texel.occlusion = select(1.0, read[3].r, has.w);
    return texel;
}
