name: Sonogashira coupling
substrates: aryl iodides and terminal alkynes
products: internal alkynes
background: A copper salt turns the alkyne into its acetylide in the flask, so no organometallic reagent has to be made beforehand.
equation: "{Ar:1}[I:2].[CH:3]#C{R}>>{Ar:1}[C:3]#C{R}"
groups: {Ar: aryl, R: alkyl}
reagents:
  catalyst: {choices: [Pd(OAc)₂, Pd(dba)₂, PdCl₂, PdCl₂(PhCN)₂], amounts: [1, 2, 3], unit: mol%}
  ligand: {choices: [PPh₃, P(t-Bu)₃, P(2-furyl)₃, PCy₃], amounts: [6, 8, 10], unit: mol%}
  co-catalyst: {choices: [CuI, CuBr], amounts: [2, 4, 5], unit: mol%}
  base: {choices: [Et₃N, i-Pr₂NH, DIPEA, piperidine], amounts: [2.0, 3.0, 4.0], unit: equiv}
  solvent: {choices: [THF, DMF, MeCN, toluene, dioxane]}
temperatures_c: [25, 40, 50, 60]
times_h: [3, 4, 6, 8, 12]
cycle:
  - {species: "{L₂Pd⁰}", step: oxidative addition, adds: "#1"}
  - {species: "{Ar}[Pd@SP1]({L})(I){L}", step: transmetalation, adds: "Cu acetylide of #2", loses: CuI}
  - {species: "{Ar}[Pd@SP1]({L})(C#C{R}){L}", step: trans–cis isomerisation}
  - {species: "{Ar}[Pd@SP1](C#C{R})({L}){L}", step: reductive elimination, loses: "#P"}
onward: [Appel bromination, azide substitution, Staudinger reduction]
onward_group: CCCCO
