"""MicroPython that makes the unix port start like a board. Its arguments: FOLDER, then "raw"
after a soft reset in the raw REPL, which skips main.py."""

import os
import sys

import vfs

folder, raw = sys.argv[1], "raw" in sys.argv[2:]
vfs.umount("/")
vfs.mount(vfs.VfsPosix(folder), "/")
os.chdir("/")
sys.path[:] = ["", ".frozen"]
# The host is on standard input, and the front end behind a link in the folder.
sys.argv[:] = ["main.py", "", "front-end"]
for script in ("boot.py",) if raw else ("boot.py", "main.py"):
    if script in os.listdir():
        try:
            with open(script) as stream:
                exec(stream.read())
        except (Exception, KeyboardInterrupt) as error:
            sys.print_exception(error)  # type: ignore[attr-defined]
# Unless a script has exited, which is a soft reset, go on to the prompt.
os.putenv("MICROPYINSPECT", "1")
