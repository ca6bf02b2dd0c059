"""MicroPython's unix port, from conda-forge."""

import asyncio
import tempfile
from pathlib import Path

from platformdirs import user_cache_path

from lambnode.errors import InputError

VERSION = "1.29.0"


def micropython_path() -> Path:
    """The interpreter, installed into the user's cache at the first call."""
    home = user_cache_path("lambnode") / f"micropython-{VERSION}"
    if not home.is_dir():
        _install(home)
    return home / "bin" / "micropython"


def _install(home: Path) -> None:
    try:
        import rattler
    except ImportError as error:
        raise InputError("The emulated boards need Linux. On Windows, use WSL.") from error

    async def install(prefix: Path) -> None:
        records = await rattler.solve(
            ["conda-forge"],
            [f"micropython=={VERSION}"],
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, show_progress=False)

    home.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=home.parent) as scratch:
        draft = Path(scratch, "prefix")
        try:
            asyncio.run(install(draft))
            draft.rename(home)
        except Exception as error:  # rattler's errors have no common base
            if not home.is_dir():  # another process may have finished first
                raise InputError(
                    f"MicroPython {VERSION} could not be installed from conda-forge ({error}). "
                    "Check the network connection, then try again."
                ) from error
