# Invented limits, for trying the commands with synthetic-kaolin.csv and kaolin-stock.csv. The best grade comes first.
grades:
  top:
    Fe2O3: {max: 0.60, by: mean}
    TiO2: {max: 0.20}
    Kaolinite: {min: 85}
    Brightness: {min: 85}
    Under 2 µm: {min: 80, by: mean}
    Residue: {max: 0.05}
    Viscosity: {max: 500}
    Moisture: {max: 2, by: mean}
  medium:
    Fe2O3: {max: 1.10, by: mean}
    Kaolinite: {min: 78}
    Brightness: {min: 81}
    Moisture: {max: 2, by: mean}
  poor:
    Fe2O3: {max: 2.50}
customers:
  Example Paper:
    top:
      Brightness: {min: 86.5}
      Viscosity: {max: 450}
properties:
  Fe2O3: {unit: "%", repeatability: 0.012}
  TiO2: {unit: "%"}
  Kaolinite: {unit: "%"}
  Brightness: {unit: "% ISO", mixes: roughly, repeatability: 0.2}
  Under 2 µm: {unit: "%"}
  Residue: {unit: "%"}
  Viscosity: {unit: mPa·s, mixes: "no"}
  Moisture: {unit: "%"}
standards:
  STD-K1: {Fe2O3: 0.80, TiO2: 0.15, Brightness: 84.0}
