"""The text of a generated article. It refers to the tables and schemes, but repeats none."""

from collections.abc import Iterable, Iterator

from rdkit import Chem
from rdkit.Chem import rdMolDescriptors

from rxneval.qa.generated.article import InventedArticle
from rxneval.qa.generated.molecules import Species, build
from rxneval.qa.generated.setup import SOLVENT, TEMPERATURE, TIME
from rxneval.support.wording import listed

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_COUNTS = {4: "four", 5: "five", 6: "six"}


def _numbers(labels: Iterable[object]) -> str:
    return listed(f"<b>{label}</b>" for label in labels)


def title(article: InventedArticle) -> str:
    reaction = article.setup.reaction
    return f"Conditions, scope and mechanism of the {reaction.name} of {reaction.substrates}"


def abstract(article: InventedArticle) -> str:
    reaction = article.setup.reaction
    yields = [example.yield_percent for example in article.examples]
    return (
        f"<b>Abstract:</b> The {reaction.name} of {reaction.substrates} was optimised one variable "
        f"at a time and applied in {len(yields)} examples. The {reaction.products} were "
        f"isolated in {min(yields)}–{max(yields)}% yield. The influence of the aromatic "
        "substituent is examined, a mechanism is proposed, and one product is taken "
        "through three further steps."
    )


def introduction(article: InventedArticle) -> Iterator[str]:
    reaction = article.setup.reaction
    yield (
        f"The {reaction.name} converts {reaction.substrates} into {reaction.products}. "
        f"{reaction.background} Its outcome nevertheless depends on the choice of "
        f"{listed(article.table.factors)}, and conditions that suit one substrate often fail with "
        "the next."
    )
    yield (
        "We therefore sought a single set of conditions that would serve across a range of "
        "electron-rich, electron-poor and structurally complex aromatic substrates. Here we "
        "report the screen that led to these conditions, their scope, and the mechanism that we "
        "believe to operate."
    )


def optimisation(article: InventedArticle) -> Iterator[str]:
    table, adopted = article.table, article.adopted
    *reactants, product = (f"{number}a" for number in article.setup.numbers)
    sentences = [
        f"The conversion of {_numbers(reactants)} into <b>{product}</b> served as the model "
        "reaction (Table 1)."
    ]
    openings = ("We began with the", "We next varied the", "We also examined the", "Last came the")
    order = dict.fromkeys(entry.varied for entry in table.rows if entry.varied)
    for opening, factor in zip(openings, order, strict=False):
        series = table.series(factor)
        worst = min(series, key=lambda entry: entry.yield_percent)
        sentences.append(
            f"{opening} {factor} (entries {listed(entry.label for entry in series)}), where "
            f"{worst.conditions[factor]} gave the poorest result."
        )
    yield " ".join(sentences)
    rejected = article.rejected
    yield (
        f"Entries {listed(sorted((adopted.label, rejected.label), key=int))} were each repeated "
        f"three times. The yield of entry {rejected.label} varied from run to run, whereas that of "
        f"entry {adopted.label} did not. The conditions of entry {adopted.label} were therefore "
        "used for all further work, and are called the standard conditions below."
    )


def scope(article: InventedArticle) -> Iterator[str]:
    series = article.grid.para_series
    yield (
        "With the standard conditions in hand, we explored the scope (Scheme 1). Products "
        f"{_numbers(sorted(example.label for example in series))} differ only in a "
        f"<i>para</i> substituent, and among them the electron-{series[0].groups[0].effect} "
        "groups gave the higher yields. To test the method's practical value, the preparations of "
        f"{_numbers(example.label for example in article.scaled_up)} were repeated on a gram "
        "scale, with no loss of yield. The structures of "
        f"{_numbers(example.label for example in article.crystallised)} were confirmed by X-ray "
        "crystallography."
    )


def second_scope(article: InventedArticle) -> Iterator[str]:
    """Yield the paragraph on the Markush table."""
    position = ("ortho", "meta", "para")[article.markush.position]
    yield (
        f"A second series kept the substituent at the <i>{position}</i> position and varied its "
        "nature (Table 2). Most reactions of Scheme 1 and Table 2 were complete in the standard "
        f"time. Only those that gave {_numbers(example.label for example in article.slow)} were "
        "sluggish, and had to be run for twice as long."
    )


