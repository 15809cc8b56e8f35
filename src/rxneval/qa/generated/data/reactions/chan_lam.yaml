name: Chan–Evans–Lam coupling
substrates: arylboronic acids and phenols
products: diaryl ethers
background: Two nucleophiles are joined oxidatively at copper, under much milder conditions than the Ullmann ether synthesis needs.
equation: "{Ar¹:1}{B(OH)₂:2}.[OH:3]{Ar²}>>{Ar¹:1}[O:3]{Ar²}"
groups: {Ar¹: aryl, Ar²: aryl}
avoid: [thiophene]
reagents:
  catalyst: {choices: [Cu(OAc)₂, Cu(OTf)₂, Cu(OPiv)₂, Cu(TFA)₂], amounts: [10, 15, 20], unit: mol%}
  base: {choices: [Et₃N, pyridine, DIPEA, "2,6-lutidine"], amounts: [2.0, 3.0, 5.0], unit: equiv}
  oxidant: {choices: [O₂]}
  drying agent: {choices: [4 Å MS]}
  solvent: {choices: [CH₂Cl₂, DCE, MeCN, EtOAc]}
temperatures_c: [20, 25, 30, 35]
times_h: [18, 24, 36, 48]
procedure: A mixture of {first}, {second}, {catalyst}, {base} and {drying agent} in {solvent} was stirred under a balloon of {oxidant} at {temperature} for {time}, filtered, and diluted with water.
cycle:
  - {species: "{CuᴵᴵX₂}", step: transmetalation, adds: "#1", loses: XB(OH)₂}
  - {species: "{Ar¹}{Cuᴵᴵ}{X}", step: ligand exchange, adds: "#2", loses: HX}
  - {species: "{Ar¹}{Cuᴵᴵ}O{Ar²}", step: disproportionation, adds: CuᴵᴵX₂, loses: CuᴵX}
  - {species: "{Ar¹}{Cuᴵᴵᴵ}({X})O{Ar²}", step: reductive elimination, loses: "#P"}
  - {species: "{CuᴵX}", step: aerobic oxidation, adds: "O₂, HX", loses: H₂O}
note: X = anionic ligand.
onward: [saponification, Weinreb amide formation, Weinreb ketone synthesis]
onward_group: c1ccc(CCC(=O)OC)cc1
