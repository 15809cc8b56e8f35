# Multi-step routes are walks through these steps. A route starts from an aryl group, one to three
# CH2 groups and one of `starts`, so every compound on the way has a single reactive group.
starts: [C(=O)OC, CO, CBr, "C#N", C(=O)O]
avoid: [ester, polar, alkene, arene, acetal]
# Each of `conditions` is [above the arrow, below it].
steps:
  - name: ester reduction
    smarts: "[CX4:1]C(=O)O[CX4]>>[C:1]CO"
    conditions: [[LiAlH₄, "THF, 0 °C"], [LiBH₄, "THF, 25 °C"]]
  - name: saponification
    smarts: "[CX4:1]C(=O)O[CX4]>>[C:1]C(=O)O"
    conditions: [[LiOH, THF/H₂O], [NaOH, MeOH/H₂O]]
  - name: acid reduction
    smarts: "[CX4:1]C(=O)[OH]>>[C:1]CO"
    conditions: [[BH₃·SMe₂, "THF, 0 °C"], [BH₃·THF, "THF, 0 °C"]]
  - name: Weinreb amide formation
    smarts: "[CX4:1]C(=O)[OH]>>[C:1]C(=O)N(C)OC"
    conditions: [[MeONHMe·HCl, "EDC, Et₃N, CH₂Cl₂"], [MeONHMe·HCl, "HATU, DIPEA, DMF"]]
  - name: Weinreb ketone synthesis
    smarts: "[CX4:1]C(=O)N([CH3])O[CH3]>>[C:1]C(C)=O"
    conditions: [[MeMgBr, "THF, 0 °C"], [MeLi, "THF, −78 °C"]]
  - name: alcohol oxidation
    smarts: "[CX4:1][CH2][OH]>>[C:1]C=O"
    conditions: [[DMP, "CH₂Cl₂, 25 °C"], [IBX, "DMSO, 25 °C"], ["TEMPO, PhI(OAc)₂", CH₂Cl₂]]
  - name: Appel bromination
    smarts: "[CX4:1][CH2][OH]>>[C:1]CBr"
    conditions: [["CBr₄, PPh₃", "CH₂Cl₂, 0 °C"], ["NBS, PPh₃", "CH₂Cl₂, 0 °C"]]
  - name: silyl protection
    smarts: "[C:1][OH;$(O[CX4])]>>[C:1]O[Si](C)(C)C(C)(C)C"
    conditions: [["TBSCl, imidazole", DMF], [TBSOTf, "2,6-lutidine, CH₂Cl₂"]]
  - name: Horner–Wadsworth–Emmons olefination
    smarts: "[CX4:1][CH]=O>>[C:1]/C=C/C(=O)OCC"
    conditions: [[(EtO)₂P(O)CH₂CO₂Et, "NaH, THF"], [(EtO)₂P(O)CH₂CO₂Et, "LiCl, DBU, MeCN"]]
  - name: Wittig methylenation
    smarts: "[CX4:1][CH]=O>>[C:1]C=C"
    conditions: [[Ph₃PMeBr, "KOt-Bu, THF"], [Ph₃PMeBr, "n-BuLi, THF"]]
  - name: Ohira–Bestmann alkynylation
    smarts: "[CX4:1][CH]=O>>[C:1]C#C"
    conditions: [[AcC(N₂)P(O)(OMe)₂, "K₂CO₃, MeOH"]]
  - name: Grignard addition
    smarts: "[CX4:1][CH]=O>>[C:1]C(O)CC"
    conditions: [[EtMgBr, "THF, 0 °C"], [EtMgCl, "Et₂O, 0 °C"]]
  - name: alkene hydrogenation
    smarts: "[CX4:1][CH]=[CH]C(=O)O[CH2][CH3]>>[C:1]CCC(=O)OCC"
    conditions: [["H₂, RhCl(PPh₃)₃", toluene], ["H₂, PtO₂", EtOAc]]
  - name: reduction to the allylic alcohol
    smarts: "[CX4:1][CH]=[CH]C(=O)O[CH2][CH3]>>[C:1]/C=C/CO"
    conditions: [[DIBAL-H (2.5 equiv), "CH₂Cl₂, −78 °C"]]
  - name: hydroboration–oxidation
    smarts: "[CX4:1][CH]=[CH2]>>[C:1]CCO"
    conditions: [["9-BBN, THF", "then H₂O₂, NaOH"], ["Cy₂BH, THF", then NaBO₃]]
  - name: Wacker–Tsuji oxidation
    smarts: "[CX4:1][CH]=[CH2]>>[C:1]C(C)=O"
    conditions: [["PdCl₂, CuCl, O₂", DMF/H₂O]]
  - name: epoxidation
    smarts: "[CX4:1][CH]=[CH2]>>[C:1]C1CO1"
    conditions: [[m-CPBA, "CH₂Cl₂, 25 °C"]]
  - name: ketone reduction
    smarts: "[CX4:1]C(=O)[CH3]>>[C:1]C(C)O"
    conditions: [[NaBH₄, "MeOH, 0 °C"]]
  - name: Sonogashira coupling
    smarts: "[CX4:1]C#[CH]>>[C:1]C#Cc1ccccc1"
    conditions: [["PhI, PdCl₂(PPh₃)₂", "CuI, Et₃N"]]
  - name: azide–alkyne cycloaddition
    smarts: "[CX4:1]C#[CH]>>[C:1]c1cn(Cc2ccccc2)nn1"
    conditions: [["BnN₃, CuI", "DIPEA, THF"]]
  - name: azide substitution
    smarts: "[CX4:1][CH2]Br>>[C:1]CN=[N+]=[N-]"
    conditions: [[NaN₃, "DMF, 60 °C"], [NaN₃, "DMSO, 25 °C"]]
  - name: cyanide substitution
    smarts: "[CX4:1][CH2]Br>>[C:1]CC#N"
    conditions: [[NaCN, "DMSO, 60 °C"], [KCN, "EtOH/H₂O, 80 °C"]]
  - name: Staudinger reduction
    smarts: "[CX4:1]N=[N+]=[N-]>>[C:1]N"
    conditions: [[PPh₃, THF/H₂O], [PMe₃, THF/H₂O]]
  - name: nitrile reduction to the amine
    smarts: "[CX4:1]C#N>>[C:1]CN"
    conditions: [[BH₃·THF, "THF, 65 °C"], ["LiAlH₄, AlCl₃", "Et₂O, 25 °C"]]
  - name: nitrile reduction to the aldehyde
    smarts: "[CX4:1]C#N>>[C:1]C=O"
    conditions: [["DIBAL-H, −78 °C", then H₃O⁺]]
  - name: nitrile hydrolysis
    smarts: "[CX4:1]C#N>>[C:1]C(=O)O"
    conditions: [["KOH, EtOH/H₂O", "80 °C, then HCl"]]
  - name: Boc protection
    smarts: "[CX4:1][NH2]>>[C:1]NC(=O)OC(C)(C)C"
    conditions: [["Boc₂O, Et₃N", CH₂Cl₂]]
  - name: N-acetylation
    smarts: "[CX4:1][NH2]>>[C:1]NC(C)=O"
    conditions: [["Ac₂O, Et₃N", CH₂Cl₂], ["AcCl, Et₃N", "CH₂Cl₂, 0 °C"]]
