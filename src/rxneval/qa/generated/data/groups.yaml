# Building blocks. Each family is as likely as the next; a reaction leaves out the families
# whose tag it lists under `avoid`. Each SMILES starts at the point of attachment.

# Each substituent is put at the ortho, meta and para positions of a phenyl ring. `prefix` is its
# spelling on the left of a formula.
substituents:
  - effect: donating
    members: [{name: Me, prefix: Me, smiles: C}, {name: Et, prefix: Et, smiles: CC}]
  - effect: donating
    members: [{name: OMe, prefix: MeO, smiles: OC}, {name: OEt, prefix: EtO, smiles: OCC}]
  - members: [{name: F, prefix: F, smiles: F}, {name: Cl, prefix: Cl, smiles: Cl}]
  - effect: withdrawing
    tag: trifluoro
    members: [{name: CF₃, prefix: CF₃, smiles: C(F)(F)F}, {name: OCF₃, prefix: CF₃O, smiles: OC(F)(F)F}]
  - effect: withdrawing
    tag: ester
    members: [{name: CO₂Me, prefix: MeO₂C, smiles: C(=O)OC}, {name: CO₂Et, prefix: EtO₂C, smiles: C(=O)OCC}]
  - effect: withdrawing
    tag: polar
    members: [{name: CN, prefix: NC, smiles: "C#N"}, {name: NO₂, prefix: O₂N, smiles: "[N+](=O)[O-]"}]

families:
  aryl:
    - members: {1-naphthyl: c1cccc2ccccc12, 2-naphthyl: c1ccc2ccccc2c1}
    - tag: thiophene
      members: {2-thienyl: c1cccs1, 3-thienyl: c1ccsc1}
  alkyl:
    - tag: volatile
      members: {Et: CC, n-Pr: CCC, n-Bu: CCCC}
    - members: {n-C₅H₁₁: CCCCC, n-C₆H₁₃: CCCCCC}
    - tag: volatile
      members: {i-Bu: CC(C)C, (CH₂)₂i-Pr: CCC(C)C}
    - tag: secondary
      members: {cyclopentyl: C1CCCC1, cyclohexyl: C1CCCCC1}
    - tag: arene
      members: {Bn: Cc1ccccc1, (CH₂)₂Ph: CCc1ccccc1, (CH₂)₃Ph: CCCc1ccccc1}
    - tag: ether
      members: {(CH₂)₃OMe: CCCOC, (CH₂)₄OMe: CCCCOC}
    - tag: alkene
      members:
        (E)-pent-3-enyl: CC/C=C/C
        (Z)-pent-3-enyl: CC/C=C\C
        (E)-hex-3-enyl: CC/C=C/CC
        (Z)-hex-3-enyl: CC/C=C\CC
    - tag: stereocentre
      members:
        (S)-2-methylbutyl: "C[C@@H](C)CC"
        (R)-2-methylbutyl: "C[C@H](C)CC"
        (S)-2-methylpentyl: "C[C@@H](C)CCC"
        (R)-2-methylpentyl: "C[C@H](C)CCC"

# Large aryl groups with two or more stereocentres or double bonds. Four similar variants are made
# of each, and one is chosen at random. `avoid` applies to each of `tags`.
elaborate:
  - {smiles: "c1ccc([C@H](C)C[C@@H](C)CCC2CCCCC2)c(F)c1", tags: []}
  - {smiles: "c1ccc2c(c1)[C@@H](CCC(C)C)C[C@H]2CC1CCCC1", tags: []}
  - {smiles: "c1ccc(CC[C@@H]2CCC[C@H](CCC(F)(F)F)C2)cc1", tags: []}
  - {smiles: "c1cc(C(F)(F)F)cc(CO[C@@H]2C[C@H](C)CC[C@H]2C(C)C)c1", tags: [ether, trifluoro]}
  - {smiles: "c1ccc2O[C@H](C3CCCCC3)C[C@@H](CCOC)c2c1", tags: [ether]}
  - {smiles: "c1ccc(OC[C@@H]2C[C@H](OCc3ccccc3)CCO2)cc1", tags: [ether, arene]}
  - {smiles: "c1ccc([C@@H]2OC[C@H](COC)[C@H]2Cc2ccccc2)cc1", tags: [ether, arene]}
  - {smiles: "c1ccc(CC[C@@H]2OC(C)(C)O[C@H]2COCC2CC2)cc1", tags: [ether, acetal]}
  - {smiles: "c1ccc(OC/C=C/C[C@@H](C)COCc2ccccc2)cc1", tags: [ether, arene, alkene]}
  - {smiles: "c1ccc(C(=O)N2C[C@H](OC)C[C@H]2C(=O)OC(C)(C)C)cc1", tags: [ether, ester]}
  - {smiles: "c1ccc(O[C@H]2CCN(C(=O)OC(C)(C)C)C[C@H]2F)cc1", tags: [ether, ester]}
  - {smiles: "c1ccc(N2C(=O)O[C@H](Cc3ccccc3)[C@@H]2C)c(F)c1", tags: [arene, ester]}
  - {smiles: "c1ccc(S(=O)(=O)N2C[C@@H](C)O[C@@H](C(C)C)C2)c(OC)c1", tags: [ether, polar]}
