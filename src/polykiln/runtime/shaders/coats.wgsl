// Lays a material's coats over it, the first lowest.

fn with_coat(bare: Look, surface: Surface, coat: Coat, world_from_mesh: mat3x4f) -> Look {
    var color = vec4f();
    var finish = vec3f();
    var gradient = vec3f();
    var shown = 0.0;
    for (var axis = 0u; axis < select(1u, 3u, coat.is_projected == 1u); axis++) {
        var plane = plane_by_uvs(surface);
        if coat.is_projected == 1u {
            plane = plane_across(axis, surface, world_from_mesh);
        }
        if plane.weight > 0.0 {
            let texel = coat_texel(coat, plane.spot);
            let weight = plane.weight * texel.mask * coat.strength;
            let share = weight * select(texel.color.a, 1.0, coat.blend == BLEND_REPLACE);
            let roughness = select(select(bare.roughness, texel.roughness, texel.roughness >= 0.0), coat.roughness, coat.roughness >= 0.0);
            color += share * texel.color;
            finish += share * vec3f(roughness, texel.metallic, texel.occlusion);
            gradient += share * (mat2x3f(unit(plane.rises[0]), unit(plane.rises[1])) * (texel.slope * sign(coat.repeats)));
            shown += share;
        }
    }
    var look = bare;
    let left = 1.0 - shown;
    // Its relief adds to the material's own, which may be the baked shape of a sculpt.
    look.normal = unit(bare.normal - gradient + bare.normal * dot(gradient, bare.normal));
    look.occlusion *= left + finish.z;
    if coat.blend == BLEND_DETAIL {
        look.color = saturate(bare.color * (left + color.rgb / coat.mean_color));
        look.roughness = select(bare.roughness, bare.roughness * left + finish.x, coat.roughness >= 0.0);
        return look;
    }
    look.color = bare.color * left + color.rgb;
    look.alpha = select(bare.alpha, bare.alpha * left + color.a, coat.blend == BLEND_REPLACE);
    look.roughness = bare.roughness * left + finish.x;
    look.metallic = bare.metallic * left + finish.y;
    look.emissive *= left;
    return look;
}

// The last surface of this pixel that was coated.
struct Coated {
    span: vec2u,
    position: vec3f,
    bare: Look,
    look: Look,
}

var<private> last_coated: Coated;

// The triangles of a fine mesh that share a pixel share its coats too, which would otherwise cost most of a frame.
fn is_as_last_coated(bare: Look, surface: Surface, span: vec2u) -> bool {
    let last = last_coated;
    let is_near = distance(surface.position, last.position) < length(surface.position_across) + length(surface.position_down);
    let is_alike = dot(bare.normal, last.bare.normal) > 0.98 && distance(bare.color, last.bare.color) < 0.1;
    return all(span == last.span) && is_near && is_alike && bare.alpha == last.bare.alpha;
}

fn with_coats(bare: Look, surface: Surface, span: vec2u, world_from_mesh: mat3x4f) -> Look {
    if span.x == span.y {
        return bare;
    }
    if !is_as_last_coated(bare, surface, span) {
        last_coated = Coated(span, surface.position, bare, bare);
        for (var number = span.x; number < span.y; number++) {
            last_coated.look = with_coat(last_coated.look, surface, props.coats[number], world_from_mesh);
        }
    }
    return last_coated.look;
}
