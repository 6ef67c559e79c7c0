"""The command line: parse, call a command, print."""

import atexit
import gc
import io
import os
import sys

from robustbench_spk.core.errors import UserError


def main() -> None:
    # The libraries' objects live to the end. Searching them for cycles again and again, as they are
    # imported and once more at exit, would take a fifth of a short command's time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # glibc returns each freed array to the system, and takes it back page by page, until it has
    # seen a larger block freed. This one spares the intervals two thirds of their page faults.
    bytes(30 << 20)
    from robustbench_spk.cli.app import app

    if isinstance(sys.stdout, io.TextIOWrapper):  # A name need not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="robustbench-spk")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except UserError as error:
        _stop(error.message)
    except MemoryError:
        _stop("the machine ran out of memory. Lower --workers, or free some.")
    except OSError as error:
        _stop(f"{error}. Mend that and repeat the command; finished work is kept.")


def _stop(message: str) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(2)
