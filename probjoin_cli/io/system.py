"""Whatever differs between systems. Each test is for a feature, and never for a system's name."""

import ctypes
import errno
import os
import select
import signal
import stat
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

STOPS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)
]
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

_DESCRIPTORS = Path("/proc/self/fd")
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # from malloc.h
_ACCESS_LIST = "system.posix_acl_access"
_WINDOWS_DENIALS = (5, 32, 33)  # access denied, sharing violation, lock violation


def keep_freed_memory() -> None:
    """glibc hands each batch's arrays back to the kernel and faults them in again, which doubles the time."""
    with suppress(AttributeError, OSError, TypeError):
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 32 << 20)
        mallopt(_TRIM_THRESHOLD, 64 << 20)


def is_closed_pipe(error: BaseException | None) -> bool:
    """Where there is no SIGPIPE, writing to a pipe that nobody reads is an invalid argument."""
    is_invalid = isinstance(error, OSError) and error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, BrokenPipeError) or (is_invalid and not hasattr(signal, "SIGPIPE"))


def widen_pipe(pipe: IO[bytes], size: int) -> None:
    with suppress(ImportError, AttributeError, OSError):
        import fcntl

        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, size)


def wait_for_input(pipe: IO[bytes], seconds: float | None) -> bool:
    """Whether, within this time, it can be read without waiting."""
    try:
        import _winapi
        import msvcrt
    except ImportError:
        return bool(select.select([pipe], [], [], seconds)[0])
    # Here select is for sockets only, and Ctrl-C cannot end a read that waits.
    windows: Any = _winapi, msvcrt
    handle, start = windows[1].get_osfhandle(pipe.fileno()), time.perf_counter()
    # An error means that the pipe has ended or is a console, and then a read is the way to find out.
    with suppress(OSError):
        while not windows[0].PeekNamedPipe(handle)[0]:
            waited = time.perf_counter() - start
            if seconds is not None and waited > seconds:
                return False
            time.sleep(min(waited, 0.02) if waited > 0.002 else 0)
    return True


def open_draft(draft: Path, mode: int) -> tuple[int, bool]:
    """Its descriptor, and whether it has its name. One that has none leaves nothing behind even after kill -9."""
    with suppress(OSError, AttributeError):
        if _DESCRIPTORS.is_dir():
            return os.open(draft.parent, os.O_WRONLY | os.O_TMPFILE, mode), False
    return os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), True


def name_draft(descriptor: int, path: Path) -> None:
    folder = os.open(_DESCRIPTORS, os.O_RDONLY)
    try:
        os.link(str(descriptor), path, src_dir_fd=folder)
    finally:
        os.close(folder)


def copy_access(old: Path, descriptor: int) -> None:
    """Give a new file the owner, group and permissions of the one that it replaces, as far as that is allowed."""
    if not hasattr(os, "fchown"):
        return
    status = old.stat()
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
        with suppress(OSError):
            os.fchown(descriptor, owner, group)
    mode = stat.S_IMODE(status.st_mode)
    if os.fstat(descriptor).st_gid != status.st_gid:
        # Another group gets no more than everyone else had.
        mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    else:
        with suppress(OSError, AttributeError):
            os.setxattr(descriptor, _ACCESS_LIST, os.getxattr(old, _ACCESS_LIST))
    # Some network drives have no permissions to set.
    with suppress(PermissionError):
        os.fchmod(descriptor, mode)


def is_held_open(error: OSError) -> bool:
    """Of an error in replacing a file."""
    return getattr(error, "winerror", None) in _WINDOWS_DENIALS
