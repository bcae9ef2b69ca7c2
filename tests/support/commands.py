"""Run the `lm4kg` command, in a subprocess or in this process."""

import json
import os
import subprocess
import sys

from typer.testing import CliRunner

from lm4kg.cli import app

LM4KG_COMMAND = [sys.executable, "-m", "lm4kg"]


def run_cli(*arguments, cwd=None, **environment):
    """Run the command in a subprocess, with the variables in `environment` added."""
    return subprocess.run(
        [*LM4KG_COMMAND, *map(str, arguments)],
        env=os.environ | {name: str(value) for name, value in environment.items()},
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=600,
    )


def run_cli_json(*arguments, **options):
    result = run_cli(*arguments, "--json", **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def invoke_cli(*arguments):
    """Run the command in this process, which saves importing torch again, and return stdout."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def invoke_cli_json(*arguments):
    return json.loads(invoke_cli(*arguments, "--json"))


def assert_one_line_error(result, *substrings):
    """Assert that `result` has exit status 1 and one line on stderr, with all `substrings`."""
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert all(substring in line for substring in substrings), line
