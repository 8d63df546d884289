"""The entry point, and the one place where errors become exit codes."""

import ctypes
import gc
import io
import os
import signal
import sys
from types import FrameType

from probjoin_cli.cli.flags import as_flag
from probjoin_cli.cli.render import say
from probjoin_cli.errors import GateError, ProbjoinError, UsageError

BAD_DATA, USAGE, GATE = 1, 2, 3
SIGNALLED = 128
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # from malloc.h


def main() -> None:
    _tune_process()
    signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    for stop in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) is signal.SIG_DFL:
            signal.signal(stop, _unwind)
    for stream in (sys.stdout, sys.stderr):
        # cron's locale may be ASCII, and must not change the bytes.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if sys.stdout is None or sys.stderr is None:
        sys.exit("probjoin: error: stdout or stderr is closed; send it to /dev/null instead")
    try:
        from probjoin_cli.cli.app import app

        app(prog_name="probjoin")
    except ProbjoinError as error:
        say(f"probjoin: error: {error.text(as_flag)}")
        sys.exit({UsageError: USAGE, GateError: GATE}.get(type(error), BAD_DATA))
    except OSError as error:
        say(f"probjoin: error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}")
        _drop_stdout()
        sys.exit(BAD_DATA)
    except MemoryError:
        say("probjoin: error: out of memory")
        sys.exit(BAD_DATA)
    except SystemExit as leaving:
        # Typer turns a closed pipe into status 1; shells expect that of SIGPIPE.
        if isinstance(leaving.__context__, BrokenPipeError):
            _drop_stdout()
            sys.exit(SIGNALLED + signal.SIGPIPE)
        raise
    finally:
        # Spares a last collection over every imported module.
        gc.freeze()


def _tune_process() -> None:
    """Settings that suit a short process. They are made here, so that a program which imports us keeps its own."""
    # The work is spread over batches; a pool of BLAS threads would only add start-up time and contention.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator holds on to twice what it uses.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    gc.set_threshold(100_000)
    if sys.platform == "linux":
        # glibc hands each batch's arrays back to the kernel and faults them in again, which doubles the time.
        mallopt = getattr(ctypes.CDLL(None), "mallopt", lambda option, value: 0)
        mallopt(_MMAP_THRESHOLD, 32 << 20)
        mallopt(_TRIM_THRESHOLD, 64 << 20)


def _unwind(number: int, _frame: FrameType | None) -> None:
    """Leave through the `finally` blocks, which remove unfinished output."""
    sys.exit(SIGNALLED + number)


def _drop_stdout() -> None:
    """Keep Python from failing again when it flushes stdout at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
