"""The `botsieve` command. NumPy and PyArrow are imported only after the arguments are parsed."""

import logging
import os
import sys
from collections.abc import Sequence

from botsieve._support.errors import InputError
from botsieve._support.text import escape_text

from .arguments import build_parser
from .stdout import StdoutError

EXIT_BAD_INPUT, EXIT_INTERRUPTED, EXIT_BROKEN_PIPE = 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line `argv`, and return its exit status.

    An exception that does not indicate bad input is a defect, and propagates with its traceback.
    """
    arguments = build_parser().parse_args(argv)
    if arguments.log_level is not None:
        logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
        logging.getLogger("botsieve").setLevel(arguments.log_level.upper())
    # No command multiplies matrices, and idle BLAS threads busy-wait on the worker threads' cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sys.stdout is None:
        return _report_error("standard output is closed")
    try:
        from .commands import run_command

        return run_command(arguments)
    except KeyboardInterrupt:
        return _report_error("interrupted", EXIT_INTERRUPTED)
    except BrokenPipeError:
        _discard_stdout()
        return EXIT_BROKEN_PIPE
    except StdoutError as error:
        _discard_stdout()
        return _report_error(f"standard output: {error.strerror}")
    except OSError as error:
        has_filename = error.filename is not None and error.strerror
        return _report_error(f"{error.filename}: {error.strerror}" if has_filename else str(error))
    except (InputError, ImportError, MemoryError) as error:
        return _report_error(str(error) or "out of memory")


def _discard_stdout() -> None:
    """Redirect standard output to the null device, so that the flush at exit cannot fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _report_error(message: str, status: int = EXIT_BAD_INPUT) -> int:
    """Print `message` on standard error, and return `status`."""
    # With `file=None`, print would write to standard output.
    if sys.stderr is not None:
        print(f"botsieve: {escape_text(message, 5000)}", file=sys.stderr)
    return status
