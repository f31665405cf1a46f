// The air's light, read from the atlas. The includer declares `panorama_sampler`.

var air_atlas: texture_2d<f32>;

fn air_texel(place: vec2f) -> vec3f {
    return textureSampleLevel(air_atlas, panorama_sampler, place / vec2f(AIR_ATLAS_WIDTH, AIR_ATLAS_HEIGHT), 0.0).rgb;
}

fn air_depth_to_space(height: f32, cosine: f32) -> vec3f {
    return air_texel(vec2f(0.5, AIR_DEPTH_TOP + 0.5) + air_depth_place(height, cosine) * vec2f(AIR_DEPTH_COLUMNS - 1, AIR_DEPTH_ROWS - 1));
}

fn air_skylight(sun_cosine: f32) -> vec3f {
    return exp2(air_texel(vec2f(AIR_DEPTH_COLUMNS + 0.5 + air_dusk_place(sun_cosine) * (AIR_BOUNCE_COLUMNS - 1), AIR_DEPTH_TOP + 0.5))) * air.gain;
}

fn air_veil_before(sight: AirSight, distance: f32) -> AirVeil {
    let row = air_view_row(sight.nadir_angle, sight.limits);
    let slice = air_share_at(air_spacing(sight.ray), distance) * (AIR_AERIAL_SLICES - 1);
    let first = min(floor(slice), AIR_AERIAL_SLICES - 2);
    let near = vec2f(first * AIR_AERIAL_COLUMNS + 0.5 + air_view_column(sight.direction) * (AIR_AERIAL_COLUMNS - 1), row);
    let far = near + vec2f(AIR_AERIAL_COLUMNS, 0.0);
    let band = vec2f(0.0, AIR_VIEW_ROWS);
    return AirVeil(
        mix(air_texel(near), air_texel(far), slice - first),
        mix(air_texel(near + band), air_texel(far + band), slice - first),
        air_texel(vec2f(AIR_EXTINCTION_LEFT + 0.5 + slice, row)) / AIR_DEPTH,
    );
}

fn air_whole_veil(sight: AirSight) -> AirVeil {
    let place = vec2f(AIR_SKY_LEFT + 0.5 + air_view_column(sight.direction) * (AIR_SKY_COLUMNS - 1), air_view_row(sight.nadir_angle, sight.limits));
    let extinction = air_texel(vec2f(AIR_EXTINCTION_LEFT + AIR_AERIAL_SLICES - 0.5, place.y)) / AIR_DEPTH;
    return AirVeil(air_texel(place), air_texel(place + vec2f(0.0, AIR_VIEW_ROWS)), extinction);
}
