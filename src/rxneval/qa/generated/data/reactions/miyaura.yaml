name: Miyaura borylation
substrates: aryl bromides and bis(pinacolato)diboron
products: arylboronic esters
background: It gives boronic esters without a Grignard or lithium reagent. A weak carboxylate base keeps the product from coupling further.
equation: "{Ar:1}[Br:2].[B:3]1(OC(C)(C)C(C)(C)O1){Bpin:4}>>{Ar:1}[B:3]1OC(C)(C)C(C)(C)O1"
groups: {Ar: aryl}
reagents:
  catalyst: {choices: [Pd(OAc)₂, Pd(dba)₂, PdCl₂, PdCl₂(MeCN)₂], amounts: [1, 2, 3], unit: mol%}
  ligand: {choices: [dppf, PCy₃, XPhos, SPhos], amounts: [6, 7, 8], unit: mol%}
  base: {choices: [KOAc, NaOAc, CsOAc, Bu₄NOAc], amounts: [2.0, 2.5, 3.0], unit: equiv}
  solvent: {choices: [dioxane, DMSO, DMF, toluene]}
temperatures_c: [70, 80, 90, 100]
times_h: [2, 4, 6, 12, 16]
cycle:
  - {species: "{L₂Pd⁰}", step: oxidative addition, adds: "#1"}
  - {species: "{Ar}[Pd@SP1](Br)({L}){L}", step: ligand exchange, adds: AcO⁻, loses: Br⁻}
  - {species: "{Ar}[Pd@SP1]({OAc})({L}){L}", step: transmetalation, adds: "#2", loses: AcOBpin}
  - {species: "{Ar}[Pd@SP1]({Bpin})({L}){L}", step: reductive elimination, loses: "#P"}
onward: [Suzuki–Miyaura coupling, ester reduction, alcohol oxidation]
