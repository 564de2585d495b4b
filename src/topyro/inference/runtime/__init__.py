"""How a method runs: its loop, threads, devices and checkpoints."""

from topyro.inference.runtime.settings import (
    ahead,
    current,
    host_rng,
    in_background,
    prepare_process,
    running,
    thread_map,
)

__all__ = [
    "ahead",
    "current",
    "host_rng",
    "in_background",
    "prepare_process",
    "running",
    "thread_map",
]
