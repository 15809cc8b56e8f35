name: Sharpless epoxidation
substrates: (E)-allylic alcohols
products: 2,3-epoxy alcohols
background: The hydroxyl group anchors the alkene to a titanium tartrate, so the hand of the tartrate alone decides which face is oxidised.
equation: "{Ar}/[CH:1]=[CH:2]/CO>>{Ar}[C@@H:1]1[O:3][C@H:2]1CO"
groups: {Ar: aryl}
avoid: [alkene, ester, thiophene]
reagents:
  catalyst: {choices: [Ti(Oi-Pr)₄], amounts: [5, 8, 10], unit: mol%}
  ligand:
    choices: [(+)-DET, (+)-DIPT, (+)-DMT, (+)-DCHT]
    enantiomers: [(−)-DET, (−)-DIPT, (−)-DMT, (−)-DCHT]
    amounts: [12, 14, 15]
    unit: mol%
  oxidant: {choices: [t-BuOOH], amounts: [1.5, 2.0, 2.5], unit: equiv}
  drying agent: {choices: [4 Å MS]}
  solvent: {choices: [CH₂Cl₂, toluene, DCE, CHCl₃]}
temperatures_c: [-30, -25, -20, -10]
times_h: [3, 5, 8, 12]
procedure: Under argon, {catalyst}, {ligand} and {oxidant} were added in turn to {drying agent} in {solvent} at {temperature}. After 30 min, {first} was added. The mixture was stirred for {time} and quenched with aqueous NaOH in brine.
cycle:
  - {species: "{R'}O{Ti}O{R'}", step: binding of the allylic alcohol, adds: "#1", loses: R'OH}
  - {species: "{Ar}/C=C/CO{Ti}O{R'}", step: binding of the hydroperoxide, adds: t-BuOOH, loses: R'OH}
  - {species: "{Ar}/C=C/CO{Ti}OO{t-Bu}", step: oxygen transfer}
  - {species: "{Ar}[C@@H]1O[C@H]1CO{Ti}O{t-Bu}", step: release of the epoxy alcohol, adds: 2 R'OH, loses: "#P, t-BuOH"}
note: The tartrate on Ti is omitted.
onward: [alcohol oxidation, Horner–Wadsworth–Emmons olefination, reduction to the allylic alcohol]
