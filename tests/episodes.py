"""Calls for hydroxymethylene to formaldehyde, the `carbene` of `two_reactions.jsonl`."""

TURN = [{"kind": "dihedral", "atoms": [3, 1, 2, 4], "value": 90}]  # the O-H rotor, which is wrong
SHIFT = [
    {"kind": "angle", "atoms": [1, 2, 4], "value": 57},
    {"kind": "bond", "atoms": [2, 4], "value": 1.2},
]
CLASH = [{"kind": "bond", "atoms": [1, 2], "value": 0.3}]
END = ("end_round", {})


def guess(edits, times=1):
    guesses = [{"structure": "guess", "progress": "middle"}] * times
    return [
        ("edit", {"name": "guess", "edits": edits}),
        ("submit", {"hypothesis": "a shift", "guesses": guesses}),
    ]
