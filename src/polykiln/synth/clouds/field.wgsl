// The clouds' shape, as about how many metres a point lies inside their surface. Positions are relative to the camera.
// Unlike a density, a depth says how far a ray may stride, and where between two samples it entered.

var<uniform> layer: CloudLayer;
var weather_depths: texture_2d<f32>;
var shape_noise: texture_3d<f32>;
var detail_noise: texture_3d<f32>;
var tiling_sampler: sampler;

// The depths over which an eroded cloud reaches its full density. Droplets are still forming near its base, which is wispy.
const CRISP_EDGE = 5.0;
const WISPY_EDGE = 150.0;
// In the widths of the largest billows. A cloud that is lower than the second on the weather map is wispy all through.
const WISPY_HEIGHT = 0.28;
const WISPY_WEATHER = 0.3;
// An edge is wider by so many blurs, or its outline would alias. That lies about this share of the way into it.
const BLURRED_EDGE = 2.6;
const OUTLINE_SHARE = 0.25;
const THREAD_WIDTH = 0.11;
const THREAD_GAIN = 2.8;
// How much each channel's creases are shaded.
const SHAPE_PROMINENCE = vec4f(0.6, 1.4, 1.7, 1.5);
const DETAIL_PROMINENCE = vec4f(1.0, 0.9, 0.6, 0.3);
// A base is nearly flat: the billows move it by only this share.
const BASE_RELIEF = 0.12;
// Past this share of their most, billows are held back by half, or they would break off as balls.
const FREE_BULGE = 0.3;
// In repeats of the weather map, and in girths.
const FRONT_BEND = 1.3;
const FRONT_GROWTH = vec4f(1.2, 1.0, 0.8, 0.5);
// In metres. From a camera that passes these heights, and over these distances, weather gathers into systems.
const SYSTEM_HEIGHTS = vec2f(25e3, 100e3);
const SYSTEM_DISTANCES = vec2f(150e3, 400e3);
// The optical depth that is left to a system's middle when its edges are veils.
const SYSTEM_OPACITY = 8.0;
// In repeats of the systems: how far they twist themselves, and how far fronts fray them.
const SYSTEM_TWIST = 0.3;
const SYSTEM_FRAY = 0.035;
// In girths: each channel's part, the standard deviation that they and the fronts come to, and the least that shows.
const SYSTEM_GROWTH = vec4f(2.0, 1.3, 1.0, 0.7);
const SYSTEM_SPREAD = 0.45;
const SYSTEM_BRINK = 0.12;
// In repeats of the weather map: the width of its single clouds.
const CLOUD_WIDTH = 0.03;
// In repeats of the detail. The larger billows push it about, which curls it and hides its period.
const DETAIL_WARP = 0.3;

// Above the base, round a planet whose centre lies under the camera. No two large numbers are subtracted.
fn height_in_layer(position: vec3f) -> f32 {
    let radius = PLANET_RADIUS + layer.camera_height;
    let gain = dot(position, position) + 2.0 * radius * position.y;
    return layer.camera_height - layer.base + gain / (radius + sqrt(radius * radius + gain));
}

// The distances at which a ray enters and leaves the sphere at a height above the base. If it misses, both are -1.
fn crossings(start: vec3f, direction: vec3f, height: f32) -> vec2f {
    let own = height_in_layer(start);
    let toward_center = -dot(start, direction) - (PLANET_RADIUS + layer.camera_height) * direction.y;
    let product = (own - height) * (2.0 * (PLANET_RADIUS + layer.base) + own + height);
    let square = toward_center * toward_center - product;
    let larger = toward_center + select(-1.0, 1.0, toward_center > 0.0) * sqrt(max(square, 1e-6));
    return select(vec2f(-1.0), vec2f(min(larger, product / larger), max(larger, product / larger)), square > 0.0);
}

struct CloudPoint {
    depth: f32,  // outside, it is negative, and no more than the way to the surface, near enough
    edge: f32,  // the depth at which it has its full density
    prominence: f32,  // about 1 on a billow, and -1 in a crease
}

// Billows narrower than the blur fade to their mean.
fn blurred_away(cells: vec4f, blur: f32) -> vec4f {
    return saturate(1.5 - 1.5 * blur / cells);
}

// From 0 to 1: how far the weather has gathered into systems.
fn system_share(distance: f32) -> f32 {
    if layer.variety == 0.0 || layer.camera_height <= SYSTEM_HEIGHTS.x {
        return 0.0;
    }
    return smoothstep(SYSTEM_HEIGHTS.x, SYSTEM_HEIGHTS.y, layer.camera_height) * smoothstep(SYSTEM_DISTANCES.x, SYSTEM_DISTANCES.y, distance);
}

// From 0 to 1: how well single clouds can be told apart.
fn distinctness(blur: f32) -> f32 {
    return saturate(CLOUD_WIDTH * layer.weather_size / (2.0 * blur + 1.0));
}

