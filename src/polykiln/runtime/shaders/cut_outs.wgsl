// Negative where the surface is cut away.
fn alpha_over_cutoff(material_number: u32, footprint: Footprint, vertex_alpha: f32) -> f32 {
    let material = &materials[material_number];
    let alpha = vertex_alpha * (*material).base_color.a * sample_slot((*material).base_color_texture, footprint).a;
    return alpha - select((*material).alpha_cutoff, 0.5, (*material).alpha_mode == ALPHA_BLEND);
}
