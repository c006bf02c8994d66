"""Gives freed memory back to the system, so that a query's peak is what it holds."""

import ctypes
import sys

import pyarrow as pa

_WORTH_RELEASING = 2**20
# NumPy's arrays come from the C library. Only glibc has this call.
_trim_heap = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def release_before(values: int) -> None:
    """Call before making arrays this long. Allocators keep what was freed, but cannot use it for those."""
    if values >= _WORTH_RELEASING:
        pa.default_memory_pool().release_unused()
        if _trim_heap is not None:
            _trim_heap(ctypes.c_size_t(0))
