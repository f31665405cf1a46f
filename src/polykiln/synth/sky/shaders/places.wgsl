// Where things lie in the tables. Each place runs from 0 to 1, from the middle of the first texel to that of the last.

fn air_depth_place(height: f32, cosine: f32) -> vec2f {
    let horizon = sqrt(air_horizon_squared(height));
    let widest = sqrt(air_horizon_squared(AIR_DEPTH));
    let least = AIR_DEPTH - height;
    return saturate(vec2f((air_distance_to_space(height, cosine) - least) / (horizon + widest - least), horizon / widest));
}

// The sun's cosine. Most texels go to the few degrees about sunset.
fn air_dusk_place(sun_cosine: f32) -> f32 {
    let bent = sun_cosine / (AIR_DUSK_WIDTH + abs(sun_cosine));
    return saturate((bent - AIR_DUSK_FIRST) / (AIR_DUSK_LAST - AIR_DUSK_FIRST));
}

const AIR_DUSK_WIDTH = 0.25;
// No sunlight reaches any air that is seen with the sun 24 degrees down.
const AIR_DUSK_FIRST = -0.4 / (AIR_DUSK_WIDTH + 0.4);
const AIR_DUSK_LAST = 1.0 / (AIR_DUSK_WIDTH + 1.0);

// In texels. Half of the rows rise from the horizon and half sink from it, and both crowd towards it.
fn air_view_row(nadir_angle: f32, limits: vec2f) -> f32 {
    let half = f32(AIR_VIEW_ROWS / 2);
    if nadir_angle < limits.x {
        return half + 0.5 + (half - 1.0) * sqrt(saturate(1.0 - nadir_angle / limits.x));
    }
    return half - 0.5 - (half - 1.0) * sqrt(saturate((nadir_angle - limits.x) / (limits.y - limits.x)));
}

// The sun's heading, on the level.
fn air_sunward() -> vec2f {
    return normalize(air.toward_sun.xz + vec2f(1e-12, 0.0));
}

// The sine of half the turn from the sun. The sky is the same on either side.
fn air_view_column(direction: vec3f) -> f32 {
    return saturate(0.5 * distance(direction.xz / max(length(direction.xz), 1e-12), air_sunward()));
}
