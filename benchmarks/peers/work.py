import os
import subprocess


def start_sh(n):
    """The job, as every contender runs it."""
    subprocess.run(["/bin/sh", "-c", os.environ["SCRIPT"]], env={**os.environ, "TRIGGERHUB_ARG_N": str(n)}, check=True)
