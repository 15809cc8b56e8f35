name: Negishi coupling
substrates: aryl bromides and alkylzinc bromides
products: alkylarenes
background: Organozinc reagents transfer alkyl groups quickly, yet leave esters untouched.
equation: "{Ar:1}[Br:2].{R:3}{ZnBr:4}>>{Ar:1}{R:3}"
groups: {Ar: aryl, R: alkyl}
avoid: [polar]
reagents:
  catalyst: {choices: [Pd(OAc)₂, Pd(dba)₂, PdCl₂(MeCN)₂, Pd(acac)₂], amounts: [1, 2, 3], unit: mol%}
  ligand: {choices: [CPhos, SPhos, RuPhos, XPhos], amounts: [6, 8, 10], unit: mol%}
  solvent: {choices: [THF, 2-MeTHF, THF/NMP, THF/toluene]}
temperatures_c: [10, 25, 40, 50]
times_h: [2, 3, 4, 6, 12]
procedure: A solution of {first}, {catalyst} and {ligand} in {solvent} was placed under argon, and a solution of {second} was added dropwise. The mixture was stirred at {temperature} for {time} and quenched with aqueous NH₄Cl.
cycle:
  - {species: "{L₂Pd⁰}", step: oxidative addition, adds: "#1"}
  - {species: "{Ar}[Pd@SP1]({L})(Br){L}", step: transmetalation, adds: "#2", loses: ZnBr₂}
  - {species: "{Ar}[Pd@SP1]({L})({R}){L}", step: trans–cis isomerisation}
  - {species: "{Ar}[Pd@SP1]({R})({L}){L}", step: reductive elimination, loses: "#P"}
onward: [saponification, Weinreb amide formation, Weinreb ketone synthesis]
onward_group: CCCC(=O)OCC
