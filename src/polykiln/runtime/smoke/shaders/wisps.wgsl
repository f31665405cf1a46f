// Lays the wisps over the picture, in their order, which is from back to front.

var<storage, read> wisps: array<Wisp>;
var shaded: texture_2d<f32>;
var smoked: texture_storage_2d<rgba16float, write>;

// Seen along its axis, a sheet leans away until it is foreshortened no more than this.
const LEAST_SINE = 0.6;
// In longer sides. Most rays miss a ball round the sheet, whichever way it turns.
const SHEET_REACH = 1.2;

// Its columns point right, up the sheet, and out of it. From straight above, it leans away from `down`.
fn sheet_axes(wisp: Wisp, sight: vec3f, down: vec3f) -> mat3x3f {
    let cosine = dot(wisp.axis, sight);
    let aside = wisp.axis - 0.3 * pow(abs(cosine), 16.0) * down;
    let right = unit(cross(sight, aside));
    let sine = max(sqrt(saturate(1.0 - cosine * cosine)), LEAST_SINE);
    let up = cross(right, sight) * sine + sight * sign(cosine) * sqrt(1.0 - sine * sine);
    return mat3x3f(right * wisp.side, up, cross(right, up));
}

// The share of the smoke's depth that is before what is solid, and before the camera.
fn unhidden(pixel: vec2u, depth: f32, half_thickness: f32) -> f32 {
    let solid = frame.near / max(nearness_of(pixel), vec4f(1e-30));
    let before = smoothstep(vec4f(-1.0), vec4f(1.0), clamp((solid - depth) / half_thickness, vec4f(-1.0), vec4f(1.0)));
    return dot(before, vec4f(0.25));
}

// Exposed light, and the share of the pixel that it takes.
fn wisp_at(wisp: Wisp, pixel: vec2u, ray: vec3f) -> vec4f {
    let axes = sheet_axes(wisp, unit(wisp.position + wisp.axis * (0.25 * wisp.length * wisp.size.y)), normalize(frame.ray_down));
    let depth = dot(wisp.position, axes[2]) / min(dot(ray, axes[2]), -1e-6);
    let position = ray * depth;
    let place = ((position - wisp.position) * axes).xy / wisp.length + wisp.anchor;
    if depth <= 0.0 || any(place <= vec2f()) || any(place >= wisp.size) {
        return vec4f();
    }
    let body = Body(wisp.size, wisp.density, wisp.depth, wisp.layer);
    let width = depth * length(frame.ray_across) / wisp.length;
    // A plume is thin where it starts.
    let thickness = wisp.length * wisp.depth * saturate(0.15 + 2.0 * abs(place.y - wisp.anchor.y));
    let share = unhidden(pixel, depth, 0.5 * thickness) * smoothstep(0.0, 2.0 * thickness, depth);
    let optical = optical_depth(body, place, width);
    let alpha = share * (1.0 - exp(-optical));
    if alpha < 1e-3 {
        return vec4f();
    }
    let out = -normalize(ray);
    let right = unit(axes[0] - out * dot(axes[0], out));
    let seen = mat3x3f(right, cross(out, right) * wisp.side, out);
    let shown = shown_at(body, place, width, frame.toward_sun * seen);
    let around = 0.5 * (diffused_from(out) + diffused_from(-out));
    let sky = mix(around, diffused_from(unit(seen * shown.normal + vec3f(0.0, 0.6, 0.0))), 0.7 * alpha);
    // The near side of the smoke is lit, which also keeps it clear of the shadow of the pipe that it comes from.
    let radiance = wisp.color * (shown.sun * sunlight_in_air(position + 0.25 * thickness * out) + shown.sky * sky);
    return vec4f(paled(behind_clouds(hazed(radiance, position), pixel, length(position)) * frame.exposure), alpha);
}

@compute @workgroup_size(16, 16)
fn lay_wisps(@builtin(global_invocation_id) at: vec3u) {
    let pixel = at.xy;
    if any(pixel >= frame.size) {
        return;
    }
    let ray = ray_through(vec2f(pixel) + 0.5);
    let direction = normalize(ray);
    let solid = solid_at(vec2i(pixel));
    var shadow = 0.0;
    var light = vec3f();
    var clear = 1.0;
    for (var number = 0u; number < wisps[0].count; number++) {
        if solid.w > 0.0 {
            shadow += shadow_of(wisps[number], solid.xyz);
        }
        if length(cross(wisps[number].position, direction)) < SHEET_REACH * wisps[number].length {
            let found = wisp_at(wisps[number], pixel, ray);
            light = mix(light, found.rgb, found.a);
            clear *= 1.0 - found.a;
        }
    }
    let behind = textureLoad(shaded, pixel, 0);
    var under = before_tone_mapping(behind.rgb);
    if shadow > 0.0 {
        under = shadowed(under, pixel, solid, shadow);
    }
    let color = select(behind.rgb, tone_mapped(light + clear * under), clear < 1.0 || shadow > 0.0);
    textureStore(smoked, pixel, vec4f(color, behind.a));
}
