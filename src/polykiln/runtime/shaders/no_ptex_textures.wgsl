// Stands in for ptex_textures.wgsl in a world that has none, which then compiles and binds nothing for it.

fn sample_ptex(start: u32, footprint: Footprint) -> vec4f {
    return vec4f(1.0);
}
