"""Where the damage is: a wave model fitted to healthy records, a network, and imaging."""

from lambnode.location.fit import fit_locator
from lambnode.location.fitted import FittedLocator

__all__ = ["FittedLocator", "fit_locator"]
