// Finds pages in their hash table, which known_pages.py fills, and goes down those that a point is read from.

var ground_pages: texture_2d_array<f32>;
var page_sampler: sampler;

const NO_PAGE = 0xffffffffu;

// Its slot, above a byte of its hold.
fn page_entry(page: vec2u, depth: u32) -> u32 {
    let first = page.x | ((depth + 1u) << PAGE_KEY_BITS);
    let mixed = first * 0x1B873593u + page.y * 0x2545F491u;
    for (var at = ((mixed ^ (mixed >> 15u)) * 0x2545F491u) >> 12u; ; at++) {
        let address = paging.first_entry + PAGE_ENTRY_WORDS * (at & paging.entry_mask);
        let found = indices[address];
        if found == 0u {
            break;
        }
        if found == first && indices[address + 1u] == page.y {
            return indices[address + 2u];
        }
    }
    return NO_PAGE;
}

// Each page takes its `weight` of what finer ones have `left`, and the root takes the rest.
struct PageWalk {
    point: vec2u,
    ideal: f32,
    depth: u32,
    left: f32,
    weight: f32,
    // In texels: where the page lies in the atlas, and the point in the page.
    corner: vec2f,
    within: vec2f,
    texels_per_step: f32,
}

fn walk_from(point: vec2i, ideal: f32) -> PageWalk {
    let wanted = clamp(ideal, 0.0, paging.finest);
    let within = vec2u(clamp(point, vec2i(), ground.end - 1));
    return PageWalk(within, wanted, u32(ceil(wanted)) + 1u, 1.0, 0.0, vec2f(), vec2f(), 0.0);
}

fn next_page(walk: ptr<function, PageWalk>) -> bool {
    while (*walk).left > 0.0 && (*walk).depth > 0u {
        (*walk).depth--;
        let bits = texel_bits((*walk).depth);
        let entry = page_entry((*walk).point >> vec2u(bits + PAGE_BITS), (*walk).depth);
        if entry != NO_PAGE {
            let share = saturate((*walk).ideal - f32((*walk).depth) + 1.0) * (1.0 - f32(entry & 255u) / 255.0);
            (*walk).weight = (*walk).left * share;
            (*walk).left = select((*walk).left - (*walk).weight, 0.0, share > 0.9999);
            (*walk).corner = vec2f(slot_corner(entry >> 8u) + PAGE_BORDER);
            (*walk).texels_per_step = 1.0 / f32(1u << bits);
            (*walk).within = vec2f((*walk).point & vec2u((1u << (bits + PAGE_BITS)) - 1u)) * (*walk).texels_per_step;
            return true;
        }
    }
    return false;
}

// So many steps from the point. It keeps clear of where a sampler's fixed point rounds, or the slot would have a say.
fn page_uv(walk: PageWalk, shift: vec2f) -> vec2f {
    let within = (round((walk.within + shift * walk.texels_per_step) * 256.0) + 0.25) / 256.0;
    return (walk.corner + within) / vec2f(textureDimensions(ground_pages));
}

// At which texels are so many steps wide.
fn depth_for(steps: f32) -> f32 {
    return f32(texel_bits(0u)) - log2(max(steps, 1e-3));
}

fn paged_relief(point: vec2i, ideal: f32) -> f32 {
    var walk = walk_from(point, ideal);
    var relief = 0.0;
    while next_page(&walk) {
        relief += walk.weight * decoded_relief(textureSampleLevel(ground_pages, page_sampler, page_uv(walk, vec2f()), 1, 0.0).a);
    }
    return relief;
}
