"""What a process keeps in memory, and what it lets go."""

import ctypes
import platform
import sys


def forget_rows() -> None:
    """Clears every bounded cache in the package, so that none is overlooked. Unbounded ones hold constants."""
    for name, module in list(sys.modules.items()):
        if name.startswith("dro."):
            for value in list(vars(module).values()):
                if hasattr(value, "cache_clear") and value.cache_info().maxsize:
                    value.cache_clear()


def keep_freed_buffers() -> None:
    """glibc would hand each step's buffers back to the system and fault them in again, which can double its time."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # As numbered in malloc.h.
        ctypes.CDLL(None).mallopt(trim_threshold, 2**27)
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**25)
