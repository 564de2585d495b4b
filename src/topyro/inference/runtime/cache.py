"""Compiled code on disk, so that a new process need not compile it again."""

import os
import warnings
from functools import cache
from pathlib import Path

import jax
import platformdirs
from jax.experimental.compilation_cache import compilation_cache

# JAX's default, and ours. With a size limit JAX takes a file lock, so processes can share a folder.
_DEFAULTS = {
    "jax_persistent_cache_min_compile_time_secs": (1.0, 0.02),
    "jax_compilation_cache_max_size": (-1, 500 * 2**20),
}


@cache
def use_cache() -> None:
    """Turn JAX's cache on, once, unless the user has given it a folder or switched it off.

    Any other option that the user has set stays.
    """
    settings = jax.config.values
    chosen = "JAX_COMPILATION_CACHE_DIR" in os.environ or settings["jax_compilation_cache_dir"]
    if chosen or not settings["jax_enable_compilation_cache"] or not (folder := private_folder()):
        return
    jax.config.update("jax_compilation_cache_dir", str(folder))
    for name, (default, ours) in _DEFAULTS.items():
        if settings[name] == default and name.upper() not in os.environ:
            jax.config.update(name, ours)
    # JAX decides at its first compilation whether there is a cache, and that may have passed.
    compilation_cache.reset_cache()
    # A full disk or a damaged entry costs only the time to compile. The user's filters come first.
    warnings.filterwarnings("ignore", module=r"jax\._src\.compiler$", append=True)


def private_folder() -> Path | None:
    """The cache's folder, or None if there is none that this user alone can write."""
    try:
        folder = platformdirs.user_cache_path("topyro", appauthor=False) / "compiled"
        if not folder.is_absolute():
            return None
        for part in (folder.parent, folder):
            part.mkdir(mode=0o700, parents=True, exist_ok=True)
            # The entries are machine code, so nobody else may write them.
            status = part.stat()
            if os.name == "posix" and (status.st_uid != os.getuid() or status.st_mode & 0o022):
                return None
    except (OSError, RuntimeError):  # a user without a home gives RuntimeError
        return None
    return folder if os.access(folder, os.W_OK | os.X_OK) else None
