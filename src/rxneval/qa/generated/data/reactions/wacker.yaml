name: Wacker–Tsuji oxidation
substrates: terminal alkenes
products: methyl ketones
background: Water adds with Markovnikov selectivity, so a terminal alkene can be carried through a synthesis as a masked methyl ketone.
equation: "{Ar}CC[CH:1]=[CH2:2]>>{Ar}CC[C:1](=[O:3])[CH3:2]"
groups: {Ar: aryl}
avoid: [alkene, thiophene]
reagents:
  catalyst: {choices: [PdCl₂, PdCl₂(MeCN)₂, PdCl₂(PhCN)₂, Na₂PdCl₄], amounts: [5, 8, 10], unit: mol%}
  co-catalyst: {choices: [CuCl, CuCl₂], amounts: [20, 30, 50], unit: mol%}
  oxidant: {choices: [O₂]}
  solvent: {choices: [DMF/H₂O, DMA/H₂O, NMP/H₂O, EtOH/H₂O]}
temperatures_c: [25, 40, 50, 60]
times_h: [6, 12, 18, 24]
procedure: A mixture of {catalyst} and {co-catalyst} in {solvent} was stirred under a balloon of {oxidant}, and {first} was added. The mixture was stirred at {temperature} for {time} and poured into dilute HCl.
cycle:
  - {species: "{PdᴵᴵCl₂}", step: hydroxypalladation, adds: "#1, H₂O", loses: HCl}
  - {species: "{Ar}CCC(O)C{PdCl}", step: β-hydride elimination, loses: "#P (via its enol)"}
  - {species: "{H}[Pd]Cl", step: reductive elimination, loses: HCl}
  - {species: "{Pd⁰}", step: reoxidation of the metal, adds: 2 CuCl₂, loses: 2 CuCl}
onward: [methylenation of the ketone, hydroboration of the methylene group, O-acetylation]
