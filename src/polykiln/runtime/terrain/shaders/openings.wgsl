// Where caves take the height field's place.

struct RimPoint {
    is_on_rim: bool,
    point: vec2i,
    height: f32,
}

fn is_in_opening(point: vec2i) -> bool {
    var is_inside = false;
    for (var open = ground.open_caves; open != 0u; open &= open - 1u) {
        let opening = ground.openings[firstTrailingBit(open)];
        is_inside |= all(point > opening.low) && all(point < opening.high);
    }
    return is_inside;
}

// A vertex between two of a rim's moves to the nearer, which leaves its triangles with no area and no T-junction.
fn rim_point(point: vec2i) -> RimPoint {
    for (var open = ground.open_caves; open != 0u; open &= open - 1u) {
        let opening = ground.openings[firstTrailingBit(open)];
        let is_within = all(point >= opening.low) && all(point <= opening.high);
        if is_within && (any(point == opening.low) || any(point == opening.high)) {
            let bits = vec2u(opening.rim_bits);
            let at = (point - opening.low + (vec2i(1) << bits) / 2) >> bits;
            let size = (opening.high - opening.low) >> bits;
            let is_outward = at.y == 0 || at.x == size.x;
            let number = select(2 * (size.x + size.y) - at.x - at.y, at.x + at.y, is_outward);
            return RimPoint(true, opening.low + (at << bits), ground_float(opening.first_height + u32(number)));
        }
    }
    return RimPoint(false, point, 0.0);
}
