var<uniform> frame: Frame;
