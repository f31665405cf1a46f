"""What a build adds for a source that moves: its bones, clips, poses and skins."""
