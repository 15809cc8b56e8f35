"""The solvents of ALPB. Ehlert et al., J. Chem. Theory Comput. 17, 4250 (2021)."""

import re

from rxneval.errors import InputError

SOLVENTS = (
    "acetone", "acetonitrile", "aniline", "benzaldehyde", "benzene", "ch2cl2", "chcl3", "cs2",
    "dioxane", "dmf", "dmso", "ethanol", "ether", "ethylacetate", "furane", "hexadecane", "hexane",
    "methanol", "nitromethane", "octanol", "phenol", "thf", "toluene", "water", "woctanol",
)  # fmt: skip
_OTHER_NAMES = {
    "14dioxane": "dioxane", "carbondisulfide": "cs2", "ch3cn": "acetonitrile",
    "chloroform": "chcl3", "dcm": "ch2cl2", "dichloromethane": "ch2cl2", "diethylether": "ether",
    "dimethylformamide": "dmf", "dimethylsulfoxide": "dmso", "et2o": "ether",
    "etoac": "ethylacetate", "etoh": "ethanol", "furan": "furane", "h2o": "water",
    "mecn": "acetonitrile", "meoh": "methanol", "nhexane": "hexane", "tetrahydrofuran": "thf",
}  # fmt: skip
# The names in the Minnesota solvent database, which SMD uses, where they differ from ALPB's.
SMD_NAMES = {
    "ch2cl2": "dichloromethane", "chcl3": "chloroform", "cs2": "carbon disulfide",
    "dioxane": "1,4-dioxane", "dmf": "N,N-dimethylformamide", "dmso": "dimethylsulfoxide",
    "ether": "diethylether", "ethylacetate": "ethylethanoate", "hexadecane": "n-hexadecane",
    "hexane": "n-hexane", "octanol": "1-octanol", "thf": "tetrahydrofuran",
    "woctanol": "1-octanol",
}  # fmt: skip
# The static and optical dielectric constants of the two solvents that SMD lacks, from the CRC
# Handbook of Chemistry and Physics.
DIELECTRICS = {"furane": (2.94, 2.02), "phenol": (12.4, 2.37)}


def solvent_named(name: str) -> str:
    """Return tblite's name for a solvent. Case, spaces and hyphens do not matter."""
    key = re.sub(r"[\s,_-]", "", name.lower())
    key = _OTHER_NAMES.get(key, key)
    if key not in SOLVENTS:
        raise InputError(f"Unknown solvent {name[:50]!r}. Choose from: {', '.join(SOLVENTS)}.")
    return key
