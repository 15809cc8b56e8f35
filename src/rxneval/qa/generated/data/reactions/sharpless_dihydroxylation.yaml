name: Sharpless dihydroxylation
substrates: (E)-alkenes
products: syn-1,2-diols
background: Both oxygen atoms add to one face of the alkene, and the two pseudoenantiomeric families of cinchona ligands choose opposite faces.
equation: "{Ar}/[CH:1]=[CH:2]/{R}>>{Ar}[C@@H:1]([OH:3])[C@H:2]([OH:4]){R}"
groups: {Ar: aryl, R: alkyl}
avoid: [alkene, ester, polar]
reagents:
  catalyst: {choices: [K₂OsO₂(OH)₄, OsO₄], amounts: [0.2, 0.4, 1], unit: mol%}
  ligand:
    choices: [(DHQD)₂PHAL, (DHQD)₂PYR, (DHQD)₂AQN, (DHQD)₂DPP]
    enantiomers: [(DHQ)₂PHAL, (DHQ)₂PYR, (DHQ)₂AQN, (DHQ)₂DPP]
    amounts: [1, 2, 5]
    unit: mol%
  oxidant: {choices: [K₃Fe(CN)₆], amounts: [2.5, 3.0, 3.5], unit: equiv}
  base: {choices: [K₂CO₃], amounts: [2.5, 3.0, 3.5], unit: equiv}
  solvent: {choices: [t-BuOH/H₂O, t-AmOH/H₂O, MTBE/H₂O, MeCN/H₂O]}
temperatures_c: [0, 5, 10, 20]
times_h: [12, 18, 24, 36]
procedure: A mixture of {catalyst}, {ligand}, {oxidant} and {base} in {solvent} was brought to {temperature}, and {first} was added. The mixture was stirred vigorously for {time} and quenched with Na₂SO₃.
cycle:
  - {species: "{OsO₄}", step: ligand binding, adds: L*}
  - {species: "{L*}{OsO₄}", step: "[3+2] cycloaddition", adds: "#1"}
  - {species: "{Ar}[C@@H](O1)[C@H](O{[Os]}1){R}", step: hydrolysis, adds: "H₂O, HO⁻", loses: "#P, L*"}
  - {species: "{[OsO₂(OH)₄]²⁻}", step: reoxidation of the metal, adds: 2 Feᴵᴵᴵ, loses: 2 Feᴵᴵ}
note: L* = cinchona ligand; [Os] = OsO₂L*.
onward: [acetonide formation, azide substitution, Staudinger reduction]
onward_group: CCCCCCBr
