"""Starts jobs, with the settings of conftest.py."""

import subprocess


def mpirun(ranks, *command):
    """The job's exit status and all that it prints. A job that hangs fails the test."""
    limit = ["--timeout", "120"]
    done = subprocess.run(
        ["mpirun", *limit, "-n", str(ranks), *map(str, command)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert "time limit for job execution" not in done.stdout, done.stdout
    return done.returncode, done.stdout


def succeed(ranks, *command):
    status, output = mpirun(ranks, *command)
    assert status == 0, output
    return output


def fail(ranks, *command):
    status, output = mpirun(ranks, *command)
    assert status != 0, output
    return output
