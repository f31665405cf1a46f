var<uniform> spare_slot: vec4f;
