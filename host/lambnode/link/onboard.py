"""MicroPython that mpremote runs on the board while it installs firmware."""

import gc
import json
import os
import sys
from binascii import hexlify
from hashlib import sha256


def digest(path: str) -> "str | None":
    try:
        with open(path, "rb") as stream:
            hashed = sha256()
            while chunk := stream.read(1024):
                hashed.update(chunk)
    except OSError:
        return None
    return hexlify(hashed.digest()).decode()[:16]


def installed_slot() -> str:
    try:
        with open("installed.json") as stream:
            return json.load(stream)["firmware"]
    except (OSError, ValueError):
        return ""


def probe() -> None:
    gc.collect()
    status = os.statvfs(".")
    board = {
        "platform": sys.platform,
        "machine": sys.implementation._machine,
        "mpy": getattr(sys.implementation, "_mpy", 0),
        "heap_bytes": gc.mem_free() + gc.mem_alloc(),  # type: ignore[attr-defined]
        "flash_bytes": status[0] * status[4],
        "slot": installed_slot(),
        "loader": {name: digest(name) for name in ("boot.py", "main.py")},
    }
    print(json.dumps(board))


def prepare(slot: str, digests: dict) -> None:
    """Fills the slot from what the board has already, and prints what must be copied."""
    folder = slot + "/lambfw"
    for path in (slot, folder):
        try:  # noqa: SIM105
            os.mkdir(path)
        except OSError:
            pass
    for name in os.listdir(folder):
        if name not in digests:
            os.remove(folder + "/" + name)
    needed = []
    running = installed_slot() + "/lambfw/"
    for name, wanted in digests.items():
        if digest(folder + "/" + name) == wanted:
            continue
        if digest(running + name) == wanted:
            with open(running + name, "rb") as old, open(folder + "/" + name, "wb") as new:
                while chunk := old.read(1024):
                    new.write(chunk)
        else:
            needed.append(name)
    print(json.dumps(needed))


def put_on_trial(slot: str, digests: dict, loader: dict) -> None:
    """Prints the files that are not as they were sent. With none, the next boot tries the slot."""
    paths = {slot + "/lambfw/" + name: wanted for name, wanted in digests.items()}
    paths.update({name + ".part": wanted for name, wanted in loader.items()})
    wrong = [path for path, wanted in paths.items() if digest(path) != wanted]
    if not wrong:
        for name in loader:
            os.rename(name + ".part", name)
        with open("trial.part", "w") as stream:
            stream.write(slot)
        os.rename("trial.part", "trial")
    print(json.dumps(wrong))
