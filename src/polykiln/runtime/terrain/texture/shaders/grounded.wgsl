// The look of the ground: its pages, seen through their relief; and a layer laid straight on caves and sheer faces.

struct Grounded {
    look: Look,
    surface: Surface,
}

// The border is wide enough for a footprint so many times as long as it is wide.
const MOST_TAPS = 4.0;
// The finest texels that are read are 0.63 of a pixel. That saves a third of the pages, and their heights are read ahead.
const SOFTENING = 0.34;
// How far the normal points up where a face begins to be sheer, and where it is wholly so.
const SHEER = vec2f(0.34, 0.2);
// Grass and treetops mirror each other far more than the sky.
const MOST_DULLNESS = 0.8;
const MOST_PARALLAX_STEPS = 24.0;
const PARALLAX_STEP_PIXELS = 3.0;

// A pixel on the pages: the depth that suits its width, before coarsening, and the line along which it is sampled.
struct PageSpot {
    ideal: f32,
    taps: f32,
    line: vec2f,
}

fn page_spot(surface: Surface) -> PageSpot {
    let across = surface.position_across.xz / ground.step_size;
    let down = surface.position_down.xz / ground.step_size;
    let longer = select(across, down, dot(down, down) > dot(across, across));
    let major = max(length(longer), 1e-3);
    let minor = abs(across.x * down.y - across.y * down.x) / major;
    // A far slope would ask for texels finer than a pixel's width, and their heights would not have been loaded.
    let pixel = length(surface.position) * length(frame.ray_down) / max(ground.step_size.x, ground.step_size.y);
    let least = pixel * saturate(2.5 * pixel / f32(1u << ground.cell_bits) - 1.0);
    let width = max(max(minor, major / MOST_TAPS), least);
    let spare = max(major - width, 0.0);
    return PageSpot(depth_for(width) - SOFTENING, min(1.0 + ceil(spare / width - 0.25), MOST_TAPS), longer * (spare / major));
}

// Where the ray meets the relief that vertices have not taken.
fn through_ground_relief(surface: Surface, point: vec2i, ideal: f32) -> vec2i {
    let distance = length(surface.position);
    let fading = 1.0 - smoothstep(0.5, 1.0, (distance + 1e-3) / max(paging.parallax_reach, 1e-3));
    let share = (1.0 - tessellated_share(distance)) * fading;
    if share == 0.0 {
        return point;
    }
    let ray = surface.position / distance;
    // In steps, for each metre that the ray sinks. It is held back at a graze, where the pages would smear.
    let drift = ray.xz * max(surface.normal.y, 0.0) / max(-dot(ray, surface.normal), 0.2) / ground.step_size;
    let reach = share * paging.relief_range;
    let pixels = 2.0 * reach * length(ray.xz) / (distance * length(frame.ray_down));
    let stride = 2.0 * reach / clamp(pixels / PARALLAX_STEP_PIXELS, 2.0, MOST_PARALLAX_STEPS);
    // The last heights that were tried above the relief and beneath it, each with how far above it was.
    var above = vec2f(reach + stride, stride);
    var beneath = vec2f();
    var height = reach;
    for (var refinements = 0; refinements < 3; ) {
        let gap = height - share * paged_relief(point - vec2i(drift * height), ideal);
        above = select(above, vec2f(height, gap), gap > 0.0);
        beneath = select(beneath, vec2f(height, gap), gap <= 0.0);
        refinements += i32(refinements > 0 || gap <= 0.0 || height < -2.0 * reach);
        height = select(mix(above.x, beneath.x, above.y / (above.y - beneath.y)), height - stride, refinements == 0);
    }
    return point - vec2i(drift * height);
}

fn paged_look(surface: Surface, point: vec2i) -> Look {
    let spot = page_spot(surface);
    let ideal = spot.ideal - paging.bias;
    var walk = walk_from(through_ground_relief(surface, point, min(ideal, paging.finest) - 1.0), ideal);
    var sums: mat2x4f;
    while next_page(&walk) {
        for (var tap = 0.0; tap < spot.taps; tap += 1.0) {
            let uv = page_uv(walk, spot.line * (tap - (spot.taps - 1.0) / 2.0) / max(spot.taps - 1.0, 1.0));
            sums[0] += walk.weight / spot.taps * textureSampleLevel(ground_pages, page_sampler, uv, 0, 0.0);
            sums[1] += walk.weight / spot.taps * textureSampleLevel(ground_pages, page_sampler, uv, 1, 0.0);
        }
    }
    return Look(linear_from_srgb(sums[0].rgb), 1.0, decoded_normal(sums[1].xy), 0.0, vec3f(), sums[0].a, sums[1].z);
}

fn wall_look(surface: Surface, point: vec2i, number: u32) -> Look {
    let lengths = vec2f(length(surface.position_across), length(surface.position_down));
    let site = Site(point, ground_height_of(surface.position), surface.normal, sqrt(lengths.x * lengths.y));
    let layer = palette.layers[number];
    let laid = laid_layer(layer, site, false).laid;
    return Look(laid.color, 1.0, bent_normal(surface.normal, laid.rise), 0.0, vec3f(), layer.roughness, laid.occlusion);
}

fn grounded(surface: Surface, record: Record) -> Grounded {
    let point = ground_point(surface.position);
    let is_cave = record.drawing == DRAWING_CAVE;
    var layer = palette.steep_layer;
    var walled = (1.0 - smoothstep(SHEER.y, SHEER.x, abs(surface.normal.y))) * f32(layer != NO_LAYER);
    if is_cave && surface.color.g > walled {
        layer = min(u32(round(surface.footprint.uvs.x)), palette.layer_count - 1u);
        walled = surface.color.g;
    }
    var look: Look;
    if walled < 1.0 {
        look = paged_look(surface, point);
    }
    if walled > 0.0 {
        let wall = wall_look(surface, point, layer);
        look.color = mix(look.color, wall.color, walled);
        look.normal = unit(mix(look.normal, wall.normal, walled));
        look.roughness = mix(look.roughness, wall.roughness, walled);
        look.occlusion = mix(look.occlusion, wall.occlusion, walled);
    }
    var shaded = surface;
    // A hollow that hides the sky hides some of the sun too, and no shadow map is fine enough to say so.
    shaded.sunlight *= mix(1.0, look.occlusion, 0.5);
    shaded.dullness = MOST_DULLNESS * smoothstep(0.8, 1.0, look.roughness);
    look.alpha = 1.0;
    look.occlusion *= select(1.0, surface.color.r, is_cave);
    return Grounded(look, shaded);
}
