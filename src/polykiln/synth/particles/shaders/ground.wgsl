// Moves a particle along a straight line until its lowest point meets the ground, however far it goes.

var<uniform> flock: Flock;
var<storage, read> heights: array<f32>;

// In one move. What is left of the move after these is dropped.
const MOST_BOUNCES = 3;
// Of a cell: the least advance, which rounding cannot undo.
const NUDGE = 1e-3;
// What lies deeper than this under a surface, beyond its own width, passes beneath it, as in a cave.
// Where one level meets the next they may differ, by about the greatest rise across a cell, so that is added.
const SKIN = 0.1;
const MISS = 2.0;

struct Facet {
    height: f32,
    slope: vec2f,
}

struct Hit {
    share: f32,
    slope: vec2f,
}

struct Motion {
    position: vec3f,
    velocity: vec3f,
    has_landed: bool,
}

fn cells_into(level: u32, place: vec2f) -> vec2f {
    return (place - flock.levels[level].corner) / flock.levels[level].spacing;
}

// The finest that holds both places, or else the coarsest.
fn level_round(one: vec2f, other: vec2f) -> u32 {
    var level = 0u;
    for (; level + 1u < flock.level_count; level++) {
        if all(abs(vec4f(cells_into(level, one), cells_into(level, other)) - LEVEL_CELLS / 2) < vec4f(LEVEL_CELLS / 2)) {
            break;
        }
    }
    return level;
}

// Each cell is two triangles.
fn facet_under(level: u32, place: vec2f) -> Facet {
    let cells = cells_into(level, place);
    if any(cells < vec2f()) || any(cells >= vec2f(LEVEL_CELLS)) {
        return Facet(NO_GROUND, vec2f());
    }
    let within = fract(cells);
    let is_far = within.x + within.y > 1.0;
    let first = flock.levels[level].first + u32(cells.y) * (LEVEL_CELLS + 1u) + u32(cells.x);
    let corner = heights[first + select(0u, LEVEL_CELLS + 2u, is_far)];
    let sides = vec2f(heights[first + 1u], heights[first + LEVEL_CELLS + 1u]);
    if min(corner, min(sides.x, sides.y)) <= NO_GROUND {
        return Facet(NO_GROUND, vec2f());
    }
    let rises = select(sides - corner, corner - sides.yx, is_far);
    return Facet(corner + dot(rises, within - f32(is_far)), rises / flock.levels[level].spacing);
}

// Between the lines that part the triangles, the clearance is linear. So it is enough to look at each of those lines.
fn hit_on_field(start: vec3f, way: vec3f, skin: f32) -> Hit {
    let level = level_round(start.xz, start.xz + way.xz);
    let cells = cells_into(level, start.xz);
    let crossed = way.xz / flock.levels[level].spacing;
    let lines = vec3f(cells, cells.x + cells.y);
    let rates = vec3f(crossed, crossed.x + crossed.y);
    let paces = 1.0 / max(abs(rates), vec3f(1e-9));
    var share = 0.0;
    for (var count = 0; share < 1.0 && count < 8 * LEVEL_CELLS; count++) {
        let at = lines + rates * share;
        let ahead = max(select(1.0 - fract(at), 1.0 - fract(-at), rates < vec3f()), vec3f(NUDGE)) * paces;
        let next = min(min(share + ahead.x, share + ahead.y), min(share + ahead.z, 1.0));
        let middle = start + way * (share + next) / 2.0;
        let facet = facet_under(level, middle.xz);
        let descent = (dot(facet.slope, way.xz) - way.y) * (next - share);
        let before = middle.y - facet.height + descent / 2.0;
        // What slides along a facet must not hit it again through rounding.
        if before <= descent && before > -skin - flock.levels[level].greatest_rise && descent > 1e-4 * length(way) * (next - share) {
            return Hit(mix(share, next, saturate(before / descent)), facet.slope);
        }
        share = next;
    }
    return Hit(MISS, vec2f());
}

fn is_over_floor(place: vec2f) -> bool {
    return all(place >= flock.floor.xy) && all(place <= flock.floor.zw);
}

fn first_hit(start: vec3f, way: vec3f, skin: f32) -> Hit {
    var hit = Hit(MISS, vec2f());
    if flock.level_count > 0u {
        hit = hit_on_field(start, way, skin);
    }
    let clearance = start.y - flock.floor_height;
    if way.y < 0.0 && clearance <= -way.y && clearance > -skin {
        let share = saturate(clearance / -way.y);
        if share < hit.share && is_over_floor(start.xz + share * way.xz) {
            return Hit(share, vec2f());
        }
    }
    return hit;
}

// Out of what it has grown into, or rounding has left it in.
fn lifted(lowest: vec3f, skin: f32) -> f32 {
    var tops = vec2f(select(NO_GROUND, flock.floor_height, is_over_floor(lowest.xz)), NO_GROUND);
    var skins = vec2f(skin);
    if flock.level_count > 0u {
        let level = level_round(lowest.xz, lowest.xz);
        tops.y = facet_under(level, lowest.xz).height;
        skins.y += flock.levels[level].greatest_rise;
    }
    tops = select(vec2f(lowest.y), tops, tops - lowest.y < skins);
    return max(lowest.y, max(tops.x, tops.y));
}

// It does not bounce at less than `least_bounce`, in metres a second, and so comes to rest.
fn swept(start: Motion, seconds: f32, radius: f32, emitter: u32, least_bounce: f32) -> Motion {
    let skin = SKIN + 2.0 * radius;
    var moved = Motion(start.position - vec3f(0.0, radius, 0.0), start.velocity, false);
    var left = seconds;
    for (var count = 0; count < MOST_BOUNCES; count++) {
        let hit = first_hit(moved.position, moved.velocity * left, skin);
        moved.position += moved.velocity * left * min(hit.share, 1.0);
        if hit.share > 1.0 {
            break;
        }
        left *= 1.0 - hit.share;
        let normal = normalize(vec3f(-hit.slope.x, 1.0, -hit.slope.y));
        let approach = -dot(moved.velocity, normal);
        let rebound = select(0.0, emitters[emitter].bounce * approach, approach > least_bounce);
        let sliding = moved.velocity + approach * normal;
        let kept = saturate(1.0 - emitters[emitter].friction * (approach + rebound) / max(length(sliding), 1e-9));
        moved = Motion(moved.position, sliding * kept + rebound * normal, true);
    }
    moved.position.y = lifted(moved.position, skin) + radius;
    return moved;
}
