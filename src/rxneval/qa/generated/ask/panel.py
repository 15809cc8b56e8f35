"""Question templates for a panel of reactions. Each asks only what the panel shows."""

import re
from collections.abc import Sequence
from itertools import chain, islice, permutations
from random import Random

from rdkit import Chem

from rxneval.qa.distractors import STEREO_KINDS, USUAL_KINDS, length_rank, squares
from rxneval.qa.generated.ask.options import Draft, Phrase, bilingual, term
from rxneval.qa.generated.ask.products import structures
from rxneval.qa.generated.ask.results import EXTREMES
from rxneval.qa.generated.groups import STEREO_SHARE
from rxneval.qa.generated.molecules import Species, build, notation
from rxneval.qa.generated.panels.schemes import PANEL_SIZE, Panel, ReactionScheme
from rxneval.qa.generated.panels.synonyms import may_also_be_right
from rxneval.qa.generated.setup import TEMPERATURE, TIME

_NO_ROLE = TEMPERATURE, TIME, "reagents", "conditions"
_SQUARES_TRIED = 4
# A strict and a loose pattern for each group. A case that matches only the loose one is not asked.
_GROUPS = {
    Phrase(english, chinese): (Chem.MolFromSmarts(strict), Chem.MolFromSmarts(loose))
    for english, chinese, strict, loose in (
        ("a nitro group", "硝基", "[#6][N+](=O)[O-]", "[N+](=O)[O-]"),
        ("a nitrile", "氰基", "[#6]C#N", "C#N"),
        ("a carboxylic acid", "羧基", "[#6]C(=O)[OH]", "C(=O)[OH,O-]"),
        ("a carboxylic ester", "羧酸酯基", "[#6]C(=O)!@O[CX4]", "[#6](=O)[#8X2H0]"),
        ("an amide", "酰胺基", "[#6]C(=O)!@[NX3;!$(N[!#6]);!$(N(C=O)C=O)]", "O=[#6,S,P]~[#7]"),
        ("an aldehyde", "醛基", "[#6][CH]=O", "[#6;!H0]=O"),
        ("a ketone", "酮羰基", "[#6]C(=O)[#6]", "[#6][#6](=O)[#6]"),
        ("an alcohol", "醇羟基", "[CX4][OH]", "[OH,O-][#6;!$(C=O)]"),
        ("a primary amine", "伯氨基", "[CX4,c][NH2]", "[#7;H2,H3,H4]"),
        ("a Boc group", "Boc 基团", "NC(=O)OC([CH3])([CH3])[CH3]", "C(=O)OC([CH3])([CH3])[CH3]"),
        ("a C–Br bond", "C–Br 键", "[#6]Br", "[#6]Br"),
        ("a C–Cl bond", "C–Cl 键", "[#6]Cl", "[#6]Cl"),
        ("a C–B bond", "C–B 键", "[#6][#5]", "[#6][#5]"),
    )
}


def _shuffled(
    panel: Panel, rng: Random, values: Sequence[object] = range(4)
) -> list[ReactionScheme]:
    """Return the four schemes in random order, or none unless their `values` all differ."""
    distinct = {str(value).casefold() for value in values if value not in (None, "")}
    is_usable = len(panel.schemes) == len(distinct) == PANEL_SIZE
    return rng.sample(panel.schemes, PANEL_SIZE) if is_usable else []


def _product(panel: Panel, scheme: ReactionScheme) -> Phrase:
    return bilingual("product {}", "产物{}", panel.product_number(scheme))


def _by_yield(panel: Panel, rng: Random) -> list[ReactionScheme]:
    return _shuffled(panel, rng, [scheme.yield_percent for scheme in panel.schemes])


def yield_of_product(panel: Panel, rng: Random) -> Draft | None:
    schemes = _by_yield(panel, rng)
    if not schemes:
        return None
    text = bilingual(
        "What yield is reported for {}?", "图中{}的收率是多少？", _product(panel, schemes[0])
    )
    return Draft(text, [term(scheme.printed_yield) for scheme in schemes], (schemes[0], "yield"))


def product_with_yield(panel: Panel, rng: Random) -> Draft | None:
    schemes = _by_yield(panel, rng)
    if not schemes:
        return None
    text = bilingual(
        "For which of these is the yield {}?", "下列哪一项的收率为{}？", schemes[0].printed_yield
    )
    return Draft(text, [_product(panel, scheme) for scheme in schemes], (schemes[0], "yield"))


def product_with_extreme_yield(panel: Panel, rng: Random) -> Draft | None:
    schemes = _by_yield(panel, rng)
    if not schemes:
        return None
    highest = rng.random() < 0.5
    schemes.sort(key=lambda scheme: scheme.yield_percent or 0, reverse=highest)
    wording = "Which of these has the {} yield?", "下列各项中，哪一项的收率{}？"
    options = [_product(panel, scheme) for scheme in schemes]
    return Draft(bilingual(*wording, EXTREMES[highest]), options, (frozenset(schemes), highest))


def condition_for_product(panel: Panel, rng: Random) -> Draft | None:
    wordings = {
        TEMPERATURE: ("At what temperature is {} made?", "制备{}的反应温度是多少？"),
        TIME: ("For how long is the reaction that gives {} run?", "制备{}的反应时间是多久？"),
        "reagents": ("With which reagents is {} made?", "制备{}使用了哪些试剂？"),
        "conditions": ("Under which conditions is {} made?", "制备{}的反应条件是什么？"),
    }
    return _ask_about_condition(panel, wordings, rng)


