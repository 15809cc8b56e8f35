"""Writing an output folder, in a module that a child process can import."""

import itertools
import os
import signal
import sys

from rxneval.support.output import claim_folder

CHANGES = {"os.rename", "os.remove", "os.mkdir", "os.rmdir"}


def write(folder, files):
    with claim_folder(folder, "test", files) as output, output.replacing() as new:
        for name, text in files.items():
            (new / name).parent.mkdir(exist_ok=True)
            (new / name).write_text(text)


def write_until_killed(folder, files, step):
    steps = itertools.count()

    def hook(event, details):
        is_change = event in CHANGES or (event == "open" and details[2] & os.O_CREAT)
        if is_change and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)
    write(folder, files)
