name: Corey–Bakshi–Shibata reduction
substrates: aryl alkyl ketones
products: secondary alcohols
background: The oxazaborolidine binds both the borane and the ketone, so the sense of induction follows from the sizes of the ketone's two groups.
equation: "{Ar}[C:1](=[O:2]){R}>>{Ar}[C@H:1]([OH:2]){R}"
groups: {Ar: aryl, R: alkyl}
avoid: [ester, polar, alkene, secondary]
reagents:
  catalyst:
    choices: [(S)-Me-CBS, (S)-Bu-CBS, (S)-Ph-CBS, (S)-o-Tol-CBS]
    enantiomers: [(R)-Me-CBS, (R)-Bu-CBS, (R)-Ph-CBS, (R)-o-Tol-CBS]
    amounts: [5, 10, 15, 20]
    unit: mol%
  reductant: {choices: [BH₃·THF, BH₃·SMe₂, BH₃·PhNEt₂], amounts: [0.6, 0.8, 1.0, 1.2], unit: equiv}
  solvent: {choices: [THF, toluene, CH₂Cl₂, MTBE]}
temperatures_c: [-10, 0, 10, 25]
times_h: [1, 2, 3, 4]
procedure: Under argon, {reductant} was added to {catalyst} in {solvent} at {temperature}, followed slowly by {first}. The mixture was stirred for {time} and quenched with methanol and then dilute HCl.
cycle:
  - {species: "{R'}B1OCCN1{R''}", step: borane coordination, adds: BH₃}
  - {species: "{R'}B1OCC[N+]1({R''})[BH3-]", step: ketone coordination, adds: "#1"}
  - {species: "{Ar}C(=[O+][B-]1({R'})OCC[N+]1({R''})[BH3-]){R}", step: hydride transfer}
  - {species: "{Ar}[C@H](O[B-]1({R'})OCC[N+]1({R''})[BH2]){R}", step: release of the alkoxyborane, loses: "#P (after work-up)"}
note: The fused ring and the phenyl groups of the catalyst are omitted.
onward: [O-allylation, hydroboration–oxidation, alcohol oxidation]