def mechanism(article: InventedArticle) -> Iterator[str]:
    plan = article.mechanism
    noun = "catalytic cycle" if plan.is_cycle else "pathway"
    names = [step.step for step in article.setup.reaction.steps]
    yield (
        f"Our observations are consistent with the {noun} of Scheme 2. Its {_COUNTS[len(names)]} "
        f"steps are {listed(names)}. We optimised the geometry of "
        f"{_numbers(stage.label for stage in article.computed)} by DFT calculations; no other "
        "species was modelled, and none was observed directly."
    )


def route(article: InventedArticle) -> Iterator[str]:
    labels = article.route.labels
    yield (
        f"To show what the products are good for, we took <b>{labels[0]}</b> (Scheme 1) through "
        f"three further steps to <b>{labels[-1]}</b> (Scheme 3). Compound "
        f"<b>{labels[article.route.undrawn[1]]}</b> is not drawn; its structure follows from the "
        "steps beside it."
    )


def conclusions(article: InventedArticle) -> Iterator[str]:
    reaction = article.setup.reaction
    yield (
        f"One set of conditions for the {reaction.name} gives {reaction.products} from substrates "
        "with donors and acceptors on the ring. The procedure is simple and scales well, although "
        "a few substrates need more time."
    )


def procedure(article: InventedArticle) -> str:
    """Return the general procedure. Whatever Table 1 varies is named only by its role."""
    setup, varied = article.setup, article.table.factors
    words = {
        factor: setup.with_amount(factor, f"the {factor}" if factor in varied else name)
        for factor, name in setup.conditions.items()
    }
    words[SOLVENT] += f" ({10 * article.scale_mmol:.1f} mL)"
    if TEMPERATURE in varied:
        words[TEMPERATURE] = "the standard temperature"
    words["first"] = f"<b>1</b> ({article.scale_mmol:.2f} mmol, 1.0 equiv)"
    if len(setup.numbers) == 3:
        words["second"] = f"<b>2</b> ({article.partner_equiv} equiv)"
    parts = [f"{{{key}}}" for key in ("first", "second", *setup.reaction.reagents) if key in words]
    parts.remove(f"{{{SOLVENT}}}")
    usual = (
        f"A mixture of {listed(parts)} in {{{SOLVENT}}} was stirred under argon at "
        f"{{{TEMPERATURE}}} for {{{TIME}}} and diluted with water."
    )
    return (
        "<b>General procedure (standard conditions).</b> "
        f"{(setup.reaction.procedure or usual).format_map(words)} The product was extracted with "
        "ethyl acetate, and the extracts were washed with brine, dried over Na₂SO₄ and "
        "concentrated. The residue was purified as stated for each compound."
    )


def compound_data(article: InventedArticle) -> Iterator[str]:
    """Yield the experimental section's paragraph for each compound."""
    for example in article.examples:
        mol = build(article.setup.product(example.groups))
        form = "White solid" if example in article.solids else "Colourless oil"
        yield (
            f"<b>Compound {example.label}.</b> Prepared by the general procedure and purified by "
            f"{article.purification[example.label]}. {form}, {article.mass_mg(example):.1f} mg. "
            f"{_mass(mol)}"
        )
    labels = article.route.labels
    for index, smiles in enumerate(article.route.compounds()[1:], 1):
        yield (
            f"<b>Compound {labels[index]}.</b> Prepared from <b>{labels[index - 1]}</b> as in "
            f"Scheme 3 and purified by {article.purification[labels[index]]}. "
            f"{_mass(build(Species(smiles)))}"
        )


def _mass(mol: Chem.Mol) -> str:
    formula = rdMolDescriptors.CalcMolFormula(mol).translate(_SUBSCRIPTS)
    return f"Exact mass calcd for {formula}: {rdMolDescriptors.CalcExactMolWt(mol):.4f}."
