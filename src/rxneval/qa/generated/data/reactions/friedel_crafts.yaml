name: Friedel–Crafts acylation
substrates: aroyl chlorides and alkylbenzenes
products: diaryl ketones
background: The acyl group deactivates the ring that it joins, so the reaction stops after one substitution, mainly at the para position.
equation: "{Ar}[C:1](=O)[Cl:2].[cH:3]1ccc({R})cc1>>{Ar}[C:1](=O)[c:3]1ccc({R})cc1"
groups: {Ar: aryl, R: alkyl}
avoid: [ester, alkene, arene, ether, thiophene, trifluoro]
reagents:
  Lewis acid: {choices: [AlCl₃, FeCl₃, GaCl₃, SbCl₅], amounts: [1.1, 1.2, 1.3, 1.5], unit: equiv}
  solvent: {choices: [CH₂Cl₂, DCE, MeNO₂, CS₂]}
temperatures_c: [0, 10, 25, 35]
times_h: [2, 3, 4, 6, 8]
procedure: Under argon, {Lewis acid} was added at 0 °C to {first} in {solvent}, followed by {second}. The mixture was stirred at {temperature} for {time} and poured onto ice.
pathway:
  - {species: "#1", step: Lewis acid coordination, adds: MClₙ}
  - {species: "{Ar}C(=O)[Cl+]{MClₙ⁻}", step: ionisation, loses: MClₙ₊₁⁻}
  - {species: "{Ar}C#[O+]", step: electrophilic attack on the ring, adds: "#2"}
  - {species: "{Ar}C(=O)C1C=C[C+]({R})C=C1", step: deprotonation, loses: H⁺}
onward: [methylenation of the ketone, hydroboration of the methylene group, O-acetylation]