// Single clouds are left along the systems' edges, until they are narrower than the blur and would be mere speckle.
fn weather_from_orbit(place: vec4f, single: f32, fronts: vec4f, blur: f32) -> f32 {
    let point = place * layer.systems_from_place;
    let twist = textureSampleLevel(shape_noise, tiling_sampler, point, 0.0).xy - MEAN_BILLOW;
    let twisted = point + SYSTEM_TWIST * vec3f(twist, -twist.x) + SYSTEM_FRAY * fronts.yzw;
    let systems = textureSampleLevel(shape_noise, tiling_sampler, twisted, 0.0) - MEAN_BILLOW;
    let grain = 0.35 * distinctness(blur) * max(single + 0.25, -0.8);
    return SYSTEM_BRINK + SYSTEM_SPREAD * layer.overcast + dot(systems, SYSTEM_GROWTH) + 0.5 * dot(fronts, FRONT_GROWTH) + grain;
}

// The depth within a cloud's base, in girths. From so far off that the map would be seen to repeat,
// fronts wider than it bend it and thin it out.
fn weather_at(place: vec4f, distance: f32, blur: f32) -> f32 {
    let strength = layer.variety * smoothstep(0.6, 2.0, distance / layer.weather_size);
    var fronts = vec4f();
    if strength > 0.0 {
        fronts = strength * (textureSampleLevel(shape_noise, tiling_sampler, place * layer.fronts_from_place, 0.0) - MEAN_BILLOW);
    }
    let depth = textureSampleLevel(weather_depths, tiling_sampler, place * layer.weather_from_place + FRONT_BEND * fronts.xy, 0.0).x;
    var within = depth + dot(fronts, FRONT_GROWTH);
    if strength > 0.0 && system_share(distance) > 0.0 {
        within = mix(within, weather_from_orbit(place, depth, fronts / strength, blur), system_share(distance));
    }
    return min(within, 1.0);
}

// Farther outside than `margin`, it reads only as much as it needs for a stride.
fn cloud_at(position: vec3f, blur: f32, margin: f32) -> CloudPoint {
    let place = vec4f(position.x, height_in_layer(position), position.z, 1.0);
    let rise = saturate(place.y / layer.thickness);
    // The most by which each volume moves the surface out, but for freaks.
    let bulges = (1.0 - MEAN_BILLOW) * vec2f(dot(layer.shape_reliefs, vec4f(0.75)), dot(layer.detail_reliefs, vec4f(1.0)));
    let within_base = weather_at(place, length(position), blur);
    let widening = layer.erosion * min(BLURRED_EDGE * blur, 0.3 * layer.thickness);
    // A dome over the base, lowered so that its billows too stay under the layer's top.
    let dome = layer.girth * (within_base - rise * (0.15 + 0.85 * rise)) - 0.7 * bulges.x * rise * rise * rise * rise + OUTLINE_SHARE * widening;
    let wispiness = 1.0 - smoothstep(0.0, WISPY_HEIGHT * layer.shape_cells.x, place.y) * smoothstep(-0.05, WISPY_WEATHER, within_base);
    var point = CloudPoint(dome + 0.5 * (1.0 + FREE_BULGE) * bulges.x + bulges.y, max(layer.erosion * mix(CRISP_EDGE, WISPY_EDGE, wispiness) + widening, 0.01), 0.0);
    if system_share(length(position)) > 0.0 {
        // A field of clouds too small to see is a veil.
        let veil = sqrt(layer.density * layer.thickness / (24.0 * SYSTEM_OPACITY)) * layer.thickness;
        point.edge = max(point.edge, veil * system_share(length(position)) * (1.0 - distinctness(blur)));
    }
    if min(point.depth, min(place.y, layer.thickness - place.y)) >= -margin {
        let shape = textureSampleLevel(shape_noise, tiling_sampler, place * layer.shape_from_place, 0.0);
        let billows = (shape - MEAN_BILLOW) * blurred_away(layer.shape_cells, blur);
        let relief = dot(billows, layer.shape_reliefs);
        let strayed = max(-dome - FREE_BULGE * bulges.x, 0.0);
        point.depth = min(dome + relief - strayed, place.y + BASE_RELIEF * (relief - bulges.x) - bulges.y);
        point.prominence = dot(billows, SHAPE_PROMINENCE);
        if point.depth > -margin - bulges.y && blur < layer.detail_cells.x {
            let detail = textureSampleLevel(detail_noise, tiling_sampler, place * layer.detail_from_place + DETAIL_WARP * shape.yzw, 0.0) - MEAN_BILLOW;
            // Folded about their mean, billows are threads.
            let curls = mix(detail, THREAD_GAIN * (THREAD_WIDTH - abs(detail)), wispiness * wispiness) * blurred_away(layer.detail_cells, blur);
            point.depth += dot(curls, layer.detail_reliefs);
            point.prominence += dot(curls, DETAIL_PROMINENCE);
        }
    }
    point.depth = min(point.depth, min(place.y, layer.thickness - place.y));
    return point;
}

// The mean share of full density along a step, over which the depth runs straight from one value to the other.
fn mean_fill(first: f32, last: f32, width: f32) -> f32 {
    let ends = vec2f(min(first, last), max(first, last) + 1e-3 * width) / width;
    let ramps = saturate(ends);
    let edge = (ramps.y - ramps.x) * (ramps.x * ramps.x + ramps.x * ramps.y + ramps.y * ramps.y) / 3.0;
    let mixed = (edge + max(ends.y, 1.0) - max(ends.x, 1.0)) / max(ends.y - ends.x, 1e-6);
    return select(mixed, 1.0, ends.x >= 1.0);
}
