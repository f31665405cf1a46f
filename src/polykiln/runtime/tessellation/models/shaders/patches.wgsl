// Points of a patch, and who owns those on its border. geometry/patterns.py explains the coordinates.

var<storage, read> patches: array<Patch>;
var<storage, read> instances: array<Instance>;

const ONE = 1u << ONE_BITS;
// After the three edges.
const INSIDE = 3u;

struct Place {
    instance: u32,
    patch_number: u32,
    point: vec2u,
}

fn corner_point(corner: u32) -> vec2u {
    return select(vec2u(), vec2u(ONE), vec2u(corner) > vec2u(0u, 1u));
}

fn is_corner(point: vec2u) -> bool {
    return ((point.x | point.y) & (ONE - 1u)) == 0u;
}

fn edge_ends(edge: u32) -> vec2u {
    return vec2u(edge & 1u, min(edge + 1u, 2u));
}

fn edge_under(point: vec2u) -> u32 {
    return select(select(select(INSIDE, 2u, point.x == point.y), 1u, point.x == ONE), 0u, point.y == 0u);
}

// A point of a triangle of the lattice, from its steps towards that triangle's second and third corners.
fn point_in(origin: vec2u, is_inverted: u32, steps: vec2u) -> vec2u {
    return origin + select(steps, steps.yx, is_inverted == 1u);
}

fn weights_of(point: vec2f) -> vec3f {
    return vec3f(1.0 - point.x, point.x - point.y, point.y);
}

fn share_of(point: vec2u) -> vec2f {
    return vec2f(point) / f32(ONE);
}

// The instance that shows another patch of the same mesh.
fn sibling(instance: u32, patch_number: u32) -> u32 {
    return instance - instances[instance].piece + (patches[patch_number].flags >> PIECE_SHIFT);
}

// Both sides of an edge evaluate the owner's patch, with the same code, and so get the same bits.
fn owner_of(place: Place) -> Place {
    let own = &patches[place.patch_number];
    let edge = edge_under(place.point);
    var owner = place;
    if is_corner(place.point) {
        let corner = (*own).corners[(place.point.x + place.point.y) >> ONE_BITS];
        owner.patch_number = corner / 3u;
        owner.point = corner_point(corner % 3u);
    } else if edge != INSIDE && ((*own).flags & (u32(OWNS_FIRST_EDGE) << edge)) == 0u {
        let other = (*own).edges[edge];
        let along = select(place.point.x, place.point.y, edge == 1u);
        owner.patch_number = other / 3u;
        owner.point = vec2u(select(along, ONE, other % 3u == 1u), select(along, 0u, other % 3u == 0u));
    }
    owner.instance = sibling(place.instance, owner.patch_number);
    return owner;
}
