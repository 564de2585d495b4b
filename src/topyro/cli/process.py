"""Settings of the whole process, which the command line may make and the library may not."""

import io
import os
import sys
import warnings
from pathlib import Path

import jax

from topyro.inference.gibbs.rules import NEEDS_FLAG, XLA_FLAG


def configure_process() -> None:
    """Call before JAX computes anything. What the user has set in the environment stays."""
    flags = os.environ.get("XLA_FLAGS", "")
    if NEEDS_FLAG and "xla_backend_extra_options" not in flags:
        os.environ["XLA_FLAGS"] = f"{flags} {XLA_FLAG}".strip()
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ and (folder := writable_cache_folder()):
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
        # A full disk or a damaged entry costs only the time to compile.
        warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A file or pipe gets UTF-8 whatever the locale; a terminal keeps its own encoding.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")


def writable_cache_folder() -> Path | None:
    """The folder for compiled kernels, or None if there is nowhere to keep them."""
    try:
        folder = _user_cache() / "topyro"
        # The entries are machine code, so nobody else may write them.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except (OSError, RuntimeError):  # Path.home() raises RuntimeError for a user without one
        return None
    return folder if os.access(folder, os.W_OK | os.X_OK) else None


def _user_cache() -> Path:
    chosen = Path(os.environ.get("XDG_CACHE_HOME", ""))
    if chosen.is_absolute():
        return chosen
    usual = {"darwin": "Library/Caches", "win32": "AppData/Local"}.get(sys.platform, ".cache")
    return Path.home() / usual
