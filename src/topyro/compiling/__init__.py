"""Compiled code that outlasts the process."""

from topyro.compiling.cache import use_cache
from topyro.compiling.programs import QUICK_TO_COMPILE, Program, program

__all__ = ["QUICK_TO_COMPILE", "Program", "program", "use_cache"]
