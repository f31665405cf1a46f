// The air's light, read from the atlas. The includer declares `panorama_sampler`.

var air_atlas: texture_2d<f32>;

fn air_texel(place: vec2f) -> vec3f {
    return textureSampleLevel(air_atlas, panorama_sampler, place / vec2f(ATLAS_WIDTH, ATLAS_HEIGHT), 0.0).rgb;
}

fn air_depth_to_space(height: f32, cosine: f32) -> vec3f {
    return air_texel(vec2f(0.5, DEPTH_TOP + 0.5) + depth_place(height, cosine) * vec2f(DEPTH_COLUMNS - 1, DEPTH_ROWS - 1));
}

fn air_skylight(sun_cosine: f32) -> vec3f {
    return exp2(air_texel(vec2f(DEPTH_COLUMNS + 0.5 + dusk_place(sun_cosine) * (BOUNCE_COLUMNS - 1), DEPTH_TOP + 0.5))) * air.gain;
}

fn veil_before(sight: AirSight, distance: f32) -> Veil {
    let row = view_row(sight.nadir_angle, sight.limits);
    let slice = air_share_at(air_spacing(sight.ray), distance) * (AERIAL_SLICES - 1);
    let first = min(floor(slice), AERIAL_SLICES - 2);
    let near = vec2f(first * AERIAL_COLUMNS + 0.5 + view_column(sight.direction) * (AERIAL_COLUMNS - 1), row);
    let far = near + vec2f(AERIAL_COLUMNS, 0.0);
    let band = vec2f(0.0, VIEW_ROWS);
    return Veil(
        mix(air_texel(near), air_texel(far), slice - first),
        mix(air_texel(near + band), air_texel(far + band), slice - first),
        air_texel(vec2f(EXTINCTION_LEFT + 0.5 + slice, row)) / AIR_DEPTH,
    );
}

fn whole_veil(sight: AirSight) -> Veil {
    let place = vec2f(SKY_LEFT + 0.5 + view_column(sight.direction) * (SKY_COLUMNS - 1), view_row(sight.nadir_angle, sight.limits));
    let extinction = air_texel(vec2f(EXTINCTION_LEFT + AERIAL_SLICES - 0.5, place.y)) / AIR_DEPTH;
    return Veil(air_texel(place), air_texel(place + vec2f(0.0, VIEW_ROWS)), extinction);
}
