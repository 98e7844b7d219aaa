"""Writes results to standard output."""

import sys


class StdoutError(OSError):
    """A write to standard output failed, for another reason than a broken pipe."""


def write_stdout(value: object) -> None:
    """Write `value` and a newline, escaping the characters that the stream cannot encode."""
    encoding = sys.stdout.encoding or "utf-8"
    try:
        # A single write, so that `| head` cannot close the pipe before the final newline.
        sys.stdout.write(f"{value}\n".encode(encoding, "backslashreplace").decode(encoding))
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise StdoutError(error.errno, error.strerror or str(error)) from error
