// A material at a point, with its coats and the decals that fall on it.

var<uniform> props: Props;

struct Look {
    color: vec3f,
    alpha: f32,
    normal: vec3f,
    metallic: f32,
    emissive: vec3f,
    roughness: f32,
    occlusion: f32,
}

fn look_of(material: Material, surface: Surface, world_from_mesh: mat3x4f) -> Look {
    // One call in a loop, since each is compiled with a sampling routine for every array.
    var slots = array(
        material.base_color_texture,
        material.metallic_roughness_texture,
        material.normal_texture,
        material.occlusion_texture,
        material.emissive_texture,
    );
    var texels: array<vec4f, 5>;
    for (var slot = 0u; slot < 5u; slot++) {
        texels[slot] = sample_slot(slots[slot], surface.footprint);
    }
    var look: Look;
    let tint = material.base_color * surface.color;
    look.color = tint.rgb * linear_from_srgb(texels[0].rgb);
    look.alpha = select(1.0, tint.a * texels[0].a, material.alpha_mode != ALPHA_OPAQUE);
    look.alpha = select(look.alpha, step(material.alpha_cutoff, look.alpha), material.alpha_mode == ALPHA_MASK);
    look.metallic = saturate(material.metallic * texels[1].b);
    look.roughness = saturate(material.roughness * texels[1].g);
    look.normal = surface.normal;
    if is_in_mesh_axes(material.normal_texture) {
        look.normal = normal_by(world_from_mesh, texels[2].xyz * 2.0 - 1.0) * sign(surface.normal_scale);
    } else if material.normal_texture.image >= 0 {
        let bent = (texels[2].xyz * 2.0 - 1.0) * vec3f(vec2f(material.normal_scale), 1.0);
        look.normal = unit(mat3x3f(surface.tangent, surface.bitangent, surface.normal) * bent);
    }
    look.occlusion = mix(1.0, texels[3].r, material.occlusion_strength);
    look.emissive = material.emissive * linear_from_srgb(texels[4].rgb);
    return with_coats(look, surface, material.coats, world_from_mesh);
}

fn with_decal(bare: Look, surface: Surface, decal: Decal) -> Look {
    var look = bare;
    let place = point_by(decal.decal_from_world, surface.position);
    // It fades on faces that it would only graze, and spares those that look away.
    let facing = smoothstep(0.05, 0.3, dot(surface.normal, unit(decal.decal_from_world[2].xyz)));
    if all(abs(place) < vec3f(0.5)) && facing > 0.0 {
        let flip = vec2f(1.0, -1.0);
        let across = vector_by(decal.decal_from_world, surface.position_across).xy * flip;
        let down = vector_by(decal.decal_from_world, surface.position_down).xy * flip;
        let reach = 0.5 - 0.5 / side_of(decal.image);
        let paint = sample_image(decal.image, clamp(place.xy * flip, vec2f(-reach), vec2f(reach)) + 0.5, across, down);
        let share = paint.a * decal.opacity * facing;
        look.color = mix(look.color, linear_from_srgb(paint.rgb), share);
        look.metallic *= 1.0 - share;
    }
    return look;
}

fn with_decals(bare: Look, surface: Surface) -> Look {
    var look = bare;
    for (var number = 0u; number < frame.decal_count; number++) {
        look = with_decal(look, surface, props.decals[number]);
    }
    return look;
}
