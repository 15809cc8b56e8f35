name: Stille coupling
substrates: aryl iodides and arylstannanes
products: biaryls
background: Stannanes can be stored and chromatographed, and they couple without a base, which suits sensitive substrates.
equation: "{Ar¹:1}[I:2].{Ar²:3}{SnBu₃:4}>>{Ar¹:1}{Ar²:3}"
groups: {Ar¹: aryl, Ar²: aryl}
reagents:
  catalyst: {choices: [Pd(OAc)₂, Pd(dba)₂, PdCl₂(MeCN)₂, PdCl₂(PhCN)₂], amounts: [2, 3, 4], unit: mol%}
  ligand: {choices: [AsPh₃, P(2-furyl)₃, PPh₃, P(t-Bu)₃], amounts: [8, 10, 12], unit: mol%}
  co-catalyst: {choices: [CuI, CuCl, CuBr, CuTC], amounts: [5, 10, 15], unit: mol%}
  solvent: {choices: [DMF, NMP, dioxane, toluene]}
temperatures_c: [60, 70, 80, 90]
times_h: [8, 12, 16, 24]
cycle:
  - {species: "{L₂Pd⁰}", step: oxidative addition, adds: "#1"}
  - {species: "{Ar¹}[Pd@SP1]({L})(I){L}", step: transmetalation, adds: "#2", loses: Bu₃SnI}
  - {species: "{Ar¹}[Pd@SP1]({L})({Ar²}){L}", step: trans–cis isomerisation}
  - {species: "{Ar¹}[Pd@SP1]({Ar²})({L}){L}", step: reductive elimination, loses: "#P"}
onward: [ester reduction, Appel bromination, azide substitution]
onward_group: c1ccc(CCC(=O)OC)cc1
