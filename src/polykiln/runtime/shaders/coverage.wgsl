// What a fragment writes to the visibility buffer.

struct Covering {
    @location(0) identity: vec4u,
    @builtin(sample_mask) samples: u32,
}

// Of a record and a triangle, since no wider integer format is sure to take several samples.
fn halves_of(identity: vec2u) -> vec4u {
    return vec4u(identity & vec2u(0xffffu), identity >> vec2u(16u));
}

// The outline of a cut-out takes as many samples as it would cover of the pixel.
fn covering(identity: vec2u, excess: f32) -> Covering {
    let share = select(step(0.0, excess), saturate(0.5 + excess / fwidth(excess)), fwidth(excess) > 0.0);
    return Covering(halves_of(identity), (1u << u32(round(share * SAMPLES))) - 1u);
}
