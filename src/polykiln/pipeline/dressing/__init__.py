"""What a level wears: its texture sets, paint, materials and the files of its maps."""
