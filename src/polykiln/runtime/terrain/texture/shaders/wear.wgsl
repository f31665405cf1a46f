// What roads, craters and tracks do to the layers.

const PAINT = vec3f(0.62, 0.62, 0.58);
const LINE_WIDTH = 0.13;
const DASH_PERIOD = 9.0;
// A track sinks by 1, and its rims rise by this.
const RIM_RISE = 0.35;
const CRUMBLING = 0.35;

// The share of a footprint that falls within a band.
fn band_cover(from_middle: f32, half_width: f32, footprint: f32) -> f32 {
    return saturate((min(from_middle + footprint / 2.0, half_width) - max(from_middle - footprint / 2.0, -half_width)) / footprint);
}

// A road is known only as far as its verge, so in texels much wider it would break up. It fades instead.
fn road_presence(footprint: f32) -> f32 {
    return saturate(2.0 - footprint / (2.0 * ROAD_VERGE));
}

fn road_share(marked: Marked, variation: Variation, footprint: f32) -> f32 {
    if marked.beyond_road == NO_ROAD {
        return 0.0;
    }
    let softness = max(select(0.9, 0.3, marked.has_lines), footprint);
    let half_width = marked.half_width + 0.1 * min(softness, 1.0) * variation.fray.x;
    return road_presence(footprint) * band_cover(marked.beyond_road + marked.half_width, half_width, softness);
}

// Bare earth: along verges, in patches on steep banks, and thrown out of craters.
fn earth_share(marked: Marked, variation: Variation, site: Site, footprint: f32) -> f32 {
    let width = 1.5 + 0.3 * variation.fray.y;
    let verge = falling(marked.beyond_road / max(width, footprint)) * saturate(width / footprint);
    let bank = 0.5 * marked.bank * smoothstep(0.97, 0.8, site.normal.y);
    return max(max(0.9 * verge, bank) * road_presence(footprint), smoothstep(0.0, 0.9, marked.crater));
}

// Solid lines at the edges, and a dashed one between lanes.
fn paint_share(marked: Marked, footprint: f32) -> f32 {
    if !marked.has_lines {
        return 0.0;
    }
    let width = 1.5 * footprint;
    let edges = band_cover(abs(marked.across) - marked.half_width + 0.4, LINE_WIDTH / 2.0, width);
    let dash = band_cover((fract(marked.along / DASH_PERIOD) - 0.5) * DASH_PERIOD, DASH_PERIOD / 5.0, min(width, DASH_PERIOD));
    return saturate(edges + dash * band_cover(marked.across, LINE_WIDTH / 2.0, width) * f32(marked.half_width > 2.4));
}

// 1 where wheels run.
fn wheel_wear(marked: Marked, footprint: f32) -> f32 {
    let lane = marked.half_width / select(1.0, 2.0, marked.half_width > 2.4);
    let from_lane = abs(abs(marked.across) - (marked.half_width - lane));
    return falling(abs(from_lane - min(0.8, 0.5 * lane)) / 0.55) * saturate(2.0 - 3.0 * footprint);
}

fn scorched(color: vec3f, marked: Marked, variation: Variation) -> vec3f {
    let burnt = smoothstep(0.3, 1.1, marked.crater * (1.0 + 0.17 * variation.fray.x));
    return mix(color, 0.2 * color + vec3f(0.006), burnt);
}

// Its walls crumble, and its rims are clods.
fn track_profile(pressed: f32, point: vec2i, footprint: f32) -> f32 {
    let square = lattice_place(palette.macros[MACRO_OCTAVES - 1].x, point);
    var clods = 0.0;
    for (var times = 5; times < 20; times += 8) {
        let place = celled(times * square.cell, f32(times) * square.within);
        clods += sloped_noise(stirred(u32(times)), place).x * saturate(2.0 - 4.0 * footprint * f32(times)) * 5.0 / f32(times);
    }
    let crumbled = pressed * (1.0 + CRUMBLING * clods * (1.02 - pressed));
    return RIM_RISE * smoothstep(0.0, 0.35, crumbled) * (1.0 + 0.12 * clods) - (1.0 + RIM_RISE) * smoothstep(0.35, 0.95, crumbled);
}

struct Worn {
    marked: Marked,
    // In depths of the track: its profile, and how that rises for a metre along X and Z.
    track: vec3f,
}

fn worn_at(point: vec2i, footprint: f32) -> Worn {
    var worn: Worn;
    let steps = max(vec2i(footprint / ground.step_size), vec2i(1));
    let strength = saturate(2.0 - 2.5 * footprint);
    for (var at = 0; at < 3; at++) {
        let beside = point + select(vec2i(), steps, vec2i(at) == vec2i(1, 2));
        let marked = marks_at(beside);
        if at == 0 {
            worn.marked = marked;
            worn.marked.track *= strength;
        }
        if worn.marked.track == 0.0 {
            return worn;
        }
        worn.track[at] = strength * track_profile(marked.track, beside, footprint);
    }
    worn.track = vec3f(worn.track.x, (worn.track.yz - worn.track.x) / (vec2f(steps) * ground.step_size));
    return worn;
}
