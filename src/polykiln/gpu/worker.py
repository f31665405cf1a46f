"""The process that owns the GPU. It answers requests until its input closes."""

import mmap
import os
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from polykiln.core.processes import take_pipes
from polykiln.gpu.device import Device
from polykiln.gpu.protocol import LANE_BYTES, LANES, GpuError


def serve(memory_name: str) -> None:
    (requests, replies), replying = take_pipes(), threading.Lock()
    if sys.platform == "win32":
        memory = mmap.mmap(-1, LANES * LANE_BYTES, tagname=memory_name)
    else:
        memory = mmap.mmap(int(memory_name), LANES * LANE_BYTES)
    device = Device(memoryview(memory))

    def answer(lane: int, method: str, arguments: tuple[Any, ...]) -> None:
        try:
            reply = getattr(device, method)(lane, *arguments)
        except Exception as error:
            reply = GpuError(" ".join(str(error).split()).rstrip(".") or type(error).__name__)
        with replying:
            pickle.dump((lane, reply), replies)
            replies.flush()

    threads = ThreadPoolExecutor(LANES)
    try:
        while True:
            threads.submit(answer, *pickle.load(requests))
    finally:
        # An orderly exit would wait for a device that may have hung.
        os._exit(0)


if __name__ == "__main__":
    serve(sys.argv[1])
