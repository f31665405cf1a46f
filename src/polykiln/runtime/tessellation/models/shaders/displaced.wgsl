// Layers of displacement, as docs/displacement.md defines them.

var<uniform> layers: array<Displacement, MOST_LAYERS>;
var<storage, read> texels: array<u32>;

fn short_at(at: u32) -> f32 {
    return f32((texels[at / 2u] >> (16u * (at & 1u))) & 0xffffu);
}

fn wrapped(layer: Displacement, texel: vec2f) -> vec2u {
    let period = select(layer.size, 2.0 * layer.size, layer.wrap == vec2u(WRAP_MIRROR));
    let repeated = texel - period * floor((texel + 0.5) / period);
    let folded = select(repeated, period - 1.0 - repeated, repeated >= layer.size);
    return vec2u(clamp(select(folded, texel, layer.wrap == vec2u(WRAP_CLAMP)), vec2f(), layer.size - 1.0));
}

fn texel_of(layer: Displacement, x: u32, y: u32) -> vec3f {
    let at = layer.first_texel + layer.channels * (y * u32(layer.size.x) + x);
    if layer.channels == 1u {
        return vec3f(short_at(at));
    }
    return vec3f(short_at(at), short_at(at + 1u), short_at(at + 2u));
}

// Filtered here, since a sampler's weights have only 8 bits, and WebGPU filters no 16-bit integers.
fn value_of(layer: Displacement, uvs: vec4f) -> vec3f {
    if HAS_PTEX && layer.is_ptex == 1u {
        return layer.bias + layer.scale * ptex_value(layer, uvs.zw);
    }
    let uv = vec3f(select(uvs.xy, uvs.zw, layer.uv_set > 0u), 1.0);
    let exact = vec2f(dot(layer.x_row, uv), dot(layer.y_row, uv));
    let place = select(exact - 0.5, floor(exact), layer.is_nearest == 1u);
    let low = wrapped(layer, floor(place));
    let high = wrapped(layer, floor(place) + 1.0);
    let share = fract(place);
    let upper = mix(texel_of(layer, low.x, low.y), texel_of(layer, high.x, low.y), share.x);
    let lower = mix(texel_of(layer, low.x, high.y), texel_of(layer, high.x, high.y), share.x);
    return layer.bias + layer.scale * mix(upper, lower, share.y);
}

fn displaced(place: Place, footing: Footing) -> Spot {
    let instance = &instances[place.instance];
    let normal = unit(footing.normal);
    var size = (*instance).skin_scale;
    var direction = normal * size;
    var bounds = vec2f(-3e38, 3e38);
    if (*instance).first_shell != NOWHERE {
        size = 0.0;
        direction = vec3f();
        bounds = vec2f();
        for (var corner = 0u; corner < 3u; corner++) {
            let at = (*instance).first_shell + 2u * patches[place.patch_number].vertices[corner];
            let own = bitcast<vec3f>(vectors[at].xyz);
            direction += footing.weights[corner] * own;
            size += footing.weights[corner] * length(own);
            bounds += footing.weights[corner] * bitcast<vec2f>(vectors[at + 1u].xy);
        }
    }
    var spot = Spot(footing, vec3f(), vec3f());
    for (var number = 0u; number < (*instance).layer_count; number++) {
        let layer = layers[(*instance).first_layer + number];
        let value = value_of(layer, footing.uvs);
        var offset: vec3f;
        if layer.channels == 1u {
            offset = direction * select(value.x, min(max(value.x, bounds.x), bounds.y), number == 0u);
        } else if HAS_PTEX && layer.is_ptex == 1u {
            offset = value;
        } else {
            let tangent = footing.tangent;
            let along = unit(tangent.xyz - normal * dot(normal, tangent.xyz));
            offset = mat3x3f(along, cross(normal, along) * select(1.0, -1.0, tangent.w < 0.0), normal) * value * size;
        }
        offset *= vec3f(1.0, footing.tension)[layer.tension];
        spot.offset += offset;
        spot.relief += select(offset, vec3f(), layer.tension == 0u && (*instance).has_normal_map == 1u);
    }
    return spot;
}