def reagent_for_product(panel: Panel, rng: Random) -> Draft | None:
    """All four options are in the figure, each in that role."""
    wording = (
        "Which serves as the {1} in the reaction that gives {0}?",
        "制备{0}时用作{1}的是哪一种？",
    )
    roles = (role for role in panel.schemes[0].conditions if role not in _NO_ROLE)
    return _ask_about_condition(panel, dict.fromkeys(roles, wording), rng)


def _ask_about_condition(
    panel: Panel, wordings: dict[str, tuple[str, str]], rng: Random
) -> Draft | None:
    for role in rng.sample(list(wordings), len(wordings)):
        schemes = _shuffled(panel, rng, [scheme.conditions.get(role) for scheme in panel.schemes])
        if schemes and _are_distinct(
            [scheme.conditions[role] for scheme in schemes], schemes[0].is_from_table
        ):
            text = bilingual(*wordings[role], _product(panel, schemes[0]), role)
            return Draft(
                text, [term(scheme.conditions[role]) for scheme in schemes], (schemes[0], role)
            )
    return None


def _are_distinct(values: Sequence[str], is_from_table: bool) -> bool:
    # "THF" would also be right where the solvent is "THF/H₂O".
    words = [set(re.findall(r"[^\s,;/]+", value.casefold())) for value in values]
    if any(one <= other for one, other in permutations(words, 2)):
        return False
    return not (is_from_table and any(may_also_be_right(*pair) for pair in permutations(values, 2)))


def group_gained_or_lost(panel: Panel, rng: Random) -> Draft | None:
    schemes = _shuffled(panel, rng)
    if not schemes:
        return None
    sides = [
        ([build(species) for species in scheme.reactants], [build(scheme.products[0])])
        for scheme in schemes
    ]
    cases = [(group_name, is_gained) for group_name in _GROUPS for is_gained in (True, False)]
    for group_name, is_gained in rng.sample(cases, len(cases)):
        strict, loose = _GROUPS[group_name]
        ends = [side if is_gained else side[::-1] for side in sides]
        fits = [
            _any_has_group(with_it, strict) and not _any_has_group(without, loose)
            for without, with_it in ends
        ]
        may_fit = [
            _any_has_group(with_it, loose) and not _any_has_group(without, strict)
            for without, with_it in ends
        ]
        if fits[0] and not any(may_fit[1:]):
            wording = {
                True: ("Which product has {}, where its starting materials have none?",
                       "哪个产物含有{}，而其原料均不含？"),
                False: ("Which product does not contain {}, although a starting material does?",
                        "哪个产物不含{}，而其原料中含有？"),
            }[is_gained]  # fmt: skip
            options = [_product(panel, scheme) for scheme in schemes]
            return Draft(bilingual(*wording, group_name), options, (schemes[0], group_name))
    return None


def _any_has_group(mols: Sequence[Chem.Mol], group: Chem.Mol) -> bool:
    return any(mol.HasSubstructMatch(group) for mol in mols)


def new_bond(panel: Panel, rng: Random) -> Draft | None:
    if panel.lettered is None:
        return None
    text = bilingual(
        "Which of the lettered bonds in {} is newly formed in the reaction?",
        "{}中用字母标出的化学键里，哪一根是该反应新生成的？",
        _product(panel, panel.lettered),
    )
    return Draft(
        text, [bilingual("bond {}", "键{}", x) for x in panel.bonds], (panel.lettered, "bond")
    )


def smiles_in_panel(panel: Panel, rng: Random) -> Draft | None:
    wording = "What is the SMILES of compound {}?", "化合物{}的 SMILES 是哪一个？"
    scheme = rng.choice(panel.schemes)
    if scheme.misses:
        written = [notation(species) for species in (scheme.products[0], *scheme.misses)]
        return structures(bilingual(*wording, panel.product_number(scheme)), written)
    drawn = [
        (number, species)
        for scheme in panel.schemes
        for number, species in zip(
            panel.numbers(scheme), scheme.reactants + scheme.products, strict=True
        )
    ]
    # Most molecules grow more easily than they shrink, so choose the answer's length rank first.
    target_rank = rng.randrange(4)
    for number, species in sorted(
        drawn, key=lambda item: rng.expovariate(_sampling_weight(item[1]))
    ):
        smiles = notation(species)
        stereo_count = 1 if rng.random() < STEREO_SHARE else 0
        stereo_only = islice(squares(smiles, rng, STEREO_KINDS), stereo_count)
        for square in chain(stereo_only, islice(squares(smiles, rng, USUAL_KINDS), _SQUARES_TRIED)):
            if length_rank(square, rng) == target_rank:
                options = [Phrase(corner.structure, corner.structure) for corner in square]
                return Draft(bilingual(*wording, number), options, smiles)
    return None


def _sampling_weight(species: Species) -> float:
    """Large molecules are asked about first, and most of all those with stereochemistry."""
    return build(species).GetNumHeavyAtoms() ** 2 * (4 if "@" in species.template else 1) + 1
