name: Suzuki–Miyaura coupling
substrates: aryl bromides and arylboronic acids
products: biaryls
background: Boronic acids are stable to air and water, and the boron by-products wash out, which has made this the usual way to join two aromatic rings.
equation: "{Ar¹:1}[Br:2].{Ar²:3}{B(OH)₂:4}>>{Ar¹:1}{Ar²:3}"
groups: {Ar¹: aryl, Ar²: aryl}
reagents:
  catalyst: {choices: [Pd(OAc)₂, Pd(dba)₂, PdCl₂(MeCN)₂, Pd(TFA)₂], amounts: [1, 2, 3], unit: mol%}
  ligand: {choices: [PPh₃, PCy₃, SPhos, XPhos, RuPhos], amounts: [6, 8, 10], unit: mol%}
  base: {choices: [K₂CO₃, K₃PO₄, Cs₂CO₃, Na₂CO₃], amounts: [2.0, 2.5, 3.0], unit: equiv}
  solvent: {choices: [toluene/H₂O, dioxane/H₂O, DME/H₂O, DMF/H₂O]}
temperatures_c: [50, 60, 70, 80]
times_h: [6, 8, 12, 16, 24]
cycle:
  - {species: "{L₂Pd⁰}", step: oxidative addition, adds: "#1"}
  - {species: "{Ar¹}[Pd@SP1](Br)({L}){L}", step: ligand exchange, adds: HO⁻, loses: Br⁻}
  - {species: "{Ar¹}[Pd@SP1](O)({L}){L}", step: transmetalation, adds: "#2", loses: B(OH)₃}
  - {species: "{Ar¹}[Pd@SP1]({Ar²})({L}){L}", step: reductive elimination, loses: "#P"}
onward: [saponification, Weinreb amide formation, Weinreb ketone synthesis]
onward_group: c1ccc(CCC(=O)OC)cc1
