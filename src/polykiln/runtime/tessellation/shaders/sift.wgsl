// Takes from each triangle the marks of the eyes whose samples it cannot cover, and counts those that are left.
// That is far quicker than a rasteriser rejects it.

var<uniform> frame: Frame;
var<uniform> listing: Listing;
var<storage, read> vertices: array<Vertex>;
var<storage, read_write> records: array<Record>;

// A group's own part of the counts in `laid`, so that it queues there only once for each.
var<workgroup> group_counts: array<atomic<u32>, COUNTS>;

fn marked_count(run: Run, mark: u32) -> u32 {
    let counts = countOneBits(run.marks & vec2u(EACH_BYTE << mark));
    return counts.x + counts.y;
}

fn count_marks(run: Run) {
    for (var mark = 0u; mark < COUNTED_MARKS; mark++) {
        let count = marked_count(run, mark);
        if count > 0u {
            atomicAdd(&group_counts[COUNTED_MARKS * stream_of(run) + mark], count);
        }
    }
}

fn eyes_showing(run: Run, triangle: u32, world_from_mesh: mat3x4f, candidates: u32) -> u32 {
    let numbers = vertices_of(run, triangle);
    let own = mat3x3f(vertices[numbers.x].position, vertices[numbers.y].position, vertices[numbers.z].position);
    // A new vertex waits in the place of an older one.
    if all(own[0] == own[1]) || all(own[1] == own[2]) || all(own[2] == own[0]) {
        return 0u;
    }
    let points = mat3x3f(point_by(world_from_mesh, own[0]), point_by(world_from_mesh, own[1]), point_by(world_from_mesh, own[2]));
    let sign = select(1.0, -1.0, ((listing.mirrors >> stream_of(run)) & 1u) == 1u);
    let front = select(sign, 0.0, (marks_of(run, triangle) >> IS_TWO_SIDED) == 1u);
    var showing = 0u;
    for (var eyes = candidates; eyes != 0u; eyes &= eyes - 1u) {
        showing |= u32(may_show(points, firstTrailingBit(eyes), front)) << firstTrailingBit(eyes);
    }
    return showing;
}

fn sifted_marks(run: Run) -> vec2u {
    let world_from_mesh = records[vertices[run.first_vertex].record].world_from_mesh;
    var marks = vec2u();
    for (var triangle = 0u; triangle < RUN_LENGTH; triangle++) {
        let candidates = marks_of(run, triangle) & ((2u << frame.cascade_count) - 1u);
        var eyes = candidates;
        if candidates != 0u && listing.culls == 1u {
            eyes = eyes_showing(run, triangle, world_from_mesh, candidates);
        }
        marks |= run_marks(triangle, eyes | u32(eyes > 1u) << IN_A_CASCADE | (candidates & 1u) << LAID_IN_VIEW);
    }
    return marks;
}

@compute @workgroup_size(GROUP_SIZE)
fn sift(@builtin(global_invocation_id) at: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let thread = at.x % GROUP_SIZE;
    if thread < COUNTS {
        atomicStore(&group_counts[thread], 0u);
    }
    workgroupBarrier();
    let run_count = atomicLoad(&laid.run_count);
    for (var number = at.x; number < run_count; number += GROUP_SIZE * groups.x) {
        var run = laid.runs[number];
        run.marks = sifted_marks(run);
        laid.runs[number].marks = run.marks;
        count_marks(run);
    }
    workgroupBarrier();
    if thread < COUNTS && atomicLoad(&group_counts[thread]) > 0u {
        atomicAdd(&laid.marked[thread], atomicLoad(&group_counts[thread]));
    }
}
