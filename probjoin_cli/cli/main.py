"""The entry point, and the one place where errors become exit codes."""

import gc
import io
import os
import signal
import sys
from types import FrameType

from probjoin_cli.errors import GateError, ProbjoinError, UsageError

BAD_DATA, USAGE, GATE = 1, 2, 3
SIGNALLED = 128
CLOSED_PIPE = SIGNALLED + 13  # as shells report SIGPIPE


def main() -> None:
    stopped_by: list[int] = []

    def unwind(number: int, _frame: FrameType | None) -> None:
        """Leave through the `finally` blocks, which remove unfinished output."""
        stopped_by.append(number)
        sys.exit(SIGNALLED + number)

    try:
        from probjoin_cli.io.system import STOPS

        for stop in (each for each in STOPS if signal.getsignal(each) is not signal.SIG_IGN):
            signal.signal(stop, unwind)
        _run()
    except KeyboardInterrupt:
        stopped_by.append(signal.SIGINT)
    finally:
        # Spares a last collection over every imported module.
        gc.freeze()
        # A library that is stopped while it loads raises an error of its own.
        if stopped_by:
            sys.exit(SIGNALLED + stopped_by[0])


def _run() -> None:
    from probjoin_cli.cli.flags import as_flag
    from probjoin_cli.cli.render import say
    from probjoin_cli.io.system import is_closed_pipe

    _tune_process()
    if sys.stdout is None or sys.stderr is None:
        sys.exit("probjoin: error: stdout or stderr is closed; send it to /dev/null instead")
    try:
        from probjoin_cli.cli.app import app

        # Otherwise a * or a % in an option would be taken for files or a variable on Windows.
        app(prog_name="probjoin", windows_expand_args=False)
    except ProbjoinError as error:
        say(f"probjoin: error: {error.text(as_flag)}")
        sys.exit({UsageError: USAGE, GateError: GATE}.get(type(error), BAD_DATA))
    except OSError as error:
        _drop_stdout()
        if is_closed_pipe(error):
            sys.exit(CLOSED_PIPE)
        say(f"probjoin: error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}")
        sys.exit(BAD_DATA)
    except UnicodeEncodeError:
        say(
            "probjoin: error: an option or a file's name is not UTF-8, so it cannot be written; type or name it anew"
        )
        sys.exit(BAD_DATA)
    except MemoryError:
        say("probjoin: error: out of memory")
        sys.exit(BAD_DATA)
    except SystemExit as leaving:
        # Typer turns a closed pipe into status 1.
        if is_closed_pipe(leaving.__context__):
            _drop_stdout()
            sys.exit(CLOSED_PIPE)
        raise


def _tune_process() -> None:
    """Settings that suit a short process. They are made here, so that a program which imports us keeps its own."""
    from probjoin_cli.io.system import keep_freed_memory

    # The work is spread over batches; a pool of BLAS threads would only add start-up time and contention.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator holds on to twice what it uses.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    gc.set_threshold(100_000)
    keep_freed_memory()
    for stream in (sys.stdout, sys.stderr):
        # Neither cron's locale nor Windows' line ends may change the bytes.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")


def _drop_stdout() -> None:
    """Keep Python from failing again when it flushes stdout at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
