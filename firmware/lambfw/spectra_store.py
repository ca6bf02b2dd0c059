"""Band spectra for each kelvin that the node meets, from which the host extends the baseline."""

from micropython import const

from . import storage

PREFIX = "spectra-"
LIMIT = const(160)
# For the log, an alarm's measurement and a second firmware.
_RESERVE_BYTES = const(480000)


def name_for(ident: str, temperature_mc: int) -> str:
    return "%s%s-%d" % (PREFIX, ident, temperature_mc // 1000)


def keep(ident: str, temperature_mc: int, sequence: int, spectra: object) -> None:
    """Each kelvin is written once. Room always remains for the model that will replace this one."""
    name = name_for(ident, temperature_mc)
    if storage.size_bytes(name) or len(storage.names(PREFIX)) >= LIMIT:
        return
    model_bytes = storage.size_bytes(storage.installed().get("model") or name)
    if storage.free_bytes() > _RESERVE_BYTES + model_bytes * 3 // 2:
        tag = {"model": ident, "temperature_mc": temperature_mc, "sequence": sequence}
        storage.save(name, tag, spectra)
