"""Factories of real ASE calculators. A spawned worker must be able to import them."""

from tblite.ase import TBLite


def gfn2():
    return TBLite(method="GFN2-xTB", accuracy=0.1, verbosity=0)


def noisy_gfn1(charge, multiplicity):
    print("Loading the model...")
    return TBLite(method="GFN1-xTB", charge=charge, multiplicity=multiplicity, accuracy=0.1)


def gfn1(charge, multiplicity):
    state = {"charge": charge, "multiplicity": multiplicity}
    return TBLite(method="GFN1-xTB", accuracy=0.1, verbosity=0, **state)
