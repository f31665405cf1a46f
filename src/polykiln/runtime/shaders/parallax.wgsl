// Parallax occlusion mapping (Tatarchuk 2006): the ray is marched through the heights over the triangle's plane.

const LEAST_STEPS = 4.0;
const MOST_STEPS = 96.0;
const REFINEMENTS = 5;
const SHADOW_STEPS = 24.0;
// A flatter ray would wander far over the texture, and off the mesh.
const LEAST_SLOPE = 0.08;
// The relief's depth on screen, in pixels, over which plain normal mapping takes over.
const FADE_PIXELS = vec2f(0.5, 2.0);
// As a slope: how far a ridge must rise into the sun's ray to block it wholly.
const PENUMBRA = 0.12;

struct Relief {
    material: u32,
    // From the mesh's units to the world's, less the fade.
    scale: f32,
    // Square, and as wide as the pixel's short side: heights must not blur along the ray.
    footprint: Footprint,
}

// A straight line, in UVs and height for each unit of its length.
struct Path {
    uvs: vec4f,
    rise: f32,
}

fn height_at(relief: Relief, uvs: vec4f) -> f32 {
    var height = 0.0;
    for (var number = 0u; number < materials[relief.material].height_count; number++) {
        let layer = materials[relief.material].heights[number];
        let texel = sample_slot(layer.texture, Footprint(uvs, relief.footprint.across, relief.footprint.down));
        height += layer.bias + layer.scale * texel[layer.channel];
    }
    return height * relief.scale;
}

fn path_along(direction: vec3f, surface: Surface) -> Path {
    let rise = dot(direction, surface.normal);
    return Path(surface.uvs_from_world * (direction - rise * surface.normal), rise);
}

// One for each texel of the mip that is sampled.
fn steps_for(relief: Relief, uvs: vec4f, most: f32) -> f32 {
    let texture = materials[relief.material].heights[0].texture;
    let texel = max(length(in_slot(texture, relief.footprint.across, 0.0)), 1.0 / side_of(texture.image));
    return clamp(ceil(length(in_slot(texture, uvs, 0.0)) / texel), LEAST_STEPS, most);
}

// How far along the path, from `start` to `end`, it first goes under the relief. Its height is 0 at `uvs`.
fn first_hit(relief: Relief, uvs: vec4f, path: Path, start: f32, end: f32) -> f32 {
    let stride = (end - start) / steps_for(relief, path.uvs * (end - start), MOST_STEPS);
    // A length along the path, and the clearance there.
    var above = vec2f(start, 0.0);
    var below = vec2f(end, 0.0);
    var is_bracketed = false;
    var at = start;
    // One loop marches and then bisects, since each call that samples is compiled anew.
    for (var refinements = 0; refinements < REFINEMENTS; refinements += i32(is_bracketed)) {
        let clearance = at * path.rise - height_at(relief, uvs + at * path.uvs);
        if clearance > 0.0 && at < end {
            above = vec2f(at, clearance);
        } else {
            below = vec2f(at, min(clearance, 0.0));
            is_bracketed = true;
        }
        at = select(min(at + stride, end), (above.x + below.x) / 2.0, is_bracketed);
    }
    return mix(above.x, below.x, above.y / max(above.y - below.y, 1e-30));
}

// From 0 to 1, by how nearly the relief meets the path as it climbs from `height` to `top`.
fn soft_light(relief: Relief, uvs: vec4f, path: Path, height: f32, top: f32) -> f32 {
    let reach = (top - height) / path.rise;
    let steps = steps_for(relief, path.uvs * reach, SHADOW_STEPS);
    var light = 1.0;
    for (var step = 1.0; step <= steps && light > 0.0; step += 1.0) {
        let at = reach * step / steps;
        let clearance = height + at * path.rise - height_at(relief, uvs + at * path.uvs);
        light = min(light, 0.5 + clearance / (2.0 * PENUMBRA * at + 1e-30));
    }
    return smoothstep(0.0, 1.0, light);
}

// By central differences over a texel, or over a pixel where that is wider.
fn relief_normal(relief: Relief, surface: Surface, width: f32) -> vec3f {
    let first = unit(cross(surface.normal, select(vec3f(1.0, 0.0, 0.0), vec3f(0.0, 1.0, 0.0), abs(surface.normal.x) > 0.7)));
    let axes = mat2x3f(first, cross(surface.normal, first));
    let texture = materials[relief.material].heights[0].texture;
    var slope = vec3f();
    for (var side = 0u; side < 4u; side++) {
        let direction = axes[side >> 1u] * (1.0 - 2.0 * f32(side & 1u));
        let uvs = surface.uvs_from_world * direction;
        let reach = max(width / 2.0, 1.0 / max(length(in_slot(texture, uvs, 0.0)) * side_of(texture.image), 1e-20));
        slope += direction * height_at(relief, surface.footprint.uvs + reach * uvs) / (2.0 * reach);
    }
    return unit(surface.normal - slope);
}

fn through_relief(flat: Surface, record: Record) -> Surface {
    let width = flat.depth * length(frame.ray_down);
    let range = materials[record.material].height_range;
    // Seen from behind, a sheet's relief is turned inside out.
    let scale = flat.normal_scale * flat.rate;
    let fade = smoothstep(FADE_PIXELS.x, FADE_PIXELS.y, (range.y - range.x) * abs(scale) / width);
    let narrow = unit(cross(flat.normal, flat.position + 1e-3 * frame.ray_across * flat.depth)) * width;
    let square = Footprint(vec4f(), flat.uvs_from_world * narrow, flat.uvs_from_world * cross(flat.normal, narrow));
    let relief = Relief(record.material, scale * fade, square);
    let top = max(range.x * relief.scale, range.y * relief.scale);
    let bottom = min(range.x * relief.scale, range.y * relief.scale);

    var surface = flat;
    if fade > 0.0 {
        let ray = unit(flat.position);
        var path = path_along(ray, flat);
        path.rise = min(path.rise, -LEAST_SLOPE);
        // A camera inside the relief sees only what is before it.
        let start = max(top / path.rise, -0.99 * length(flat.position));
        let hit = first_hit(relief, flat.footprint.uvs, path, start, bottom / path.rise);
        surface.position += hit * ray;
        surface.depth *= 1.0 + hit / length(flat.position);
        surface.footprint.uvs += hit * path.uvs;
        var sun = path_along(frame.toward_sun, flat);
        let height = hit * path.rise;
        let is_day = sun.rise > 0.0;
        sun.rise = max(sun.rise, LEAST_SLOPE);
        if is_day && frame.cascade_count > 0u {
            surface.sunlight = mix(1.0, soft_light(relief, surface.footprint.uvs, sun, height, top), fade);
        }
        // The shadow maps hold the flat triangle, so they are read where the sun's ray has left it.
        surface.shadowed_at = surface.position + frame.toward_sun * max(-height, 0.0) / sun.rise;
    }
    if materials[record.material].normal_texture.image < 0 {
        surface.normal = relief_normal(Relief(record.material, scale, square), surface, width);
    }
    return surface;
}
