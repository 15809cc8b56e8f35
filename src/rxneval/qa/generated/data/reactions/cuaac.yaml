name: copper-catalysed Huisgen cycloaddition
substrates: terminal alkynes and alkyl azides
products: 1,2,3-triazoles
background: The thermal reaction gives two regioisomers, whereas copper(I) gives the 1,4-disubstituted triazole alone, in water and near room temperature.
equation: "{Ar}[C:1]#[CH:2].[N-:3]=[N+:4]=[N:5]{R}>>{Ar}[c:1]1[cH:2][n:5]({R})[n:4][n:3]1"
groups: {Ar: aryl, R: alkyl}
avoid: [volatile]
reagents:
  catalyst: {choices: [CuSO₄, Cu(OAc)₂, CuCl₂, Cu(OTf)₂], amounts: [1, 2, 5], unit: mol%}
  ligand: {choices: [TBTA, THPTA, BTTAA, BTTES], amounts: [5, 6, 10], unit: mol%}
  reductant: {choices: [sodium ascorbate], amounts: [15, 20, 25], unit: mol%}
  solvent: {choices: [t-BuOH/H₂O, DMSO/H₂O, THF/H₂O, DMF/H₂O]}
temperatures_c: [25, 30, 40, 50]
times_h: [2, 4, 6, 8, 12]
cycle:
  - {species: "{[Cu]⁺}", step: acetylide formation, adds: "#1", loses: H⁺}
  - {species: "{Ar}C#C{[Cu]}", step: azide coordination, adds: "#2"}
  - {species: "{Ar}C#C{[Cu]}<-[N-]({R})[N+]#N", step: cyclisation}
  - {species: "{Ar}c1c({[Cu]})n({R})nn1", step: protonolysis, adds: H⁺, loses: "#P"}
note: A second copper centre is omitted for clarity.
onward: [saponification, Weinreb amide formation, Weinreb ketone synthesis]
onward_group: CCCC(=O)OC
