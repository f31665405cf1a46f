// Prints the seconds that meshoptimizer takes to split a mesh into clusters and halve it, until one cluster is left.
// Its JavaScript build cannot group clusters, so this is less than a hierarchy needs: no groups, locks or file.
import { readFileSync } from "node:fs";

const [modules, path, vertexCount] = process.argv.slice(2);
const { MeshoptClusterizer, MeshoptSimplifier } = await import(`${modules}/meshoptimizer/index.js`);
await Promise.all([MeshoptClusterizer.ready, MeshoptSimplifier.ready]);

const bytes = new Uint8Array(readFileSync(path)).buffer;
const positions = new Float32Array(bytes, 0, vertexCount * 3);
let indices = new Uint32Array(bytes, positions.byteLength);
const start = performance.now();
for (let goal = indices.length / 3; goal > 128; ) {
  MeshoptClusterizer.buildMeshlets(indices, positions, 3, 128, 128);
  goal = Math.floor(goal / 2);
  [indices] = MeshoptSimplifier.simplify(indices, positions, 3, Math.min(goal * 3, indices.length), 1, ["Sparse"]);
}
console.log((performance.now() - start) / 1000);
