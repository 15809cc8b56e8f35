name: Hayashi–Miyaura conjugate addition
substrates: arylboronic acids and cyclohex-2-enone
products: 3-arylcyclohexanones
background: Rhodium delivers the aryl group to the β carbon alone, in aqueous solvent, and an axially chiral diphosphine chooses the face.
equation: "{Ar:1}{B(OH)₂:2}.[CH:3]1CCCC(=O)[CH:4]=1>>{Ar:1}[C@H:3]1CCCC(=O)[CH2:4]1"
groups: {Ar: aryl}
avoid: [thiophene]
reagents:
  catalyst: {choices: ["[RhCl(C₂H₄)₂]₂", "[RhCl(coe)₂]₂", Rh(acac)(C₂H₄)₂, "[Rh(OH)(cod)]₂"], amounts: [1, 1.5, 2], unit: mol%}
  ligand:
    choices: [(S)-BINAP, (S)-Tol-BINAP, (S)-SEGPHOS, (S)-MeO-BIPHEP]
    enantiomers: [(R)-BINAP, (R)-Tol-BINAP, (R)-SEGPHOS, (R)-MeO-BIPHEP]
    amounts: [4, 5, 6]
    unit: mol%
  base: {choices: [KOH, K₃PO₄, Et₃N, K₂CO₃], amounts: [0.3, 0.5, 1.0], unit: equiv}
  solvent: {choices: [dioxane/H₂O, toluene/H₂O, THF/H₂O, DME/H₂O]}
temperatures_c: [30, 40, 50, 60]
times_h: [3, 5, 8, 12]
cycle:
  - {species: "{[Rh]}O", step: transmetalation, adds: "#1", loses: B(OH)₃}
  - {species: "{Ar}{[Rh]}", step: migratory insertion, adds: "#2"}
  - {species: "{Ar}[C@H]1CCCC(=O)C1{[Rh]}", step: isomerisation of the enolate}
  - {species: "{Ar}[C@H]1CCCC(O{[Rh]})=C1", step: hydrolysis, adds: H₂O, loses: "#P"}
onward: [methylenation of the ketone, hydroboration of the methylene group, O-acetylation]
