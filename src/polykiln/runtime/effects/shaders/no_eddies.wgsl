// Stands in for the flows that disturb the water, in a world that has none.

struct Eddy {
    height: f32,
    slope: vec2f,
    foam: f32,
}

// At an X and a Z relative to the camera, averaged over a width in metres.
fn eddy_at(place: vec2f, width: f32) -> Eddy {
    return Eddy();
}
