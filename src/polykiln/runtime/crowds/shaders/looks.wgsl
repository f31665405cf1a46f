// A character's own skin, tint and decals, whichever way it is drawn.

// The address of one item of a troop's list, or zero if that is empty.
fn drawn_from(character: u32, list: u32, words: u32, draw: u32) -> u32 {
    let at = indices[character + CHARACTER_TROOP] + list;
    return select(indices[at + 1u] + words * (random_word(indices[character + CHARACTER_SEED], draw) % indices[at]), 0u, indices[at] == 0u);
}

fn dressed(own: Material, character: u32) -> Material {
    var material = own;
    // Its other materials, such as eyes, stay as they are.
    if own.base_color_texture.image != bitcast<i32>(indices[indices[character + CHARACTER_TROOP] + TROOP_OWN_SKIN]) {
        return own;
    }
    let skin = drawn_from(character, TROOP_SKINS, 1u, DRAW_SKIN);
    if skin != 0u {
        material.base_color_texture.image = bitcast<i32>(indices[skin]);
        if own.base_color_texture.image < 0 {
            material.base_color_texture.u_row.x = 1.0;
            material.base_color_texture.v_row.y = 1.0;
            material.base_color = vec4f(vec3f(1.0), own.base_color.a);
        }
    }
    let tint = drawn_from(character, TROOP_TINTS, 3u, DRAW_TINT);
    if tint != 0u {
        material.base_color *= vec4f(point_at(tint), 1.0);
    }
    return material;
}

// Each decal's box rides on a joint, so it needs no UVs and crosses their seams.
fn with_own_decals(bare: Look, surface: Surface, character: u32) -> Look {
    var look = bare;
    for (var number = 0u; number < indices[indices[character + CHARACTER_TROOP] + TROOP_DECALS_EACH]; number++) {
        let spot = drawn_from(character, TROOP_SPOTS, SPOT_WORDS, DRAW_DECALS + 2u * number);
        let joint = matrix_at(character + CHARACTER_JOINTS + 12u * indices[spot]);
        let columns = transpose(chained(matrix_at(character + CHARACTER_PLACEMENT), chained(joint, matrix_at(spot + 1u))));
        var decal: Decal;
        for (var axis = 0u; axis < 3u; axis++) {
            decal.decal_from_world[axis] = vec4f(columns[axis], -dot(columns[axis], columns[3])) / dot(columns[axis], columns[axis]);
        }
        decal.image = bitcast<i32>(indices[drawn_from(character, TROOP_DECALS, 1u, DRAW_DECALS + 2u * number + 1u)]);
        decal.opacity = 1.0;
        look = with_decal(look, surface, decal);
    }
    return look;
}