# These serve only the reactions' own `onward` steps.
onward_steps:
  - name: hydrogenation of the conjugated alkene
    smarts: "[c:1][CH]=[CH][C:2]=[O:3]>>[c:1]CC[C:2]=[O:3]"
    conditions: [["H₂, RhCl(PPh₃)₃", "toluene, 50 °C"]]
  - name: methylenation of the ketone
    smarts: "[#6:1][C:2](=O)[#6:3]>>[#6:1][C:2](=C)[#6:3]"
    conditions: [[Ph₃PMeBr, "KOt-Bu, THF"], [Ph₃PMeBr, "n-BuLi, THF"]]
  - name: hydroboration of the methylene group
    smarts: "[CH0:1]=[CH2:2]>>[C:1][C:2]O"
    conditions: [[BH₃·THF, "then H₂O₂, NaOH"], ["9-BBN, THF", "then H₂O₂, NaOH"]]
  - name: O-allylation
    smarts: "[C:1][OH:2]>>[C:1][O:2]CC=C"
    conditions: [[allyl bromide, "NaH, DMF"]]
  - name: N-allylation
    smarts: "[NX3;H1:1]>>[N:1]CC=C"
    conditions: [[allyl bromide, "K₂CO₃, MeCN"]]
  - name: O-acetylation
    smarts: "[C:1][OH:2]>>[C:1][O:2]C(C)=O"
    conditions: [["Ac₂O, DMAP", pyridine]]
  - name: acetonide formation
    smarts: "[OH:1][C:2][C:3][OH:4]>>[O:1]1[C:2][C:3][O:4]C1(C)C"
    conditions: [["Me₂C(OMe)₂, PPTS", acetone]]
  - name: reduction of the acrylate
    smarts: "[CH2:1]=[C:2]C(=O)O[CX4]>>[C:1]=[C:2]CO"
    conditions: [[DIBAL-H (2.5 equiv), "CH₂Cl₂, −78 °C"]]
  - name: Paal–Knorr pyrrole synthesis
    smarts: "[c:5][C:1](=O)[CH2:2][CH2:3][C:4](=O)[C:6]>>[c:5]-[c:1]1[c:2][c:3][c:4]([C:6])n1CCO"
    conditions: [[HO(CH₂)₂NH₂, "AcOH, EtOH, 80 °C"]]
  - name: Suzuki–Miyaura coupling
    smarts: "[c:1]B1OC(C)(C)C(C)(C)O1>>[c:1]-c1ccc(CC(=O)OC)cc1"
    conditions: [[4-BrC₆H₄CH₂CO₂Me, "Pd(PPh₃)₄, K₃PO₄"]]
