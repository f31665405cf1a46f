"""`--rig`: a rough model's skeleton, weights, morph targets, clips and sockets, on a sculpt."""
