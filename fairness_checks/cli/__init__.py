"""The command line. A command's module is loaded only when the command is asked for."""

from __future__ import annotations

import gc
import io
import os
import re
import signal
import sys
from pkgutil import resolve_name
from typing import NoReturn

import click

from fairness_checks.cli.printing import flush, tell
from fairness_checks.errors import FairnessError
from fairness_checks.secrets import redact
from fairness_checks.version import __version__

BLOCKED, NO_VERDICT = 1, 2
DEFAULT_OUT = "fairness-reports"
# Each command's name, and its module and function.
COMMANDS = {
    "compare": "compare:command",
    "docs": "tools:docs",
    "export": "export:command",
    "gx-init": "tools:gx_init",
    "init": "tools:init",
    "lint": "tools:lint",
    "quick": "quick:command",
    "run": "run:command",
    "schema": "tools:schema",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = resolve_name(f"{__name__}.{COMMANDS[cmd_name]}")
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def commands() -> None:
    """Stop a batch of automated decisions from shipping when it treats groups unequally.

    Exit codes: 0 not blocked, 1 blocked, 2 no verdict.
    """


def main() -> NoReturn:
    """Run the process's own command line, and exit."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    _clean_up_on_signals()
    # A run is short and makes few cycles, so collecting them, now or at exit, only costs time.
    gc.disable()
    # NumPy would start a pool of threads that nothing here uses.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # pydantic would read every installed package's metadata to look for plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    code = exit_code(sys.argv[1:])
    flush()
    gc.freeze()
    sys.exit(code)


def exit_code(arguments: list[str]) -> int:
    """Run a command. Python and click both exit with 1 on an error, which here would read as a verdict."""
    try:
        with commands.make_context("fairness-checks", arguments) as context:
            return int(commands.invoke(context) or 0)
    except click.exceptions.Exit as finished:
        return finished.exit_code
    except click.ClickException as error:
        usage = io.StringIO()
        error.show(usage)
        tell(re.sub(r"\S+", lambda word: redact(word[0]), usage.getvalue().rstrip()))
    except FairnessError as error:
        tell(f"Error: {error}")
    except (KeyboardInterrupt, click.Abort):
        tell("Interrupted.")
    except MemoryError:
        tell("Error: ran out of memory. Use fewer `by` columns, or give the job more memory.")
    except OSError as error:
        tell(f"Error: {error}")
    # Not only Exception: a panic in a Rust library is a BaseException.
    except BaseException as error:
        if os.environ.get("FAIRNESS_CHECKS_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        tell(
            f"Error: a bug in fairness-checks stopped the run ({type(error).__name__}). Set "
            "FAIRNESS_CHECKS_DEBUG=1 to see where, and please report it."
        )
    return NO_VERDICT


def _clean_up_on_signals() -> None:
    """A scheduler's polite kill, or a closed terminal, stops a run as Ctrl-C does."""
    stops = [signal.SIGTERM]
    # nohup asks that a hang-up be ignored.
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        stops.append(signal.SIGHUP)

    def stop(*_: object) -> NoReturn:
        # These often come in pairs, and the second would cut the cleaning short.
        for number in stops:
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    for number in stops:
        signal.signal(number, stop)
