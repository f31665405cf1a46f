// Which of a frame's runs of a shader this is.

var<uniform> turn: Turn;
