name: Mizoroki–Heck reaction
substrates: aryl bromides and acrylates
products: (E)-cinnamates
background: The alkene needs no prior functionalisation, and an acrylate is arylated at its terminal carbon to give the trans product.
equation: "{Ar:1}[Br:2].[CH2:3]=CC(=O)O{R}>>{Ar:1}/[CH:3]=C/C(=O)O{R}"
groups: {Ar: aryl, R: alkyl}
avoid: [alkene]
reagents:
  catalyst: {choices: [Pd(OAc)₂, Pd(dba)₂, PdCl₂, PdCl₂(PhCN)₂], amounts: [1, 2, 3], unit: mol%}
  ligand: {choices: [PPh₃, P(o-Tol)₃, P(t-Bu)₃, DavePhos], amounts: [6, 8, 10], unit: mol%}
  base: {choices: [Et₃N, Cy₂NMe, NaOAc, K₂CO₃, DIPEA], amounts: [1.5, 2.0, 2.5], unit: equiv}
  solvent: {choices: [DMF, DMA, NMP, xylene]}
temperatures_c: [100, 110, 120, 130]
times_h: [12, 16, 20, 24]
cycle:
  - {species: "{L₂Pd⁰}", step: oxidative addition, adds: "#1"}
  - {species: "{Ar}[Pd@SP1]({L})(Br){L}", step: migratory insertion, adds: "#2"}
  - {species: "{Ar}CC({PdL₂Br})C(=O)O{R}", step: β-hydride elimination, loses: "#P"}
  - {species: "{H}[Pd@SP1]({L})(Br){L}", step: reductive elimination, adds: base, loses: base·HBr}
onward: [hydrogenation of the conjugated alkene, ester reduction, alcohol oxidation]
